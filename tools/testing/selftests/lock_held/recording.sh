#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Lock terms on each kind of event, and together with perf record's other options.

. "$(dirname "$0")/lib.sh"

online=/sys/devices/system/cpu/cpu1/online

# count PATTERN: of the lines in "all".
count()
{
	grep -cE "$1" all
}

# both_ways EVENT FILTER JOB INSIDE: the filter keeps nearly all that JOB has below the function
# INSIDE, and nothing of reading /dev/zero or of user space, but for interrupts and faults.
both_ways()
{
	local kept dropped

	events=(-g)
	both term "$1/period=1000000" "$2"
	run_events "$workload" 0.3 "$3" zeros spin
	grep -vE " ($interrupt_entry|$fault_entry)" all >quiet
	mv quiet all
	kept=$(count "^workload term .*($4)") dropped=$(count "^workload not-term .*($4)")
	echo "inside: $kept kept, $dropped dropped"
	((kept >= 30 && kept >= 3 * dropped)) && has all ' not-term .*read_zero' &&
		has all ' not-term spin' &&
		! grep -E ' term (spin|.*read_zero)' all | head -n 3 | grep .
}

# The default event is cycles, which perf exchanges for a clock where there is no PMU.
default_event()
{
	events=(-g -F 1000 --filter 'lock_held(rcu)')
	run_events "$workload" 0.3 priority spin
	(($(count 'getpriority') >= 30)) && ! grep -E '^workload [^ ]* spin' all
}

# The task returns to user space with a semaphore down, as after freezing a file system.
in_user_space()
{
	events=()
	both term cpu-clock/period=1000000 'lock_held(semaphore)'
	run_events sh -c "echo keep >$control/run
		i=0; while [ \$i -lt 30000 ]; do i=\$((i + 1)); done"
	echo give-back >$control/run
	perf script -i perf.data -F event,ip | awk '$2 !~ /^ffff/ { n[$1]++ }
		END { print n["term:"] + 0 " kept, " n["not-term:"] + 0 " dropped in user space"
		      exit n["term:"] || n["not-term:"] < 20 }'
}

# Nothing hooks the release of a mutex, so its entry is still there.
reused_memory()
{
	events=(--lock-hooks)
	point mutex 'lock_held(mutex)'
	point other 'lock_held(rt-mutex) && lock_held(rwsem:W)'
	run_events sh -c "echo reuse >$control/run"
	has all '^sh other point_held' && ! grep '^sh mutex ' all
}

kept_samples_list_their_lock()
{
	local by_filter by_table

	"${record[@]}" --held-locks -e cpu-clock/period=1000000/ --filter 'lock_held(uts_sem:W)' \
		-- "$workload" 1 rename 2>record.err || fail "perf failed" record.err || return
	perf script -i perf.data -F held_locks >all
	by_filter=$(count .)
	by_table=$(perf lock hold -i perf.data -x, |
		awk -F, '$1 == "uts_sem" { print $3 / 1000000 }')
	echo "$by_filter samples, $by_table ms"
	((by_filter >= 20 && by_table == by_filter)) &&
		! grep -v uts_sem:rwsem:W all | head | grep .
}

# A name is answered by the owner field, and a type by the list.
sources_agree()
{
	events=(-e 'cpu-clock/period=1000000,name=held/' --filter 'lock_held(uts_sem:W)'
		-e 'cpu-clock/period=1000000,name=unlisted/'
		--filter 'lock_held(uts_sem:W) && !lock_held(rwsem:W)')
	run_events "$workload" 2 rename
	echo "$(count ' held ') samples, $(count ' unlisted ') of them not in the list"
	(($(count ' held ') >= 100 && 4 * $(count ' unlisted ') < $(count ' held ')))
}

