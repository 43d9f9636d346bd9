#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016
# perf lock hold and lock_held_for() on the holds of hold_test.ko, whose lengths are known.

. "$(dirname "$0")/lib.sh"
load_module hold_test

# The tracker's clock is not slewed as CLOCK_MONOTONIC is, and can be a coarse one.
definitions+='
def within($least; $most; $holds):
	between($least * 0.999 - 600 * $holds; $most * 1.001 + 600 * $holds);
def nth_percent($percent): sort[(length * $percent / 100 | ceil) - 1];
def is_exact($name; $mode):
	(known($name) | map(select(.mode == $mode))) as $holds | row($name; $mode) |
	.count == ($holds | length) and .ongoing == 0 and
	(.held_ns | within([$holds[].least] | add; [$holds[].most] | add; $holds | length)) and
	.held_ns == .on_cpu_ns + .off_cpu_ns and .mean_ns == (.held_ns / .count | floor) and
	(.max_ns | within([$holds[].least] | max; [$holds[].most] | max; 1)) and
	all([50, .p50_ns], [90, .p90_ns], [99, .p99_ns]; .[0] as $percent | .[1] |
	    within([$holds[].least] | nth_percent($percent) * 0.93;
		   [$holds[].most] | nth_percent($percent) * 1.07; 1)) and
	([.histogram[].count] | add) == .count and
	(.longest | length) == ([.count, 5] | min) and .longest[0].held_ns == .max_ns and
	all(.longest[]; . as $one | any($holds[]; . as $it | .tid == $one.tid and
		($one.held_ns | within($it.least; $it.most; 1)) and
		($one.start_ns |
		 between($it.asked - $it.most / 1000 - 600; $it.asked + $it.most))));
def total($name): [known($name)[].least] | add;
'

# exact NAME LOCK [MODE [FILTER]]
exact()
{
	holds "$1" "is_exact(\"$2\"; \"${3:-W}\") and (row(\"$2\"; \"${3:-W}\") | ${4:-true})" "$2"
}

# A hog shares the CPU of the case "preempted".
cat >all_cases <<END
${cases[*]@Q} short mixed long naps migrated reader lent rt spun rw irqs \
	nested downgraded tried timer early reused
for _ in 1 2 3; do echo fought >$control & done
wait
taskset -c 1 sh -c 'while :; do :; done' &
taskset -c 1 sh -c 'echo preempted >$control'
kill \$!
END

hold --histogram -- sh all_cases
exact "holds of 10 us" short_lock W '.longest[0] | .comm == "sh" and .cgroup == "/" and
	.stack[0] == "run_short"'
exact "holds of many lengths" mixed_lock W '.functions[0].name == "hold_busy"'
exact "2 s asleep" long_lock W '.off_cpu_ns > (1990 | ms) and .switched >= 1 and
	(.slept_in[0] | has_frame("hold_sleep") and .percent > 99)'
exact "asleep and running by turns" naps_lock W '.switched >= 10 and .off_cpu_ns > (100 | ms) and
	.on_cpu_ns > (45 | ms)'
exact "preempted" preempted_lock W '.off_cpu_ns > (100 | ms) and .preempted_in[0].percent > 10 and
	.slept_in == []'
exact "migrated" migrated_lock W '.switched >= 25'
exact "a reader" reader_lock R
exact "a reader that another task may release" lent_lock R
exact "an rt-mutex" rt_lock
exact "a spinlock" spun_lock
exact "an rwlock" rw_lock R
with_spinlocks exact "with interrupts off" irqs_lock W \
	'.off_cpu_ns == 0 and .longest[0].stack[0] == "run_irqs"'
exact "nested: the outer lock" outer_lock
exact "nested: the middle lock" middle_lock
exact "nested: the inner lock" inner_lock
exact "a writer, until it is downgraded" downgraded_lock
exact "the reader that it is then" downgraded_lock R
exact "a trylock that fails" tried_lock
exact "a semaphore that an interrupt releases" timer_lock W '.off_cpu_ns > 0'
exact "a reader, while one from before perf lets go" early_lock R
exact "a wait for a mutex is no part of its hold" fought_lock W '.awaited_ns > .held_ns / 4'
exact "nor is one for an rwsem" fought_rwsem
holds "a lock in no known struct goes by function" 'row("run_reused()").count == 800' run_reused
holds "the rows are in order of time held" '[.[].held_ns] | length > 30 and . == (sort | reverse)'
holds "our own code is set apart" 'any(.overhead_ns > 0) and
	all(.[].functions[].name; test("^(bpf_prog|bpf_tramp|__bpf_prog|__lock_tracker)") | not)'
judge
check "--exact does not warn of interrupts" test "$(grep -c interrupts messages)" == 0

# Some samples fall in the lock function, after the task has the lock.
hold --exact -F 4000 -L fought_lock,fought_rwsem -- \
	sh -c "for _ in 1 2 3; do for _ in 1 2 3 4 5 6; do echo fought >$control; done & done; wait"
