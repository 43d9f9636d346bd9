#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Classes of lock, slab caches and RCU, on holds that the test module knows of.

. "$(dirname "$0")/lib.sh"
needs_spinlocks
load_module

cat >run <<END
while read -r name; do
	(printf \$name >/proc/self/comm; echo "solo \$name" >$control/run) || exit
done <$control/solos
printf sync >/proc/self/comm
echo sync >$control/run
END

# keeps EVENT PATTERN: it has point_held() of the solos that match, and no other point.
keeps()
{
	grep -xE "$2" $control/solos | sed 's/$/ point_held/' >want
	awk -v event="$1" '$2 == event { print $1, $3 }' all >got
	same want got
}

# sleeps_in EVENT FUNCTION: of the functions that "sync" sleeps in, it has just this one.
sleeps_in()
{
	echo "$2" >want
	grep "^sync $1 " all | grep -o 'wait_for_\(rcu\|srcu\|noth\)[a-z_]*' | sort -u >got
	same want got
}

# Both kinds of event must count every context switch.
always_held()
{
	local all kept

	all=$(grep -c '^sync switch ' all) kept=$(grep -c '^sync rq-switch ' all)
	echo "$kept of $all"
	((all >= 4 && kept == all)) && ! grep ' rq ' all
}

watch_points nmi-rcu 'lock_held(rcu)'
for term in mmap_lock siglock zone_lock rcu rcu-trace srcu test_srcu; do
	point "$term" "lock_held($term)"
done
point reader 'lock_held(mmap_sem:R)'
point rq 'lock_held(rq_lock)'
point dentry 'lock_held(&dentry)'
point cache 'lock_held(&lock_held_test)'
point typed 'lock_held(&lock_held_test:rwsem)'
! uses_tracker || point percpu 'lock_held(test_percpu:R)'
events+=(-e 'sched:sched_switch/name=switch/')
events+=(-e 'sched:sched_switch/name=rq-switch/' --filter 'lock_held(rq_lock)')
for term in rcu rcu-trace test_srcu; do
	events+=(-e "sched:sched_switch/name=wait-$term,call-graph=fp/"
		--filter "lock_held($term:W)")
done
run_events sh run

check "mmap_lock, of another process" keeps mmap_lock 'mmap_.*'
check "mmap_sem:R" keeps reader mmap_read
check "siglock, of another process, and not the lock beside it" keeps siglock 'siglock'
check "zone_lock" keeps zone_lock zone
check "rq_lock, at each context switch" always_held
check "&dentry" keeps dentry 'dentry|nested'
check "a cache's locks, past the first page of a slab" keeps cache 'cached_.*'
check "a cache's locks of one type" keeps typed cached_rwsem
# On PREEMPT_RT a spinlock_t is an RCU read section too.
in_rcu=rcu
! is_rt || in_rcu='rcu|spinlock|rwlock_.*|(beside_)?siglock|zone|dentry|nested'
check "rcu" keeps rcu "$in_rcu"
check "rcu, from a breakpoint" keeps nmi-rcu "$in_rcu"
check "rcu-trace" keeps rcu-trace trace_rcu
# Hooks do not see SRCU-fast readers, which are inline.
check "srcu" keeps srcu "srcu.*$(uses_tracker && echo '|fast.*')"
check "an SRCU domain" keeps test_srcu 'srcu|srcu_twice'
check "rcu:W" sleeps_in wait-rcu wait_for_rcu
check "rcu-trace:W" sleeps_in wait-rcu-trace wait_for_rcu_trace
check "an SRCU domain's :W" sleeps_in wait-test_srcu wait_for_srcu
! uses_tracker || check "a percpu-rwsem's readers" keeps percpu 'percpu_(read|try)'

if sees_vma_locks; then
	events=()
	for term in vma vm_area_struct.vm_refcnt {fast,updown}_srcu:srcu; do
		point "${term%:*}" "lock_held($term)"
	done
	run_events sh run
	check "a per-VMA lock" keeps vma 'vma.*'
	check "a per-VMA lock, by its name" keeps vm_area_struct.vm_refcnt 'vma.*'
	check "an SRCU-fast reader" keeps fast_srcu fast
	check "an SRCU-fast reader of the up-down flavour" keeps updown_srcu fast_updown
fi

# The sampler's own read sections differ with the event. A fault is counted in none.
rcu_is_not_the_samplers()
{
	events=(-e 'minor-faults/period=1,name=fault/' --filter '!lock_held(rcu)'
		-e 'major-faults/period=1,name=never/' --filter 'lock_held(rcu)')
	both clock cpu-clock/period=1000000 'lock_held(rcu)'
	run_events sh -c "echo shares >$control/run"
	has all ' fault ' && has all ' not-clock spin_under_mutex' &&
		! grep -E ' never | clock spin_under_(mutex|rwsem)' all
}
check "rcu leaves out the sampler's own read sections" rcu_is_not_the_samplers
finish
