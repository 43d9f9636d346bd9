#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016
# perf lock blame on stalls whose cause is known. plant.c has the recipes. No module is needed.

. "$(dirname "$0")/lib.sh"

blame --longer-than 40ms -- "$plant" \
	pipe file reader queue chain signal turns reuse busy throttle invert

asleep='.wait_ns > (300 | ms) and (.ongoing or .deadlock or .gave_up | not)'
some "a holder of a mutex that sleeps" pipe-w "$asleep"' and on("mutex"; "W") and
	(.waiter.stack[0] | test("pipe")) and held_by("pipe-h"; "asleep") and
	caused_by("pipe-h"; "asleep"; "handle_userfault")'
some "a writer that sleeps" file-w "$asleep"' and on("rwsem"; "W") and
	held_by("file-h"; "asleep") and .holders[0].mode == "W" and
	caused_by("file-h"; "asleep"; "handle_userfault")'
some "a reader that sleeps" reader-w "$asleep"' and on("rwsem"; "W") and
	held_by("reader-h"; "asleep") and .holders[0].mode == "R" and
	caused_by("reader-h"; "asleep"; "iterate_dir")'
some "of two readers, the last to let go" queue-w 'held_by("queue-h2"; "asleep") and
	.holders[0].readers == 2'
some "a reader behind a waiting writer" queue-r 'on("rwsem"; "R") and
	(.behind | is("queue-w")) and caused_by("queue-h2"; "asleep"; "handle_userfault")'
some "a chain" chain-w 'held_by("chain-mid"; "asleep") and
	.holders[0].waiting_for.lock.address != .lock.address and
	(.holders[0].waiting_for | on("rwsem"; "W") and held_by("chain-h"; "asleep")) and
	caused_by("chain-h"; "asleep"; "handle_userfault")'
some "a signal is no release" signal-w 'held_by("signal-h"; "asleep")'
some "a waiter that is killed says why it has no holder" signal-r '.gave_up and
	.cause == null and .holders == [] and (.unknown_why | test("readers"))'
some "a lock that changes hands has shares" turns-w '
	[.holders[].comm] == ["turns-h2", "turns-h1"] and
	.holders[0].asleep_ns > (550 | ms) and .holders[1].asleep_ns > (280 | ms) and
	([.holders[], .woken[] | .held_ns] | add) + .unknown_ns == .wait_ns'
some "a holder that has exited, and whose tid is reused" reuse-w '
	$tids["reuse-by"] == $tids["reuse-h1"] and
	any(.holders[]; is("reuse-h1") and has_frame("handle_userfault"))'
some "a holder that runs, while its waiter spins" busy-w 'on("rwsem"; "W") and
	held_by("busy-h"; "running") and caused_by("busy-h"; "running"; "shmem_file_write_iter") and
	.cause.functions != []'
some "a priority inversion" invert-w '.lock.name == "mmap_lock" and
	.waiter.policy == "FIFO" and .waiter.priority == 90 and held_by("invert-h"; "runnable") and
	caused_by("invert-h"; "runnable"; "smaps") and .cause.priority_inversion and
	(.cause.preempted_by | is("invert-hog") and .policy == "FIFO" and .priority == 50)'
if grep -q ' throttle_cfs_rq_work$' /proc/kallsyms; then
	holds "no task is throttled inside this kernel" 'any(.. | .throttled_ns? // 0; . > 0) | not'
else
	some "a throttled reader" throttle-w '.lock.name == "mmap_lock" and
		held_by("throttle-h"; "throttled") and
		caused_by("throttle-h"; "throttled"; "smaps") and
		.cause.cgroup == "/plant" and .holders[0].throttled_ns > .wait_ns * 0.7'
fi
holds "no bystander is blamed" 'length > 10 and all(named[]; test("-(by|hog)$") | not)'
judge

blame --longer-than 1ms -- "$plant" rcu irqs
some "a holder that waits for a grace period" rcu-w '.lock.name == "cgroup_mutex" and
	any(.holders[]; is("rcu-h") and .state == "asleep" and has_frame("synchronize_rcu"))'
# Without PREEMPT_RT the kernel does not trace the first to spin, and here there is no second.
eventfd='map(select(.waiter.stack[0]? == "eventfd_write"))'
is_rt && least=1 || least=0
holds "interrupts off" "$eventfd | length >= $least"' and
	all(.lock.type == "spinlock" and all(.holders[]; .comm | test("^irqs-h")))'
# On PREEMPT_RT it can be further down a chain, as it too takes the softirq lock.
holds "no bystander is blamed for those" 'map(select(.lock.name == "cgroup_mutex")) + '"$eventfd"' |
	length > 0 and all(.[] | .holders[], .woken[]; .comm | test("-by$") | not)'
judge