holds "a sample at the end of a wait makes no second hold" \
	'length == 2 and all(.count == 360 and .ongoing == 0)' fought
judge
check "nor one that is left out" test "$(grep -c 'left out' messages)" == 0
check "the hooks of the run before are gone" test "$(grep -c 'another tracer' messages)" == 0

# Each hook that another perf adds or removes has the tasks that wait just then skip ours.
rehooked()
{
	start_hold --exact -Y semaphore
	perf lock hold --lock-hooks -Y semaphore -- true >/dev/null 2>&1
	stop_hold INT
	has messages '^Changes by another tracer.*: [1-9]'
}

[[ -z ${source_option[*]} ]] || check "another tracer's changes are counted" rehooked

# Two slab caches take turns to have a lock at one address.
for cache in hold_first:200 hold_second:600; do
	hold --exact -L "&${cache%:*}+0x0" -- "${cases[@]}" reused
	holds "memory that is reused is told apart: ${cache%:*}" \
		"(known(\"reused\") | length) > 0 and
		 (map(select(.lock.type == \"mutex\").count) | add) == ${cache#*:}" run_reused
	judge
done

hold --exact -L chased_lock,chased_rwsem -- taskset -c 1 sh -c \
	"chrt -f 1 sh -c 'echo chaser >$control' & echo chased >$control; wait"
holds "a preemption in the lock function is not time on a CPU" 'length == 2 and
	all(.count > 100) and (map(.on_cpu_ns) | add) < total("chased")' chased
judge

# Each of these holds starts on CPU 0 or goes there, and ends on CPU 1.
hold -C 0 --exact -L migrated_lock -- "${cases[@]}" migrated
holds "-C counts a hold that ends on another CPU" '
	row("migrated_lock") | .count == 5 and .ongoing == 0'
judge

# The host can stop a CPU for a while, which makes any hold long.
hold --longer-than 50ms -L mixed_lock,short_lock,naps_lock -k count -- "${cases[@]}" mixed short
holds "--longer-than keeps only such holds" 'known("mixed_lock") as $holds |
	[$holds[] | select(.least >= (50 | ms)).least] as $sure |
	[$holds[] | select(.most >= (50 | ms)).most] as $maybe | row("mixed_lock") |
	(.count | between($sure | length; $maybe | length)) and .count >= 6 and
	(.held_ns | within($sure | add; $maybe | add; 6))' mixed_lock
judge

hold -Y mutex,raw-spinlock,semaphore -- "${cases[@]}" long dozes irqs timer
holds "by samples, a sleeper ranks by its whole time" 'total("long_lock") as $ns | .[0] |
	.lock.name == "long_lock" and (.held_ns | between($ns * 0.97; $ns * 1.03)) and
	.on_cpu_ns < (50 | ms) and .count == null and .max_ns == null and
	(.slept_in[0] | has_frame("hold_sleep"))' long_lock
holds "by samples, both parts" 'total("dozes_lock") as $ns | row("dozes_lock") |
	(.off_cpu_ns | between(100 | ms; $ns)) and .switched >= 10 and
	(.on_cpu_ns | between(100 | ms; $ns - (90 | ms))) and
	.functions[0].name == "hold_busy"' dozes_lock
judge
check "by samples, one line says what cannot be seen" \
	test "$(grep -c 'interrupts off' messages)" == 1
check "by samples, a sleep whose lock is released is counted" \
	has messages 'released their semaphore.*: [1-9]'

# Write the time of each sample of that event, by CLOCK_MONOTONIC.
times_of()
{
	awk -v event="$1:" '$2 == event { printf "%.0f\n", $1 * 1e9 }' samples | jq -s .
}

echo forget >$control
term='lock_held_for(mixed_lock)'
"${record[@]}" "${source_option[@]}" -k mono -c 500000 \
	-e cpu-clock/name=late/ --filter "$term > 20ms" \
	-e cpu-clock/name=early/ --filter "$term <= 20 ms" \
	-e cpu-clock/name=held/ --filter 'lock_held(mixed_lock)' -- "${cases[@]}" mixed 2>messages
cat $control >known
perf script -i perf.data --ns -F time,event >samples
{ times_of late; times_of early; times_of held; } >rows
definitions+='def is_in($from; $to): . as $time | any($known[]; . as $it | $time |
	between($it.asked + $from; $it.asked + ([$it.most, $to + $it.got - $it.asked] | min)));'
# A sample gets its time a moment before its filter runs.
holds "lock_held_for() > keeps the late samples of long holds" '
	.[0] | length > 100 and
	(map(select(is_in(19 | ms; infinite) | not)) | length) <= length / 50'
holds "lock_held_for() <= keeps the early ones" '
	.[1] | length > 50 and (map(select(is_in(0; 20 | ms) | not)) | length) <= length / 20'
holds "together they are lock_held()" '
	(.[0] + .[1] | length) / (.[2] | length) | between(0.85; 1.15)'
judge

finish
