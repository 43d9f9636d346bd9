#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What is attached while perf runs, that the machine survives it, and that it all goes.

. "$(dirname "$0")/lib.sh" hooks

# hooks_under OPTION...: write the hooked functions to "hooks", with their counts.
hooks_under()
{
	"${record[@]}" "$@" -- grep '^[a-z_]' /sys/kernel/tracing/enabled_functions \
		>hooks 2>record.err
	has record.err 'Captured and wrote'
}

owner_needs_no_hook()
{
	hooks_under -e cpu-clock --filter \
		'lock_held(cgroup_mutex) || lock_held(uts_sem:W) || lock_held(namespace_sem:W)' &&
		! grep . hooks
}

only_the_needed_hooks_once()
{
	hooks_under -v -e cpu-clock --filter 'lock_held(uts_sem)' \
		-e page-faults --filter 'lock_held(rwsem:R)' &&
		has hooks '^up_read ' && has hooks '^down_read_trylock ' &&
		! grep -vE '^(down_read|up_read|downgrade_write|bpf_trampoline_update)' hooks &&
		has record.err 'hooked up_read(, by kprobe)?$' &&
		! grep 'lock_held: hooked' record.err | sort | uniq -d | grep .
}

# Nothing under bpf_probe_read_kernel() or the scheduler's locks may hang.
survives_spinlock_hooks()
{
	"${record[@]}" -a -e cpu-clock/period=2000000/ --filter 'lock_held(spinlock)' -- \
		perf bench sched messaging -g 1 -l 10 >bench.out 2>record.err ||
		fail "perf failed" record.err || return
	cat record.err
	has bench.out 'Total time' && samples >all && has all '^sched-messaging '
}

# second_tracer FILTER: run perf with it while another has hooks on semaphores.
second_tracer()
{
	"${record[@]}" -e cpu-clock --filter 'lock_held(semaphore)' -- \
		"${record[@]}" -o second.data -e cpu-clock --filter "$1" -- true 2>record.err
}

changes_are_told_of()
{
	second_tracer 'lock_held(semaphore)' && has record.err 'another tracer changed' &&
		second_tracer 'lock_held(mutex)' && ! grep 'another tracer' record.err
}

bpf_symbols()
{
	grep -c 'bpf_prog_.*_\(l[hk][it]\?_\|perf_sample\)' /proc/kallsyms
}

sigkill_leaves_nothing()
{
	local perf tries

	"${record[@]}" -a -e cpu-clock --filter 'lock_held(mutex) || lock_held(rwsem)' -- \
		sh -c 'echo $$ >started; exec sleep 300' 2>record.err &
	perf=$!
	until [[ -s started ]]; do
		kill -0 $perf || fail "perf failed" record.err || return
		sleep 0.5
	done
	(($(hooked_functions) && $(bpf_symbols))) || fail "nothing was attached" || return
	kill -9 $perf "$(cat started)"
	wait $perf 2>/dev/null
	for ((tries = 0; tries < 60; tries++)); do
		(($(hooked_functions) || $(bpf_symbols))) || return 0
		sleep 1
	done
	fail "still attached:" /sys/kernel/tracing/enabled_functions
}

check "a named lock with an owner needs no hook" owner_needs_no_hook
check "only the needed hooks are attached, once" only_the_needed_hooks_once
check "another tracer is told of if it is on the same functions" changes_are_told_of
with_spinlocks check "lock_held(spinlock) survives sched messaging" survives_spinlock_hooks
check "kill -9 leaves nothing attached" sigkill_leaves_nothing
finish