blame --futex --longer-than 40ms -- "$plant_futex" plain pi robust shared timed spin quota idle
pthread='on("pthread-mutex"; "W") and .wait_ns > (250 | ms)'
for recipe in plain pi robust; do
	some "a $recipe pthread mutex" $recipe-w "$pthread and held_by(\"$recipe-h\"; \"asleep\")
		and caused_by(\"$recipe-h\"; \"asleep\"; \"nanosleep\")"
done
some "a waiter's user stack" plain-w '.waiter | has_frame("^wait_for_it$")'
some "a mutex that processes share" shared-w "$pthread"' and held_by("shared-h"; "asleep")'
some "a timeout" timed-w "$pthread"' and .gave_up and held_by("timed-h"; "asleep")'
some "a waiter that spins for a PI mutex" spin-w 'held_by("spin-h"; "running") and
	.cause.functions[0].name == "run_under_it"'
some "a throttled holder in user space" quota-w 'held_by("quota-h"; "throttled") and
	.cause.cgroup == "/plant-futex" and caused_by("quota-h"; "throttled"; "^plant_quota$")'
holds "a condition variable, a semaphore and a barrier are no stalls" '$tids["idle-w"] and
	all(.lock.type != "pthread-mutex" or (.waiter.comm | startswith("idle") | not))'
judge

# The first is there before perf, and the others only after it has started.
: >tids
keep_planted "$plant" rtnl
start_blame -a -j --futex --longer-than 40ms --output stalls
keep_planted "$plant" pipe
keep_planted "$plant" chain
keep_planted "$plant_futex" abba
stop_blame
some "a wait that has not ended" pipe-w '.ongoing and .wait_ns > (300 | ms) and
	on("mutex"; "W") and held_by("pipe-h"; "asleep") and
	caused_by("pipe-h"; "asleep"; "handle_userfault")'
some "a chain that has not ended, behind a reader" chain-w '.ongoing and
	held_by("chain-mid"; "asleep") and .cause == null and
	(.holders[0].waiting_for.unknown_why | test("readers"))'
some "a wait that began before perf" rtnl-w '.ongoing and .start_ns == null and
	.wait_ns == null and .lock.name == "rtnl_mutex" and
	caused_by("rtnl-h"; "asleep"; "handle_userfault")'
some "a deadlock of pthread mutexes" abba-w '.ongoing and .deadlock and
	held_by("abba-h"; "asleep")'
holds "each of those comes once" '[.[] | select(.ongoing) | .waiter.tid] |
	length >= 6 and length == (unique | length)'
judge

keep_planted "$plant" queue
keep_planted "$plant" cgroup
perf lock snapshot -j >stalls 2>messages
some "snapshot: rtnl_mutex" rtnl-w '.lock.name == "rtnl_mutex" and on("mutex"; "W") and
	.ongoing and (.deadlock | not) and held_by("rtnl-h"; "asleep") and
	caused_by("rtnl-h"; "asleep"; "ethtool")'
some "snapshot: cgroup_mutex" cgroup-w '.lock.name == "cgroup_mutex" and
	(.waiter.stack[0] | test("cgroup")) and caused_by("cgroup-h"; "asleep"; "handle_userfault")'
some "snapshot: a chain, which ends at readers" chain-w 'on("rwsem"; "W") and
	held_by("chain-mid"; "asleep") and .cause == null and
	(.holders[0].waiting_for | .holders == [] and (.unknown_why | test("readers")))'
is_rt || some "snapshot: the hint is a hint" chain-mid '(.hint | is("chain-h")) and .holders == []'
some "snapshot: a reader behind a writer" queue-r 'on("rwsem"; "R") and (.behind | is("queue-w"))'
holds "snapshot: no other task" '[.[].waiter.comm | select(test("^[a-z]+-[a-z]+$"))] | sort ==
	["cgroup-w", "chain-mid", "chain-w", "pipe-w", "queue-r", "queue-w", "rtnl-w"]'
judge
check "snapshot: it says that readers are not recorded" has messages 'readers'
perf lock snapshot >tree 2>messages
# The kernel's own periodic work can be waiting for rtnl_mutex too.
sed -n '/^rtnl-h /,/^$/p' tree | tr '\n' '|' >root
root='^rtnl-h [0-9]+  /, asleep\|    handle_userfault [^|]*\|  holds rtnl_mutex \(mutex\)'
check "snapshot: a tree has its cause at the root" has root \
	"$root"'(\|    waiter  kworker[^|]*\|[^|]*)*\|    waiter  rtnl-w '

# The waiter is inside, and the holder outside.
if [[ -e /proc/self/ns/pid ]]; then
	unshare -pf bash -c 'mkdir /sys/fs/cgroup/inside & perf lock snapshot -j' \
		>stalls 2>messages &
	until_has messages 'of this PID namespace'
	holds "snapshot: a holder in another PID namespace is not called dead" '
		[.[].unknown_why | test("outside")] == [true]'
	judge
else
	ktap_test_skip "this kernel has no PID namespaces"
fi
let_go
wait
rmdir /sys/fs/cgroup/inside 2>/dev/null

finish
