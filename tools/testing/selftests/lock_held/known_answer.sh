#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The test module knows when it holds each lock. Does the filter, at every point?

. "$(dirname "$0")/lib.sh"
needs_spinlocks
load_module

# Run the cases in the file "cases", as h-CASE's number and w-CASE's number.
cat >run <<END
n=0
while read -r name _; do
	n=\$((n + 1))
	(printf w\$n >/proc/self/comm; echo "wait \$name" >$control/run) &
	(printf h\$n >/proc/self/comm; echo "hold \$name" >$control/run) || exit
	wait \$! || exit
done <cases
END

# run_cases PATTERN: record the matching cases with $events.
run_cases()
{
	grep -E "$1" $control/cases >cases
	run_events sh run
}

# keeps EVENT PATTERN [POINTS]: it has those points of the cases that match, and no other.
keeps()
{
	awk -v pattern="$2" -v points="${3:-held awaited}" '$0 ~ pattern {
		for (i = split(points, point); i; i--)
			print $1, "point_" point[i]
	}' cases >want
	awk -v event="$1" 'FILENAME == "cases" { name[NR] = $1; next }
		$2 == event { print name[substr($1, 2)], $3 }' cases all >got
	same want got
}

# A waiter does hold its lock in the end, but only for the last steps of these functions.
spinners_are_not_holders()
{
	awk '$1 ~ /^w/ && $3 ~ /spin_on_owner|optimistic_spin|osq_lock|slowpath|slowlock/ {
		n[$2]++
	     }
	     END {
		printf "spinning waiters: %d kept, %d dropped\n", n["clock"], n["not-clock"]
		exit n["not-clock"] < 20 || n["clock"] > 0.02 * n["not-clock"]
	     }' all
}

# On PREEMPT_RT a writer that waits for readers is in the owner field already.
sleepers_are_not_holders()
{
	local kept dropped

	kept=$(grep '^w[0-9]* asleep .* wait_for_lock' all | grep -vc ' preempt_schedule')
	dropped=$(grep '^w[0-9]* not-asleep .* wait_for_lock' all | grep -vc ' preempt_schedule')
	echo "$kept sleeping waiters kept, $dropped dropped"
	# Behind a reader or a semaphore the waiter must sleep. Behind an owner it may spin.
	((kept == 0 && dropped >= 10))
}

# named FUNCTION
named()
{
	local terms

	terms=$(printf " || $1(test_%s)" mutex ww_mutex rt_mutex rwsem percpu semaphore spinlock \
		raw rwlock)
	echo "${terms# || }"
}

watch_points nmi "$(named lock_held)"
point named "$(named lock_held)"
point unnamed "!($(named lock_held))"
point read 'lock_held_read(test_rwsem) || lock_held(test_rwlock:R)'
point write 'lock_held(test_rwsem:W) || lock_held_exclusive(test_rwlock)'
both clock cpu-clock/period=1500000 "$(named lock_held)"
both asleep sched:sched_switch/call-graph=fp "$(named lock_held)"
run_cases ' test_'
check "a named lock, through each acquire function" keeps named .
check "its negation" keeps unnamed . 'waiting released'
check "the same in NMI context, also with interrupts off" keeps nmi .
check "a named lock's readers" keeps read ' test_rw.* R$'
check "a named lock's writers" keeps write ' test_rw.* W$'
check "a spinning waiter holds nothing" spinners_are_not_holders
check "a sleeping waiter holds nothing" sleepers_are_not_holders
uses_tracker || check "perf says that it sees only percpu-rwsem writers" has record.err \
	'lock_held\(test_percpu\): only the writers'

# The write that runs a case holds its file system's percpu-rwsem for reading.
for type in mutex rt-mutex rwsem percpu-rwsem:W semaphore spinlock raw-spinlock rwlock; do
	point "${type%:W}" "lock_held($type)"
done
point readers 'lock_held_shared(rwsem) || lock_held(rwlock:r)'
point writers 'lock_held_write(rwsem) || lock_held(rwlock:w)'
point mixed '(lock_held(rwsem) && !lock_held(rwsem:W)) || lock_held(test_mutex), uid == 0'
point field 'number == 2 && lock_held(mutex)'
point contended 'lock_contended(any)'
run_cases ' test_'
for type in mutex rt-mutex rwsem percpu-rwsem semaphore rwlock; do
	check "type $type" keeps "$type" " $type [RW]\$"
done
if is_rt; then
	# There, local_bh_disable() takes a spinlock_t.
	check "type spinlock" keeps spinlock '[ -]spinlock W$|_bh '
	check "type raw-spinlock leaves out spinlock_t" keeps raw-spinlock ' raw-spinlock W$'
else
	check "type spinlock" keeps spinlock '[ -]spinlock W$'
	check "type raw-spinlock is spinlock" keeps raw-spinlock '[ -]spinlock W$'
fi
check "a type's readers" keeps readers ' R$'
check "a type's writers" keeps writers ' rw(sem|lock) W$'
check "terms combined with && || ! and a comma" keeps mixed ' rwsem R$| test_mutex '
check "a field and a lock" keeps field ' mutex W$' awaited
check "lock_contended(), of each type" keeps contended . awaited

while read -r lock place; do
	point "$lock" "lock_held($place)"
done <$control/places
point second 'lock_held(namespace_sem#2)'
point shy 'lock_held(shy_spinlock)'
point owner 'lock_contended(test_mutex) || lock_contended(test_rwsem:W)'
run_cases '^(second_|shy_|at_offset|on_heap_|(mutex_lock|down_read|down_write) )'
while read -r lock place; do
	check "$lock, by offset or address" keeps "$lock" " $lock "
done <$control/places
check "the second symbol of a name" keeps second ' namespace_sem '
check "a lock whose name misleads" keeps shy ' shy_spinlock '
check "lock_contended(), by the owner field" keeps owner ' test_.* W$' awaited

finish
