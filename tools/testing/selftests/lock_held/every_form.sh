#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every form of lock term, on any kernel and with no module. The sample points are kprobes
# and tracepoints at which the kernel's source says what is held.

. "$(dirname "$0")/lib.sh"

tracing=/sys/kernel/tracing
group=/sys/fs/cgroup/lock_held_forms

# address_of SYMBOL
address_of()
{
	awk -v name="$1" '$3 == name { print $1; exit }' /proc/kallsyms
}

# The terms that this kernel cannot answer.
beyond='^$'
follows_spinlocks || beyond+='|tasklist_lock|spinlock|rwlock|siglock|&dentry'
has_symbol __rcu_read_lock || beyond+='|^rcu$'

# at POINT JOB TRUE-TERMS FALSE-TERMS: add to this run the test that in JOB, at that function
# or tracepoint, the first terms are all true and the second all false. A bare term is the
# argument of lock_held(). The filter keeps the samples that say so, and perf stat's count
# of the point says how many that should be.
at()
{
	local event=$1 filter='' term not

	for term in $3; do
		[[ $term =~ $beyond ]] || continue
		ktap_test_skip "$term: this kernel inlines it"
		return
	done
	if [[ $event != *:* ]]; then
		event=lock_held:$1
		grep -qs "lock_held/$1 " $tracing/kprobe_events ||
			echo "p:lock_held/$1 $1" >>$tracing/kprobe_events
	fi
	for term in $3 ! $4; do
		[[ $term != ! ]] || { not=!; continue; }
		[[ ! $term =~ $beyond ]] || continue
		[[ $term == *'('* ]] || term="lock_held($term)"
		filter+="${filter:+ && }${not:-}$term"
	done
	points+=("$event $2 $filter")
	events+=(-e "$event" --filter "comm == \"$2\" && $filter")
}

# Each job runs in a task of its own name, and stays clear of any other job's point. Its addresses
# are not random, as the dynamic loader's number of munmap() calls hangs on their alignment.
cat >run <<END
as() { cp "\$2" "\$1"; setarch -R "./\$1" "\${@:3}"; }
for job; do
	case \$job in
	freeze) as freeze /bin/sh -c 'echo \$\$ >$group/cgroup.procs' ;;
	signal) as signal /bin/sh -c 'trap : USR1; kill -USR1 \$\$' ;;
	unlink) touch file; as unlink /bin/rm file ;;
	*) as "\$job" $workload 0 "\$job" ;;
	esac
done
END

# agrees EVENT JOB: at least one sample was kept, and as many as the point was hit.
agrees()
{
	local kept hits

	kept=$(grep -c "^$2 $1 " all)
	hits=$(awk -F, -v event="$1" '$3 == event { print $1 }' hits)
	echo "$kept of $hits"
	((kept && kept == hits)) ||
		fail "perf said:" <(grep -v 'tracepoint and\|While perf' record.err)
}

# Run the jobs of the points, once to count those and once under the filters.
judge()
{
	local event job filter point names=() counters=()

	for point in "${points[@]}"; do
		read -r event job _ <<<"$point"
		[[ " ${names[*]} " == *" $job "* ]] || names+=("$job")
		counters+=(-e "$event" --filter "comm == \"$job\"")
	done
	perf stat -x, -o hits "${counters[@]}" -- bash run "${names[@]}"
	run_events bash run "${names[@]}"
	for point in "${points[@]}"; do
		read -r event job filter <<<"$point"
		check "$filter, at $event" agrees "$event" "$job"
	done
	points=()
}

mkdir $group || exit
uts=$(address_of uts_sem)

# Locks by name and address, and the ways to spell them.
at uts_proc_notify hostname "uts_sem:W &uts_sem uts_sem#1 uts_sem+0 $uts:rw_semaphore
	lock_held_write(uts_sem:rwsem) lock_held_exclusive(0x$uts:rwsem)" \
	"lock_held_read(uts_sem) lock_contended(uts_sem) cgroup_mutex tasklist_lock"