# A workload sleeps on the disk under mmap_lock, and then for three seconds under no lock.
off_cpu()
{
	local filter slept=()

	for filter in 'lock_held(mmap_lock:R)' 'lock_held(rq_lock)' '!lock_held(mmap_lock:R)'; do
		"${record[@]}" --off-cpu -e cpu-clock --filter "$filter" -- \
			sh -c "$workload 0 disk; sleep 3" 2>record.err ||
			fail "perf failed" record.err || return
		slept+=("$(perf script -i perf.data -F event,period -G | awk '
			$2 == "offcpu-time:" && $1 > longest { longest = $1 }
			END { print (longest >= 2.9e9 ? "long" : longest ? "briefly" : "never") }
			')")
	done
	echo "${slept[*]}"
	[[ ${slept[*]} == 'briefly never long' ]]
}

refused()
{
	! "${record[@]}" "${@:2}" -- true 2>out && has out "$1"
}

switch_output()
{
	mkdir turns && cd turns || return
	"${record[@]}" --switch-output=1s -e cpu-clock \
		--filter 'lock_held(mutex) || lock_held(rwsem)' -- sleep 4 2>../record.err
	set -- perf.data.*
	cd .. && echo "$# files" && (($# >= 3))
}

# A thread that starts while perf loads its filter is recorded like any other.
late_thread()
{
	local target

	mkfifo gate
	"$workload" 0 late-thread <gate &
	target=$!
	exec 7>gate
	"${record[@]}" -v -p $target -e syscalls:sys_enter_getuid \
		--filter '!lock_held(mutex) && !lock_held(rwsem)' -- \
		sh -c "echo >&7; exec sleep 600" 2> >(while read -r line; do
			[[ $line != *'(mutex): mutex, answered'* ]] || echo >&7
		done)
	exec 7>&-
	wait $target
	samples >all
	(($(count sys_enter_getuid) == 1000)) || fail "$(count .) of 1000 samples"
}

# The ring holds 16 KB for each CPU, and 2,000 lists would take 200.
overwrite()
{
	local size

	"${record[@]}" -m 4 --held-locks -e cpu-clock/period=500000,overwrite/ -e major-faults \
		-- "$workload" 1 tmpfs 2>record.err || fail "perf failed" record.err || return
	size=$(perf report -i perf.data --header-only | awk '/# data size/ { print $5 }')
	perf script -i perf.data -F event,held_locks >all
	echo "$size bytes, $(count cpu-clock) samples"
	((size < 100000 && $(count 'cpu-clock.*shmem_inode_cache') >= 10))
}

# after_hotplug OPTION...: perf lock hold finds what runs on CPU 1 once that has been offline.
after_hotplug()
{
	perf lock hold "${source_option[@]}" -x, -L uts_sem "$@" -- sh -c "
		for i in 1 2; do
			echo 0 >$online; echo 1 >$online
			while [ \$(grep -c 'is back online' record.err) != \$i ]; do
				[ \$((n += 1)) -le 100 ] || break
				sleep 0.1
			done
		done
		taskset -c 1 $workload 0.5 hostname" >table 2>record.err
	cat table record.err
	has table '^uts_sem,rwsem:W,[0-9]{9},' && ! grep unknown record.err
}

# Its records have ids that the file's header knows.
hotplug_file()
{
	"${record[@]}" -a -z --held-locks -e '{cpu-clock/period=2000000/,page-faults}' -- sh -c "
		echo 0 >$online; echo 1 >$online
		sleep 2; taskset -c 1 $workload 0.3 spin" 2>record.err
	perf script -i perf.data -F comm,cpu,event,held_locks >all 2>out
	(($(count 'workload +\[001\] +cpu-clock.* \[none\]') >= 50)) &&
		! grep -i 'unknown id' out &&
		perf lock hold -i perf.data >table && has table ' [mu]?s '
}

# perf is stopped, so that they pile up.
uevent_flood()
{
	"${record[@]}" -e major-faults --filter 'lock_held(uts_sem:W)' -- bash -c "
		kill -STOP \$PPID
		for i in {1..1000}; do echo change >/sys/devices/system/cpu/cpu0/uevent; done
		kill -CONT \$PPID; sleep 1" 2>record.err || fail "perf failed" record.err
}

enabled_by_name()
{
	mkfifo ctl ack
	"${record[@]}" --held-locks -e 'cpu-clock/name=clock/' --control fifo:ctl,ack -- sh -c "
		tell() { echo \$* >ctl; read -r _ <ack; }
		tell disable; tell enable clock; $workload 0.1 tmpfs" 2>record.err
	perf script -i perf.data -F comm,held_locks >all
	has all 'workload .*shmem_inode_cache' && ! grep -m 3 'workload .*unknown' all
}

uid_alone()
{
	events=(-e sched:sched_process_exec --filter 'uid == 1000'
		-e syscalls:sys_enter_exit_group --filter 'error_code == 0 && uid == 0')
	run_events sh -c '/bin/true; setpriv --reuid 1000 /bin/echo >/dev/null; :'
	printf '%s\n' 'true syscalls:sys_enter_exit_group' 'echo sched:sched_process_exec' \
		'sh syscalls:sys_enter_exit_group' >want
	cut -d' ' -f1,2 all | grep -v ' first$' >got
	same want got
}

for event in cpu-clock task-clock; do
	check "rcu on $event" both_ways $event 'lock_held(rcu)' priority 'sys_getpriority'
	check "a list on $event" both_ways $event 'lock_held(rwsem:R)' mincore walk_page_range
done
check "an owner field on task-clock" both_ways task-clock 'lock_held(uts_sem:W)' hostname \
	'proc_sys_poll_notify|__wake_up'
check "rcu on the default event" default_event
check "a kept sample lists its lock, and perf lock hold has the same time" \
	kept_samples_list_their_lock
! uses_tracker || check "the owner field and the list draw the same edges" sources_agree
# Its task storage comes from kmalloc_nolock() where there is one.
if [[ $(uname -m) == x86_64 ]] && grep -q ' _\?kmalloc_nolock' /proc/kallsyms &&
	! grep -qw cx16 /proc/cpuinfo; then
	ktap_test_skip "--off-cpu needs cmpxchg16b on this kernel"
else
	check "--off-cpu follows the filter" off_cpu
fi
check "--off-cpu refuses two filters" refused 'have different ones' --off-cpu \
	-e cpu-clock --filter 'lock_held(uts_sem:W)' \
	-e page-faults --filter 'lock_held(cgroup_mutex)'
check "leader sampling is refused" refused 'Leave :S out' -e '{cpu-clock,task-clock}:S' \
	--filter 'lock_held(uts_sem:W)'
check "--switch-output rotates after a slow start" switch_output
check "a thread that starts while perf does is recorded" late_thread
check "lists are overwritten with their samples" overwrite
check "lists go on when one event is enabled by name" enabled_by_name
check "a flood of uevents does not end the run" uevent_flood
check "uid alone on a tracepoint" uid_alone
check "a task's lists go on after hotplug" after_hotplug
check "a CPU's samples go on after hotplug" after_hotplug -a
check "a group goes on after hotplug, under known ids" hotplug_file
[[ -f $module ]] || finish
load_module
check "nothing is held in user space" in_user_space
check "a lock of another kind in the memory of a mutex" reused_memory
finish
