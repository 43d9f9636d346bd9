#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016
# perf lock blame and perf lock snapshot on each kind of lock, which the test module holds.

. "$(dirname "$0")/lib.sh"
load_module stall_test

# End the first of the parked tasks, and wait for the others to end by themselves.
release_first()
{
	sleep 0.3
	kill_parked 1
	wait "${parked[@]}"
	parked=()
}

# Tasks stop at read_percpu until this one ends, and then go on together.
close_gate()
{
	park gate write_percpu sleep=600000
}

# stall NAME HOLD WAIT...: NAME-h takes a lock, and NAME-w and then NAME-x wait for it.
stall()
{
	park "$1-h" "$2" sleep=60000
	park "$1-w" "$3"
	[[ -z ${4:-} ]] || park "$1-x" "$4"
	release_first
}

start_blame -a -j --longer-than 30ms --output stalls
stall rt rt_mutex rt_mutex
stall sem semaphore{,}
stall pcpu write_percpu read_percpu
stall drain read_percpu write_percpu read_percpu
stall second write_percpu write_percpu

park time-h semaphore sleep=60000
run time-t semaphore_within=500
wait $!
park time-w semaphore
release_first

# The chain is still there when its first waiter is killed.
park kill-h mutex_b sleep=60000
park kill-mid mutex_a mutex_b
park kill-w mutex_a
sleep 0.3
kill -KILL $! && wait $! 2>/dev/null
kill_parked

park irq-h semaphore sleep=60000 timer_up=300
park irq-w semaphore
release_first

close_gate
cpu=0 park spin-h mutex_a read_percpu busy=900
cpu=1 park spin-w read_percpu sleep=100 mutex_a
release_first

# The kernel does not trace the first to spin for a spinlock, and records no holder.
if (($(nproc) >= 4)); then
	close_gate
	for n in 0 1 2 3; do
		cpu=$n park raw-$n read_percpu sleep=100 spinlock busy=400
	done
	release_first
fi
stop_blame