at kernfs_create_dir_ns cgroup cgroup_mutex "uts_sem:W &uts_sem tasklist_lock"
at wait_consider_task wait "tasklist_lock lock_held_shared(tasklist_lock)" \
	"tasklist_lock:W cgroup_mutex uts_sem#1 uts_sem+0 $uts:rw_semaphore"
at uart_console_device consoles console_sem:semaphore \
	"lock_held_write(uts_sem:rwsem) lock_held_exclusive(0x$uts:rwsem) tasklist_lock:R"
at "${sys}sethostname" hostname '' "uts_sem:W console_sem:semaphore"
judge

# Types, classes and slab caches.
at uts_proc_notify hostname "rwsem:W any sleeping" \
	"mutex rt-mutex rwlock semaphore percpu-rwsem:W spinlock rwsem:R mmap_lock
	&shmem_inode_cache"
at kernfs_create_dir_ns cgroup mutex "rwlock spinlock siglock"
at wait_consider_task wait "rwlock any" "mutex rwsem:W rwsem:R &dentry"
at uart_console_device consoles semaphore "rwsem:W rt-mutex"
at cgroup:cgroup_attach_task freeze "percpu-rwsem:W mutex" semaphore
at generic_perform_write tmpfs "&shmem_inode_cache rwsem:W" "&dentry mmap_lock"
at "${sys}mincore" mincore '' "any sleeping mmap_lock"
at get_user_pages_remote own-memory "mmap_lock rwsem:R" "rwsem:W &shmem_inode_cache"
at signal:signal_generate signal "siglock spinlock" "&dentry rwlock"
at dentry_unlink_inode unlink "&dentry spinlock" siglock
judge

# RCU. A tracepoint of a system call has read sections of its own on later kernels.
at cgroup:cgroup_mkdir cgroup cgroup_mutex "rcu-trace srcu rcu:W srcu:W"
at "${sys}getpriority" priority '' "rcu rcu-trace srcu"
at signal:signal_generate signal rcu "rcu-trace srcu"
at perf_swevent_init open-event "srcu pmus_srcu:srcu" rcu-trace
at bpf_sys_close bpf rcu-trace "srcu pmus_srcu:srcu"
at syscalls:sys_enter_getuid getuid '' "rcu rcu-trace srcu cgroup_mutex"
at raw_syscalls:sys_exit getuid '' "rcu rcu-trace"
judge

echo -:lock_held/ >>$tracing/dynamic_events
rmdir $group

# some EVENT PATTERN: that event has samples in "all" like this.
some()
{
	grep -E "^[^ ]* $1 " all >own
	has own "$2" || fail "perf said:" record.err
}

# The runqueue lock is a raw spinlock everywhere, and a zone's is not on PREEMPT_RT.
spinning_classes()
{
	events=(-e sched:sched_switch
		--filter 'lock_held(rq_lock) && lock_held(raw_spinlock_t) && !lock_held(zone_lock)'
		-e kmem:mm_page_alloc_zone_locked
		--filter 'lock_held(zone_lock) && lock_held(spinlock_t) && !lock_held(rq_lock)')
	# The buffer for such a read is too large for the per-CPU lists of free pages.
	run_events sh -c 'sleep 0.1; dd status=none bs=256K </proc/sys/kernel/ostype >/dev/null'
	some sched:sched_switch . && some kmem:mm_page_alloc_zone_locked .
}

# waits TERM JOB FUNCTION: tasks sleep under TERM, and only in that function.
waits()
{
	events=(-a -g -e sched:sched_switch --filter "prev_state & 2 && lock_held($1)")
	run_events "$workload" 0.01 "$2" nap
	some sched:sched_switch "$3" && ! grep -vE "$3|\[cut\]" all | head -n 3 | grep .
}

# A convoy forms on console_sem as soon as one holder is preempted.
contended_semaphore()
{
	local filter='lock_contended(semaphore)'

	events=(-e 'cpu-clock/period=1000000,name=clock/' --filter "$filter" -g)
	run_events "$workload" 0.5 screen
	has record.err 'no sample found it held.* and awaited' || return
	events=(-e 'cpu-clock/period=1000000,name=clock/' --filter "$filter" -g)
	run_events sh -c "for i in 1 2 3 4; do $workload 0.5 screen & done; wait"
	some clock vcs_read && ! grep -vE 'vcs_|\[cut\]' own | head -n 3 | grep .
}

