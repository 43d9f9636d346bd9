#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Lock terms on tracepoints and probes, with and without a kernel that has per-event filters.

. "$(dirname "$0")/lib.sh"

tracing=/sys/kernel/tracing
for_all='other perf listeners on it lose'
# The workload's "hostname" job sets the name 10 times.
rename=("$workload" 0 hostname)

# counts EVENT=N...: the samples of the workload in "all".
counts()
{
	local pair got

	for pair; do
		got=$(grep -c "^workload ${pair%=*} " all)
		((got == ${pair#*=})) || fail "$pair, but got $got" record.err || return
	done
}

main=$(perf probe -x "$workload" -D main 2>/dev/null | awk '{ print $2; exit }')
echo "p:lock_held/inside uts_proc_notify
p:lock_held/before ${sys}sethostname" >>$tracing/kprobe_events
echo "p:lock_held/main $main" >>$tracing/uprobe_events

# probes FILTER
probes()
{
	local event

	for event in lock_held:{inside,before,main} syscalls:sys_enter_sethostname; do
		events+=(-e "$event" --filter "$1")
	done
	# A child that exits must not take the filter along.
	run_events sh -c "/bin/true; ${rename[*]}"
}

probes 'lock_held(uts_sem)'
grep -q "$for_all" record.err && patched= || patched=1
check "a kprobe under the lock, and events that are not" counts lock_held:inside=10 \
	lock_held:before=0 lock_held:main=0 syscalls:sys_enter_sethostname=0
probes '!lock_held(uts_sem:W), uid == 0'
check "a kprobe, a uprobe and a system call, negated" counts lock_held:inside=0 \
	lock_held:before=10 lock_held:main=1 syscalls:sys_enter_sethostname=10

fields()
{
	local len event=syscalls:sys_enter_sethostname

	len=$(uname -n | tr -d '\n' | wc -c)
	events=(-e "$event"
		--filter "(len == $len || len == 99) && (!lock_held(uts_sem:W) && len > 0)"
		-e syscalls:sys_exit_sethostname --filter '!lock_held(uts_sem:W), ret != 0'
		-e syscalls:sys_enter_newuname --filter 'comm != "lock_held(x)"')
	run_events "${rename[@]}"
	counts $event=10 syscalls:sys_exit_sethostname=0 syscalls:sys_enter_newuname=10 &&
		! grep "newuname.*on this kernel" record.err
}
check "a filter is split, and one with no lock term is left alone" fields

two_runs()
{
	events=(-e lock_held:inside --filter '!lock_held(uts_sem:W)')
	run_events perf record -o inner.data -B -N --no-bpf-event -e lock_held:inside \
		--filter 'lock_held(uts_sem:W)' -- "${rename[@]}"
	counts lock_held:inside=0 && mv inner.data perf.data && samples >all &&
		counts lock_held:inside=10
}

# refused MESSAGE OPTION...
refused()
{
	! "${record[@]}" "${@:2}" -- true >out 2>&1 && has out "$1"
}

merged_cache()
{
	local alias

	alias=$(find /sys/kernel/slab -type l -printf '%l %f\n' | sort | uniq -w 12 -D | head -n 2)
	"${record[@]}" -e cpu-clock --filter "lock_held(&${alias##* }:rt-mutex)" -- true 2>out &&
		has out "merged with .*$(awk '{ print $2; exit }' <<<"$alias")"
}

if [[ $patched ]]; then
	check "two runs on one tracepoint see their own samples" two_runs
else
	check "a sample field is refused on this kernel" refused 'can test only locks' \
		-e lock_held:inside --filter 'lock_held(uts_sem:W) && period > 1'
	echo 'p:synthetic/look_alike uts_proc_notify' >>$tracing/kprobe_events
	check "a synthetic event is refused on this kernel" refused 'would never run' \
		-e synthetic:look_alike --filter 'lock_held(uts_sem:W)'
	echo -:synthetic/look_alike >>$tracing/kprobe_events
	check "a tracepoint twice is refused on this kernel" refused 'Record it only once' \
		-e lock_held:inside --filter 'lock_held(uts_sem:W)' -e lock_held:inside
	check "--held-locks on a tracepoint is refused on this kernel" \
		refused 'Leave --held-locks' -e lock_held:inside --held-locks
fi
! find /sys/kernel/slab -type l | grep -q . || check "a merged cache is named" merged_cache
if grep -q virt_spin_lock_key /proc/kallsyms && ! dmesg | grep -q 'PV spinlocks enabled' &&
	grep -q hypervisor /proc/cpuinfo; then
	check "lock_contended() on a spinlock that hides its waiters" refused virt_spin_lock_key \
		-e cpu-clock --filter 'lock_contended(rq_lock)'
fi
echo -:lock_held/ >>$tracing/dynamic_events

# The manual's commands. example OPTIONS FILTER COMMAND...
example()
{
	read -ra events <<<"-a -g $1"
	[[ $1 != *mm_page_alloc ]] || events+=(--filter 'gfp_flags & 0x400')
	events+=(--filter "$2")
	run_events "${@:3}"
}

# only COMMAND PATTERN [SOME]: that command has samples, all like this, and some like that.
only()
{
	grep "^$1 " all >own
	echo "$(wc -l <own) samples"
	has own "${3:-$2}" && ! grep -vE "$2|\[cut\]" own | head -n 3 | grep .
}

# Asking for more huge pages than there is memory reclaims, under the pool's mutex.
reclaim()
{
	local pool=/proc/sys/vm/nr_hugepages

	example '-e vmscan:mm_vmscan_direct_reclaim_begin' "$sleeping" \
		sh -c "read old <$pool; echo 9999999 >$pool; echo \$old >$pool"
	# With the memory gone, a fault of the shell's own may reclaim too, under its rwsem.
	only sh "hugetlb|max_huge_pages|$fault_entry" 'hugetlb|max_huge_pages'
}

# A task's own stack is allocated under no lock, and a page that it faults in under one.
allocations()
{
	example '-e kmem:mm_page_alloc' "$sleeping" "$workload" 0 map wait
	(($(grep -c '^workload .* handle_mm_fault ' all) >= 1000)) &&
		! grep -E '^workload .* (dup_task_struct|tlb_next_batch) ' all
}

major_faults()
{
	example '-e major-faults' "$sleeping" "$workload" 0.2 disk
	only workload .
}

asleep()
{
	example '-e sched:sched_switch' 'prev_state & 2 && lock_held(mmap_lock:R)' \
		"$workload" 0.2 disk
	only workload "access_remote_vm|$fault_entry" mem_rw || return
	! perf script -i perf.data -F trace 2>script.err | grep prev_state= | grep -v prev_state=D
}

in_cache()
{
	example '' 'lock_held(&shmem_inode_cache)' "$workload" 1 tmpfs hostname
	# The last close takes the inode's i_lock, in part from tail calls.
	only workload 'shmem_|inode|evict|memfd|dput __fput' shmem_file_write_iter
}

contended()
{
	example '' 'lock_contended(mmap_lock:W)' "$workload" 1 map
	! grep '^workload ' all || return
	example '' 'lock_contended(mmap_lock:W)' "$workload" 2 map-together
	only workload 'vm_mmap_pgoff|vm_munmap|mprotect'
}

contended_vma()
{
	example '' 'lock_contended(vma)' "$workload" 1 fault
	! grep '^workload ' all || return
	example '' 'lock_contended(vma)' "$workload" 2 fault-together
	only workload "$fault_entry|madvise" handle_mm_fault
}

sleeping='lock_held(mutex) || lock_held(rwsem)'
! sees_vma_locks || sleeping+=' || lock_held(vma)'
check "direct reclaim under a lock" reclaim
check "allocations that may reclaim, under a lock" allocations
check "major faults under a lock" major_faults
check "sleeping with mmap_lock" asleep
check "a lock in a shmem inode" in_cache
check "mmap_lock, while it is awaited" contended
if sees_vma_locks && [[ ! -d /sys/kernel/mm/transparent_hugepage ]]; then
	ktap_test_skip "a per-VMA lock, while it is awaited: needs THP"
elif sees_vma_locks; then
	check "a per-VMA lock, while it is awaited" contended_vma
fi
finish
