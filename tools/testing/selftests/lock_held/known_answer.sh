#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The test module knows when it holds each lock. Does the filter?

. "$(dirname "$0")/lib.sh"
load_module

clock=cpu-clock/period=1500000

# Run the cases in the file "cases". The one on line N runs as hN and wN.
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
	if "${record[@]}" -m 2048 "${events[@]}" -- sh run 2>record.err; then
		samples >all
	else
		sed 's/^/# /' record.err
		: >all
	fi
	events=()
}

# keeps EVENT PATTERN: the event keeps burn_held() in the cases that match, and no other burn.
# Now and then a burn gets no sample from either event. A few such prove nothing, and are shown.
keeps()
{
	awk -v event="$1" -v pattern="$2" '
		function wrong(what) { if (failed++ < 5) print name[i] ": " what }
		function never(burn) {
			if (kept[i, burn])
				wrong(burn ": kept")
			else if (!dropped[i, burn] && ++unsampled)
				print name[i] ": " burn " was never sampled"
		}
		FILENAME == "cases" { name[++nr] = $1; want[nr] = $0 ~ pattern; next }
		$2 == event { kept[substr($1, 2), $3]++ }
		$2 == "not-" event { dropped[substr($1, 2), $3]++ }
		END {
			for (i = 1; i <= nr; i++) {
				yes = kept[i, "burn_held"] + 0
				no = dropped[i, "burn_held"] + 0
				if (!want[i])
					never("burn_held")
				else if (!yes || yes < 0.95 * (yes + no))
					wrong("burn_held: " yes " kept, " no " dropped")
				never("burn_waiting")
				never("burn_released")
				if (want[i]) {
					cases++
					all_yes += yes
					all_no += no
				}
			}
			printf "%d cases held: %d kept, %d missed\n", cases, all_yes, all_no
			exit failed || !cases || unsampled > 1 + nr / 20
		}' cases all
}

# A waiter does hold its lock in the end, but only for the last steps of these functions.
spinners_are_not_holders()
{
	awk '$1 !~ /^w/ { next }
	     $2 == "named" { elsewhere = elsewhere " " $3 }
	     $3 ~ /spin_on_owner|optimistic_spin|osq_lock|slowpath|slowlock/ { n[$2]++ }
	     END {
		printf "spinning waiters: %d kept, %d dropped\n", n["named"], n["not-named"]
		print "all kept in waiters:" elsewhere
		exit n["not-named"] < 20 || n["named"] > 0.02 * n["not-named"]
	     }' all
}

# On PREEMPT_RT a writer that waits for readers is in the owner field already.
# Two events on one software counter are recorded under one id, so this takes two runs.
sleepers_are_not_holders()
{
	local filter='lock_held(test_rwsem:W) || lock_held(test_mutex) || lock_held(test_semaphore)'
	local not count=()

	for not in '' '!'; do
		events=(-g -e context-switches/period=1/ --filter "$not($filter)")
		run_cases '^(down_read|down_write|mutex_lock|down) '
		count+=("$(grep ' wait_for_lock' all | grep -vc ' preempt_schedule')")
	done
	echo "${count[0]} sleeping waiters kept, ${count[1]} dropped"
	# Behind a reader or a semaphore the waiter must sleep. Behind an owner it may spin.
	((count[0] == 0 && count[1] >= 2))
}

named=$(printf ' || lock_held(test_%s)' mutex ww_mutex rt_mutex rwsem percpu semaphore \
	spinlock raw rwlock)
both named $clock "${named# || }"
both read $clock 'lock_held_read(test_rwsem) || lock_held(test_rwlock:R)'
both write $clock 'lock_held(test_rwsem:W) || lock_held_exclusive(test_rwlock)'
run_cases .
check "a named lock, through each acquire function" keeps named ' test_'
check "a named lock's readers" keeps read ' test_rw.* R$'
check "a named lock's writers" keeps write ' test_rw.* W$'
check "a spinning waiter holds nothing" spinners_are_not_holders
check "perf says that it sees only percpu-rwsem writers" has record.err \
	'lock_held\(test_percpu\): only the writers'

# record_types TYPE...
record_types()
{
	for type; do
		both "$type" cpu-clock/period=4000000 "lock_held($type)"
	done
	run_cases ' test_'
}

record_types mutex rt-mutex rwsem percpu-rwsem semaphore
for type in mutex rt-mutex rwsem percpu-rwsem semaphore; do
	check "type $type" keeps "$type" " $type [RW]\$"
done
record_types spinlock raw-spinlock rwlock
check "type rwlock" keeps rwlock ' rwlock [RW]$'
if is_rt; then
	# There, local_bh_disable() takes a spinlock_t.
	check "type spinlock" keeps spinlock '[ -]spinlock W$|_bh '
	check "type raw-spinlock leaves out spinlock_t" keeps raw-spinlock ' raw-spinlock W$'
else
	check "type spinlock" keeps spinlock '[ -]spinlock W$'
	check "type raw-spinlock is spinlock" keeps raw-spinlock '[ -]spinlock W$'
fi

both readers $clock 'lock_held_shared(rwsem) || lock_held(rwlock:r)'
both writers $clock 'lock_held_write(rwsem) || lock_held(rwlock:w)'
both mixed $clock '(lock_held(rwsem) && !lock_held(rwsem:W)) || lock_held(test_mutex), uid == 0'
run_cases '^(down_read|down_write|downgrade_write|read_lock|write_lock|mutex_lock) '
check "a type's readers" keeps readers ' R$'
check "a type's writers" keeps writers ' rw(sem|lock) W$'
check "terms combined with && || ! and a comma" keeps mixed ' (rwsem R|mutex W)$'

while read -r lock place; do
	both "$lock" cpu-clock/period=4000000 "lock_held($place)"
done <$control/places
both second cpu-clock/period=4000000 'lock_held(namespace_sem#2)'
both shy cpu-clock/period=4000000 'lock_held(shy_spinlock)'
run_cases '^(second_|shy_|at_offset|on_heap_)'
while read -r lock place; do
	check "$lock, by offset or address" keeps "$lock" " $lock "
done <$control/places
check "the second symbol of a name" keeps second ' namespace_sem '
check "a lock whose name misleads" keeps shy ' shy_spinlock '

check "a sleeping waiter holds nothing" sleepers_are_not_holders

# 41 mutexes, and a list has room for 31.
"${record[@]}" -e cpu-clock --filter 'lock_held(mutex) || lock_held(test_semaphore)' -- \
	sh -c "echo deep >$control/run" 2>record.err
check "overflow is counted" has record.err 'lock_held: 10 acquisitions did not fit'
check "a lock that was never taken is reported" has record.err \
	'lock_held\(test_semaphore\): never seen taken'

finish