# The README's two commands.
main_job()
{
	events=(-a -g --filter 'lock_held(cgroup_mutex)')
	run_events "$workload" 1 cgroup
	has all css_populate_dir && ! grep -vE "$cgroup_holders|\[cut\]|mutex_(slow)?unlock" all
}

table()
{
	perf lock hold "${source_option[@]}" -x, -- "$workload" 0.4 cgroup tmpfs hostname \
		>table 2>record.err || fail "perf failed" record.err || return
	has table '^cgroup_mutex,mutex,[0-9]{8,9},' &&
		has table '^&shmem_inode_cache\+0x[0-9a-f]+,rwsem:W,[0-9]{9},' &&
		has table '^uts_sem,rwsem:W,[0-9]{9},'
}

# Four tasks of a user's and four of root's share a CPU, and preempt each other in the filter.
# unjudged FILTER PATTERN: only the tasks that match may have samples.
unjudged()
{
	cp "$workload" root && cp "$workload" user && chmod 755 . || return
	events=(-a -e syscalls:sys_enter_getuid --filter "$1")
	run_events taskset -c 0 sh -c "for i in 1 2 3 4; do
		./root 0.15 getuid &
		setpriv --reuid 1000 ./user 0.02 getuid &
	done; wait"
	cut -d' ' -f1 all | sort | uniq -c
	cat record.err
	has record.err 'Captured and wrote' && ! grep -qvE "^($2) " all &&
		{ [[ $2 == nobody ]] || has all '^user '; }
}

refused()
{
	! "${record[@]}" -e cpu-clock --filter "$1" -- true 2>out && has out "$2"
}

# Linux 6.12 has few callers, and a compiler may leave no such function.
rcu_trace_writer()
{
	"${record[@]}" -e cpu-clock --filter 'lock_held(rcu-trace:W)' -- true 2>out ||
		{ has out 'inlined or merged' && ! grep PREEMPT out; }
}

# This cannot be undone, so it comes last.
locked_down()
{
	echo confidentiality >$lockdown &&
		refused 'lock_held(mutex)' lockdown=confidentiality && ! grep libbpf out
}

with_spinlocks check "rq_lock and zone_lock" spinning_classes
if ! follows_spinlocks; then
	check "an inlined spinlock is refused" refused 'lock_held(css_set_lock)' \
		'cannot track a spinlock, as this kernel has no'
	check "an inlined rwlock is refused" refused 'lock_held(tasklist_lock)' \
		'cannot track a rwlock'
fi
has_symbol __rcu_read_lock ||
	check "RCU readers that are not counted are refused" refused 'lock_held(rcu)' \
		'keeps no count'
check "rcu:W" waits rcu:W wait-rcu synchronize_rcu
check "srcu:W" waits srcu:W wait-srcu 'synchronize_srcu'
check "rcu-trace:W works, or says why not" rcu_trace_writer
if [[ -e /dev/vcs ]]; then
	check "lock_contended(semaphore)" contended_semaphore
else
	ktap_test_skip "lock_contended(semaphore): needs CONFIG_VT"
fi
check "the README's filter" main_job
check "perf lock hold" table
check "a system call is never kept for a lock" unjudged 'lock_held(cgroup_mutex)' nobody
check "a sample that no filter has judged is not kept" unjudged 'uid == 1000' user
check "a function is no lock" refused 'lock_held(cgroup_mkdir)' 'cgroup_mkdir is a function'
check "a per-CPU variable is not one lock" refused 'lock_held(runqueues)' 'per-CPU variable'
lockdown=/sys/kernel/security/lockdown
if [[ ${MAY_LOCK_DOWN:-} ]] && mount -t securityfs none ${lockdown%/*} && [[ -f $lockdown ]]; then
	check "lockdown is named as the cause" locked_down
else
	ktap_test_skip "lockdown is named as the cause: needs the lockdown LSM, and MAY_LOCK_DOWN=1"
fi
finish
