#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Bad input gets its message and a failing status, and leaves perf.data alone.
# tools/perf/tests/unit has all the ways in which the planner refuses a lock term. Those here
# show that each kind of question reaches the running kernel.

. "$(dirname "$0")/lib.sh"
load_module

# refused MESSAGE COMMAND...
refused()
{
	echo precious >perf.data
	rm -f perf.data.old ran
	! "${@:2}" >out 2>&1 || fail "it was accepted" out || return
	[[ $(cat perf.data) == precious && ! -e perf.data.old && ! -e ran ]] ||
		fail "recording started" out || return
	has out "$1"
}

# bad FILTER MESSAGE [WRAPPER...]
bad()
{
	refused "$2" "${@:3}" perf record --lock-hooks -e cpu-clock --filter "$1" -- touch ran
}

# with_btf FILE COMMAND...: run on a kernel that seems to have this BTF.
with_btf()
{
	# shellcheck disable=SC2016
	unshare -m sh -c 'mount --bind "$0" /sys/kernel/btf/vmlinux && exec "$@"' "$@"
}

# btf_without FUNCTION: write the file "btf", in which it has another name.
btf_without()
{
	LC_ALL=C sed -z "s/^$1\$/${1%?}X/" /sys/kernel/btf/vmlinux >btf
}

caret_is_under()
{
	bad "$1" "column $((${#2} + 1)):" && has out "^  ${2//?/ }\\^\$"
}

lists_both()
{
	bad 'lock_held(namespace_sem)' 'several symbols.*Pick one by number or by address' &&
		has out 'namespace_sem#1  0xffff' && has out 'namespace_sem#2 .*\[lock_held_test\]'
}

check "unknown name" bad 'lock_held(cgroup_mutx)' \
	'^lock_held\(cgroup_mutx\): no such kernel symbol. Did you mean cgroup_mutex\?'
check "several symbols of a name" lists_both
check "an unknown slab cache" bad 'lock_held(&dentrz)' 'no such slab cache. Did you mean &dentry'
check "an unmapped address" bad 'lock_held(0xffff800000001000)' 'no kernel memory is mapped'
check "a syntax error" caret_is_under 'lock_held(mutex) | cpu == 1' 'lock_held(mutex) '
check "&& beside ||" bad 'lock_held(mutex) && uid == 0 || uid == 1' 'needs parentheses'
check "too many locks" bad "$(printf 'lock_held(a%d), ' {1..17})uid == 0" 'too many terms'
check "too many terms" bad "$(printf 'uid != %d, ' {1..64})uid == 0" 'too many terms'
check "no privilege" bad 'lock_held(mutex)' 'need root, or CAP_BPF and CAP_PERFMON' \
	setpriv --reuid 1000 --regid 1000 --clear-groups
check "an architecture whose addresses are not known" bad 'lock_held(mutex)' \
	'do not know the kernel addresses of a 64-bit perf on i686' setarch linux32
check "waiters that may hide, under kptr_restrict" bad 'lock_contended(spinlock)' \
	'virt_spin_lock_key, which cannot be read' with_sysctl kernel/kptr_restrict 2
check "no CAP_SYSLOG" bad 'lock_held(cgroup_mutex)' CAP_SYSLOG \
	with_sysctl kernel/kptr_restrict 1 setpriv --bounding-set -syslog
: >btf
check "no BTF" bad 'lock_held(mutex)' 'CONFIG_DEBUG_INFO_BTF' with_btf btf
btf_without _raw_spin_unlock_irq
check "a hidden release" bad 'lock_held(spinlock)' 'has no _raw_spin_unlock_irq\(\) to hook' \
	with_btf btf
if with_sysctl kernel/ftrace_enabled 0 grep -qx 0 /proc/sys/kernel/ftrace_enabled 2>/dev/null; then
	check "ftrace turned off" bad 'lock_held(mutex)' 'ftrace_enabled=1' \
		with_sysctl kernel/ftrace_enabled 0
else
	ktap_test_skip "ftrace cannot be turned off on this kernel"
fi
check "a filter before its event" refused 'comes before its event' \
	perf record --filter 'lock_held(mutex)' -e cpu-clock -- touch ran
check "|| across a field and a lock" refused "field 'prev_pid'.*cannot span them" \
	perf record -e sched:sched_switch --filter 'prev_pid > 1 || lock_held(mutex)' -- touch ran
check "a field that the tracepoint lacks" refused "column 21: 'prev_pd' is neither" \
	perf record -e sched:sched_switch --filter 'lock_held(mutex) && prev_pd > 1' -- touch ran
check "perf trace" refused 'lock_contended\(\) filters samples' \
	perf trace -e sched:sched_switch --filter 'lock_contended(mutex)' -- touch ran
check "perf probe" refused 'lock_held\(\) filters samples' perf probe -F --filter 'lock_held(mutex)'
check "perf stat" refused 'only in perf record and perf top' \
	perf stat -e cpu-clock --filter 'lock_held(mutex)' -- touch ran
check "uid on a tracepoint, in perf stat" refused "has no field 'uid'" \
	perf stat -e sched:sched_switch --filter 'uid == 0' -- touch ran
check "perf top -s held_lock" refused 'needs a file' perf top --stdio -s held_lock
check "perf top" refused 'Did you mean cgroup_mutex' \
	perf top --stdio --filter 'lock_held(cgroup_mutx)'
finish