asleep()
{
	echo "held_by(\"$1-h\"; \"asleep\") and
		caused_by(\"$1-h\"; \"asleep\"; \"^stall_sleep\") and
		(.waiter.stack[0] | startswith(\"stall_take\"))"
}

some "an rt-mutex" rt-w "$(asleep rt)"' and .lock.name == "stall_rt_mutex" and
	(.lock.type | test("^(rt-)?mutex$"))'
some "a semaphore" sem-w "$(asleep sem)"' and on("semaphore"; "W")'
some "a percpu-rwsem's writer" pcpu-w "$(asleep pcpu)"' and on("percpu-rwsem"; "R")'
some "a percpu-rwsem's reader, for which the kernel traces no wait" drain-w "$(asleep drain)"' and
	on("percpu-rwsem"; "W") and .holders[0].mode == "R"'
some "a reader behind that writer" drain-x '(.behind | is("drain-w")) and
	caused_by("drain-h"; "asleep"; "^stall_sleep")'
some "a second writer" second-w "$(asleep second)"' and on("percpu-rwsem"; "W")'
some "a timeout is no release" time-t '.gave_up and .holders == [] and
	(.unknown_why | test("records no holder"))'
some "the holder after a timeout" time-w "$(asleep time)"
some "a waiter that is killed has its whole chain" kill-w '.gave_up and
	held_by("kill-mid"; "asleep") and caused_by("kill-h"; "asleep"; "^stall_sleep")'
some "the task that an interrupt lands on is not blamed" irq-w '.holders == [] and
	.cause == null and (.unknown_why | test("interrupt"))'
some "a long spin for a mutex" spin-w 'held_by("spin-h"; "running") and
	.cause.functions[0].name == "stall_busy"'
if (($(nproc) < 4)); then
	ktap_test_skip "a long spin for a spinlock needs four CPUs"
else
	holds "a long spin for a spinlock" 'map(select(.lock.name == "stall_spinlock")) |
		any(.holders != []) and all(.lock.type == "spinlock" and
		(.waiter.comm as $self | all(.holders[]; .comm | test("^raw-") and . != $self)))'
fi
judge

# Of three, the second spins untraced and the third is the first in the queue.
if ! zgrep -qE 'PARAVIRT_SPINLOCKS=y|CONTENDED_RELEASE=y' /proc/config.gz ||
	[[ ! -d /sys/kernel/tracing/events/lock/contended_release ]]; then
	check "--spinlocks says what it needs" has <(perf lock blame -a --spinlocks -- true 2>&1) \
		'lack the tracepoint lock:contended_release'
elif (($(nproc) >= 4)) && ! is_rt; then
	start_blame -a -j --spinlocks --longer-than 30ms --output stalls
	close_gate
	for n in 1 2 3; do
		cpu=$n park first-$n read_percpu sleep=$((n * 200)) spinlock busy=900
	done
	release_first
	stop_blame
	some "--spinlocks: the holders that never queued" first-3 '.unknown_ns < .wait_ns / 10 and
		([.holders[].comm] | sort == ["first-1", "first-2"])'
	judge
fi

snapshot()
{
	perf lock snapshot -j >stalls 2>messages || cat messages
}

: >tids
keep_planted "$plant" mm
park sem-h semaphore sleep=600000
park sem-w semaphore
park rt-h rt_mutex sleep=600000
park rt-w rt_mutex
park vmap-h mapped sleep=600000
park vmap-w mapped
park io-h uncached sleep=600000
park io-w uncached
snapshot
some "snapshot: a lock in vmalloc space" vmap-w "$(asleep vmap)"
unread='.waiter.comm != "io-w"'
# Where a mutex has no list head, the waiter's own stack shows that it is queued on some lock.
! grep -qw first_waiter /sys/kernel/btf/vmlinux ||
	unread+=' or (.lock.address == null and .holders == [])'
is_rt || holds "snapshot: what may be a device's registers is not read" "all($unread)"
some "snapshot: mmap_lock" mm-w '.lock.name == "mmap_lock" and held_by("mm-h"; "asleep") and
	caused_by("mm-h"; "asleep"; "^stall_sleep")'
some "snapshot: an rt-mutex" rt-w "$(asleep rt)"
if grep -q lock_tracker=on /proc/cmdline; then
	some "snapshot: lock_tracker=on names a semaphore's holder" sem-w "$(asleep sem)"
else
	some "snapshot: a semaphore has no holder" sem-w 'on("semaphore"; "W") and
		.cause == null and .lock.name == "stall_semaphore" and
		(.unknown_why | test("records no holder"))'
	! zgrep -q BLOCKER=y /proc/config.gz ||
		some "snapshot: the hung task detector's hint" sem-w '.hint | is("sem-h")'
fi
judge
check "--futex does not hang on that mmap_lock" timeout -s KILL 200 perf lock blame --futex \
	-p "$(awk '$1 == "mm-w" { print $2 }' tids)" --output /dev/null -- true
kill_parked
let_go

# PREEMPT_RT warns of a cycle of mutexes, and leaves its tasks asleep for good.
if ! is_rt; then
	close_gate
	park ab-a mutex_a read_percpu mutex_b
	park ab-b mutex_b mutex_a
	park ab-w mutex_a
	kill_parked 1
	snapshot
	holds "snapshot: ABBA" 'map(select(.deadlock) | .waiter.comm) | sort == ["ab-a", "ab-b"]'
	some "snapshot: a waiter behind that" ab-w '(.deadlock | not) and
		.holders[0].waiting_for.holders[0].comm == "ab-b"'
	judge
	check "snapshot: the cycle is marked" has <(perf lock snapshot 2>&1 | tr '\n' '|') \
		'^DEADLOCK  ab-[ab] .*in the deadlock.*closes the cycle'
	kill_parked
fi

if [[ ! -f /proc/sys/kernel/lock_tracker ]]; then
	ktap_test_skip "this kernel has no lock tracker"
	finish
fi
check "the boot option sets the sysctl" test "$(</proc/sys/kernel/lock_tracker)" = \
	"$(grep -c lock_tracker=on /proc/cmdline)"

kernel_log()
{
	dmesg -C
	with_sysctl kernel/printk 1 "$@"
	dmesg >log
}

hung_report()
{
	echo 1 >/proc/sys/kernel/hung_task_timeout_secs
	for _ in {1..100}; do
		! dmesg | grep -q 'Showing all locks' || break
		sleep 0.2
	done
	echo 0 >/proc/sys/kernel/hung_task_timeout_secs
	sleep 0.5
}

with_tracker()
{
	park many-h1 read_a sleep=600000
	park many-h2 read_a sleep=600000
	park many-w write_a
	park pcpu-h read_percpu semaphore sleep=600000
	park pcpu-w write_percpu
	park sem-w semaphore
	snapshot
	some "tracker: every reader is named" many-w '.hint == null and .unknown_why == null and
		([.holders[] | select(.mode == "R") | .comm] | sort == ["many-h1", "many-h2"])'
	some "tracker: a percpu-rwsem's reader" pcpu-w "$(asleep pcpu)"
	some "tracker: a semaphore's holder" sem-w 'held_by("pcpu-h"; "asleep")'
	judge

	# With lockdep, these reports are its own.
	if [[ ! -f /proc/lockdep ]]; then
		kernel_log eval 'echo d >/proc/sysrq-trigger'
		check "tracker: SysRq-d" has <(grep -A 4 'held by many-h1/' log) \
			'stall_rwsem_a.* \(rwsem, for reading\)'
		check "tracker: a waiter is no holder" test "$(grep -c stall_rwsem_a log)" = 2
		kernel_log hung_report
		check "tracker: a hung task's report" has <(grep -A 4 'held by pcpu-h/' log) \
			'stall_percpu.* \(percpu-rwsem, for reading\)'
	fi
	kill_parked

	close_gate
	park rw-a read_a read_percpu write_b
	park rw-b read_b write_a
	kill_parked 1
	snapshot
	holds "tracker: a deadlock through readers" \
		'map(select(.deadlock) | .waiter.comm) | sort == ["rw-a", "rw-b"]'
	judge
	kill_parked
}

: >tids
with_sysctl kernel/lock_tracker 1 with_tracker

finish
