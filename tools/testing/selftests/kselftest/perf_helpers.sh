# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What the shell tests of perf share. They run as root, with the perf to test on PATH,
# in a scratch directory.

selftests=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=/dev/null
. "$selftests/kselftest/ktap_helpers.sh"

# For builds outside the tree.
programs=${SELFTEST_PROGRAMS:-$selftests}
# Without build ids and BPF side band, perf starts in half the time.
record=(perf record -o perf.data -B -N --no-bpf-event)

# What the kernel calls a system call, and the entries for one, an interrupt and a page fault.
if [[ $(uname -m) == aarch64 ]]; then
	sys=__arm64_sys_ syscall_entry=el0t_64_sync
	interrupt_entry='el[01][ht]_64_irq' fault_entry='el[01]_(abort|da|ia)|do_mem_abort'
	outermost='el0t_64_|ret_from_fork|__(primary|secondary)_switched'
else
	sys=__x64_sys_ syscall_entry=entry_SYSCALL_64
	interrupt_entry='asm_(sysvec|common_interrupt)' fault_entry='(asm_)?exc_page_fault'
	outermost='entry_|asm_|ret_from_fork|common_startup'
fi

ktap_print_header
if ((EUID)); then
	ktap_skip_all "needs root"
	exit "$KSFT_SKIP"
fi
scratch=$(mktemp -d)
cd "$scratch" || exit
trap 'rm -rf "$scratch"' EXIT

# check NAME COMMAND...: one test. Its output is shown as comments.
check()
{
	local status=0

	"${@:2}" >"$scratch/check.out" 2>&1 || status=$?
	sed 's/^/# /' "$scratch/check.out"
	if ((status)); then
		ktap_test_fail "$1"
	else
		ktap_test_pass "$1"
	fi
}

finish()
{
	ktap_set_plan $((KTAP_TESTNO - 1))
	ktap_finished
}

# fail MESSAGE [FILE...]
fail()
{
	echo "$1"
	(($# == 1)) || cat "${@:2}"
	return 1
}

# has FILE PATTERN
has()
{
	grep -qE -- "$2" "$1" || fail "expected /$2/ in:" "$1"
}

# with_sysctl NAME VALUE COMMAND...
with_sysctl()
{
	local old status=0

	old=$(cat "/proc/sys/$1")
	echo "$2" >"/proc/sys/$1"
	"${@:3}" || status=$?
	echo "$old" >"/proc/sys/$1"
	return $status
}

has_symbol()
{
	grep -q " $1\$" /proc/kallsyms
}

# A test that is to use hooks in any case has --lock-hooks in $source_option.
# shellcheck disable=SC2154
uses_tracker()
{
	[[ ${#source_option[@]} == 0 && -d /sys/bus/event_source/devices/lock_tracker ]]
}

# Hooks cannot follow the spinlocks of a kernel that inlines their functions.
follows_spinlocks()
{
	uses_tracker || has_symbol _raw_spin_unlock
}

# with_spinlocks TEST NAME ARGUMENT...: a test that needs perf to follow them.
with_spinlocks()
{
	if follows_spinlocks; then
		"$@"
	else
		ktap_test_skip "$2: this kernel inlines spinlocks"
	fi
}

is_rt()
{
	[[ $(uname -v) == *PREEMPT_RT* ]]
}
