#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016
# perf lock hold on the kernel's own locks. No module is needed.

. "$(dirname "$0")/lib.sh"

# Three locks for about 1, 3 and 6 tenths of the time, in short turns.
jobs=()
for _ in {1..6}; do
	jobs+=(hostname tmpfs{,,} mincore{,,,,,})
done

# Spinlocks are left out, as on PREEMPT_RT their hooks would take most of the first job's time.
# Where there is lockdep, that has the most samples.
shares()
{
	local busiest='mincore|filemap_get|xas_'

	[[ ! -f /proc/lockdep ]] || busiest+='|lock_acquire'
	SHOW_TIMES=1 perf lock hold "${source_option[@]}" -Y rwsem -F 300 --output table -x, -- \
		"$workload" 0.1 "${jobs[@]}" >took 2>messages ||
		fail "perf failed" messages || return
	head -n 5 table
	has table '^lock,type,held_ns,awaited_percent,switched_out,function1,percent1,' &&
		awk -F, -v busiest="$busiest" '
		$1 == "took" { known[$2] += $3; all_known += $3; next }
		FNR == 1 { fields = NF }
		NF != fields { short = 1 }
		{ job = "" }
		$1 == "uts_sem" { job = "hostname" }
		$1 ~ /^&shmem_inode_cache\+0x/ && $2 == "rwsem:W" { job = "tmpfs" }
		$1 == "mmap_lock" && $2 == "rwsem:R" { job = "mincore"; top = $6 $8 $10 }
		job { found[job] += $3; all_found += $3 }
		END {
			for (job in known) {
				want = 100 * known[job] / all_known
				got = 100 * found[job] / all_found
				printf "%s: %.1f%% for %.1f%%\n", job, got, want
				right += (got - want) ^ 2 <= 25
			}
			exit right != 3 || short || top !~ busiest
		}' took table
}

check "three locks' shares and names" shares

# rtnl_mutex is held from before perf, and the pipe's mutex until after it.
keep_planted "$plant" rtnl
start_hold -a -j --exact
began=$(date +%s%N)
for _ in {1..300}; do
	echo "$HOSTNAME" >/proc/sys/kernel/hostname
done
"$plant" irqs >>tids
keep_planted "$plant" pipe
sleep 0.5
lasted=$(($(date +%s%N) - began))
stop_hold TERM
tid=$(awk '$1 == "rtnl-h" { print $2 }' tids)
holds "a hold that began before perf" 'row("rtnl_mutex") | .count == 1 and .ongoing == 1 and
	.held_ns >= '$lasted' and .on_cpu_ns < (10 | ms) and .awaited_ns == .held_ns and
	(.longest[0] | .tid == '"$tid"' and .start_ns == null and
	 has_frame("handle_userfault"))' rtnl_mutex
holds "a hold that is open at the end" 'any(.[].longest[]; .comm == "pipe-h" and .ongoing and
	.held_ns > (500 | ms) and .start_ns > 0 and has_frame("pipe_write"))'
holds "a count" 'row("uts_sem"; "W").count == 300' uts_sem
# Each of two writers wakes 3,000 pollers at least once. How often depends on the machine's speed.
irqs_off="a lock that is held with interrupts off"
if uses_tracker && ! is_rt && grep -q ' T do_raw_spin_lock$' /proc/kallsyms; then
	ktap_test_skip "$irqs_off: with CONFIG_DEBUG_SPINLOCK=y the tracker has no function for it"
else
	with_spinlocks holds "$irqs_off" '
		any(rows("eventfd_write()")[]; .lock.type == "spinlock" and .count >= 2 and
		.p50_ns > 30000 and
		(.longest[0] | .stack[0] == "eventfd_write" and (.comm | startswith("irqs-h"))))'
fi
holds "no lock is called after a lock function" \
	'all(.[].lock.name; test("^_raw_(spin|read|write)_") | not)' _raw_
judge
check "the warning about percpu-rwsems comes once at most, and quotes no filter" \
	test "$(grep -c percpu-rwsem messages)" -le 1 -a \
	"$(grep -c 'lock_held\|--held' messages)" == 0

start_hold -a -j -L rtnl_mutex
sleep 0.5
stop_hold TERM
holds "the same by samples, for a lock that is named" 'length == 1 and (row("rtnl_mutex") |
	.held_ns >= (500 | ms) and .held_ns == .off_cpu_ns and .switched == 0 and
	.held_ns - (.end_ns - .start_ns) < (200 | ms) and
	.slept_in[0].stack[0] == "handle_userfault")'
judge
check "a mutex is not warned of" test "$(grep -vc '^Measuring has begun' messages)" == 0
let_go

# The file has the samples of a switch with a lock, and of one with none.
switches()
{
	"${record[@]}" "${source_option[@]}" --held-locks -e context-switches -c 1 -- \
		"$plant" file >/dev/null 2>messages || fail "perf failed" messages || return
	perf report -i perf.data --stdio -s held_lock >out 2>&1
	has out '% +inode.i_rwsem' && has out '% +\[none\]' && ! grep rq_lock out
}

hooks_go()
{
	local end=$((SECONDS + 300))

	while grep -q '^[a-z_]*lock' /sys/kernel/tracing/enabled_functions ||
		pgrep -xr R,D,S,I perf-unhook; do
		((SECONDS < end)) || return
		sleep 0.5
	done >/dev/null
}

check "the runqueue lock does not hide the lock of a context switch" switches
check "no hook and no process is left" hooks_go

finish
