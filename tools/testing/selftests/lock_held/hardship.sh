#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Many threads, deep nesting, hotplug, unloading and a second perf give right answers
# or a counted loss.

. "$(dirname "$0")/lib.sh"
load_module

solo="echo solo rwsem_read >$control/run"

# The samples of the event "held" in perf.data, by the number of their point.
points()
{
	perf script -i perf.data -F event,trace 2>script.err | awk '$1 == "held:" { print $2 }' |
		sort | uniq -c | xargs
}

# holds N: that many are of point_held(), and there are no others.
holds()
{
	[[ $(points) == "$1 number=1" ]] || fail "expected $1 of number=1: $(points)" record.err
}

# The number in the closing report before these words, or 0.
reported()
{
	grep -oP "[0-9]+(?= acquisitions $1)" record.err || echo 0
}

threads()
{
	local kept

	events=(-a)
	point held 'lock_held(rwsem:R)'
	run_events "$programs/lock_held/threads" 20000 $control/run 'solo rwsem_read'
	read -r kept _ < <(points)
	echo "$kept of 20000 kept, $(reported 'were by tasks') reported lost"
	((kept >= 19800 && kept + $(reported 'were by tasks') >= 20000)) && holds "$kept"
}

# 41 mutexes. The kernel's list has room for 31, one of which the write itself takes.
# The hooks' has room for 29.
deep()
{
	local lost

	point held 'lock_held(mutex)'
	point idle 'lock_held(test_semaphore)'
	run_events sh -c "echo deep >$control/run"
	lost=$(reported 'did not fit')
	echo "$lost did not fit"
	holds 1 && if uses_tracker; then ((lost >= 11)); else ((lost == 12)); fi &&
		has record.err 'lock_held\(test_semaphore\): (never seen taken|no sample found)'
}

hotplug()
{
	local online=/sys/devices/system/cpu/cpu1/online type=spinlock

	follows_spinlocks || type=mutex
	point held "lock_held(rwsem:R) || lock_held($type)"
	run_events sh -c "for i in 1 2 3; do
		echo 0 >$online; $solo; echo 1 >$online
		taskset -c 1 sh -c 'echo solo $type >$control/run'
	done"
	holds 6
}

# The inner one ends first, and must leave the outer one working.
two_runs()
{
	point held 'lock_held(rwsem:R)'
	run_events sh -c "${record[*]} -o inner.data \
		-e lock_held_test:point/name=held/ --filter 'lock_held(mutex)' -- \
		sh -c '$solo; echo solo mutex >$control/run'; $solo"
	holds 2 && mv inner.data perf.data && holds 1
}

# wait_for COMMAND...
wait_for()
{
	for _ in {1..600}; do
		! "$@" || return 0
		sleep 0.1
	done
	fail "gave up on: $*"
}

# One lock is taken while the tracker is on and released while it is off, and
# another the other way round.
off_and_on()
{
	local perf holder

	grep -qx off $control/tracker || fail "it is on already" || return
	"${record[@]}" -a -e dummy --filter 'lock_held(any)' 2>record.err &
	perf=$!
	wait_for grep -qx on $control/tracker || return
	sleep 1
	echo pause >$control/run &
	holder=$!
	wait_for grep -q '^State:.D' /proc/$holder/status || return
	kill -9 $perf
	wait $perf 2>/dev/null
	wait_for grep -qx off $control/tracker || return
	echo go >$control/run
	sleep 1
	events=(-a)
	point held 'lock_held(rwsem) || lock_held(mutex)'
	run_events sh -c "echo go >$control/run
		while grep -qs '^State:.[DR]' /proc/$holder/status; do sleep 0.1; done"
	wait $holder && holds 1
}

# The hog gives up after a minute, and fails, if perf waits for it.
close_does_not_wait()
{
	local hog

	echo hog >$control/run &
	hog=$!
	for _ in 1 2; do
		point held 'lock_held(rwsem:R)'
		run_events sh -c "$solo"
		holds 1 || break
	done
	echo go >$control/run
	wait $hog || fail "perf waited for a task that stays in the kernel" || return
	holds 1 && wait_for grep -qx off $control/tracker
}

handed_over()
{
	point held 'lock_held(rwsem)'
	run_events sh -c "echo hand-over >$control/run; echo solo cached_rwsem >$control/run"
	holds 2 && (($(reported 'did not fit') == 0))
}

# 15 tasks hold 20 each, all at the same time.
many_semaphores()
{
	cat >semaphores <<-END
	for i in {1..15}; do
		echo semaphores >$control/run &
		while grep -qs "^State:.[RS]" /proc/\$!/status; do sleep 0.1; done
	done
	for i in {1..15}; do echo go >$control/run; done
	wait
	END
	events=(--held-locks)
	point held 'lock_held(semaphore)'
	run_events bash semaphores
	holds 15 && (($(perf script -F held_locks | grep -o :semaphore | wc -l) == 300))
}

sources()
{
	local rcu=rcu

	has_symbol __rcu_read_lock || rcu='rcu-trace'
	"${record[@]}" -v -e cpu-clock --filter \
		"lock_held(test_mutex) || lock_held(test_rwsem:R) || lock_held($rcu)" -- true 2>out
	has out 'test_mutex\): mutex, answered by its owner field' &&
		has out "$rcu\): $rcu, answered by the task's own count" &&
		if uses_tracker; then
			has out "R\): rwsem, answered by the kernel's tracker" && ! grep hooked out
		else
			has out 'R\): rwsem, answered by hooks' &&
				has out 'lists for 32768 tasks .* KiB'
		fi
}

unprivileged()
{
	local stat=(perf stat --no-inherit -e lock_tracker// --)

	! with_sysctl kernel/perf_event_paranoid -1 \
		setpriv --reuid 1000 --regid 1000 --clear-groups "${stat[@]}" true 2>out &&
		has out 'Access to performance' &&
		"${stat[@]}" grep -x on $control/tracker 2>out
}

# Its lock is unmapped from under the filter, and perf is sampling all the while.
unload()
{
	local filter='lock_held(test_mutex) || lock_held(test_rwsem) || lock_held(&lock_held_test)'

	events=(-g)
	both lock cpu-clock/period=2000000 "$filter"
	run_events sh -c "echo shares >$control/run; rmmod lock_held_test; $workload 0.5 hostname"
	[[ ! -d $control ]] && has all '^sh lock ' && has all '^workload not-lock ' &&
		! grep -E '^(workload|rmmod) lock ' all
}

check "-v names each term's source" sources
check "20,000 threads" with_sysctl kernel/threads-max 100000 threads
check "more locks than a list has room for" deep
check "CPU hotplug" hotplug
check "two runs at once" two_runs
if uses_tracker; then
	check "the tracker goes off at kill -9, and on again, under held locks" off_and_on
	check "the tracker needs privilege" unprivileged
	check "closing and opening the tracker wait for no other task" close_does_not_wait
	check "an rwsem that another task releases leaves no entry behind" handed_over
	check "300 semaphores are held at once" many_semaphores
fi
check "a module is unloaded" unload
finish
