# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What the shell tests of perf share. They run as root, with the perf to test on PATH.

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=/dev/null
. "$here/../kselftest/ktap_helpers.sh"

# These two are for builds outside the tree.
module=${SELFTEST_MODULES:-$here/test_modules}/lock_held_test.ko
workload=${SELFTEST_PROGRAMS:-$here/..}/lock_held/workload
control=/sys/kernel/debug/lock_held
# Without build ids and BPF side band, perf starts in half the time.
record=(perf record -o perf.data -B -N --no-bpf-event)

ktap_print_header
if ((EUID)); then
	ktap_skip_all "needs root"
	exit "$KSFT_SKIP"
fi
scratch=$(mktemp -d)
cd "$scratch" || exit
trap 'rm -rf "$scratch"; [[ ! -d $control ]] || rmmod lock_held_test' EXIT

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

load_module()
{
	if [[ ! -f $module ]] || (($(nproc) < 2)); then
		ktap_skip_all "needs two CPUs, and $module built for this kernel"
		exit "$KSFT_SKIP"
	fi
	insmod "$module" || exit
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

is_rt()
{
	[[ $(uname -v) == *PREEMPT_RT* ]]
}

# The number of kernel functions that have a hook on them.
hooked_functions()
{
	grep -c '^[a-z_]' /sys/kernel/tracing/enabled_functions
}

# both NAME EVENT FILTER: add to $events the event under FILTER, as NAME, and
# under its negation, as not-NAME. EVENT ends in its open list of terms.
both()
{
	events+=(-e "$2,name=$1/" --filter "$3" -e "$2,name=not-$1/" --filter "!($3)")
}

# Print a line per sample in perf.data: command, event, and the functions of its chain.
# It ends in [cut] if the unwinder stopped short of the kernel's entry, as it can in a
# hook's trampoline or a retpoline.
samples()
{
	perf script -i perf.data -F comm,event,ip,sym --no-demangle --no-inline 2>script.err | awk '
		function flush() {
			if (line)
				print line (cut ? " [cut]" : "")
			cut = 0
		}
		/^\t/ && $1 ~ /^ffff/ { cut = $2 !~ /^(entry_|asm_|ret_from_fork|common_startup)/ }
		/^\t/ { line = line " " $2; next }
		NF {
			flush()
			sub(/:$/, "", $2)
			line = $1 " " $2 (NF > 3 ? " " $4 : "")
		}
		END { flush() }'
}

# by_chain EVENT HOLDERS INSIDE: judge the file "all" by what the kernel's source
# says. The lock is taken only below HOLDERS, and is always held below INSIDE.
# A few chains are cut, and tell nothing.
by_chain()
{
	awk -v event="$1" -v holders=" ($2)[. ]" -v inside=" ($3)[. ]" '
		{ $0 = $0 " " }
		$2 == event { kept++; kept_inside += $0 ~ inside }
		$2 == event && $0 !~ holders && /\[cut\]/ { cut++; next }
		$2 == event && $0 !~ holders { if (!stray++) print }
		$2 == "not-" event { dropped++; dropped_inside += $0 ~ inside }
		END {
			printf "kept %d (%d stray, %d cut, %d inside), dropped %d (%d inside)\n",
				kept, stray, cut, kept_inside, dropped, dropped_inside
			exit stray || cut > kept / 5 || !dropped || kept_inside < 10 ||
				kept_inside < 0.95 * (kept_inside + dropped_inside)
		}' all
}

cgroup_holders='cgroup_mkdir|cgroup_rmdir|css_(release|killed|free)_r?work_fn|cgroup_bpf_release'
cgroup_inside='css_populate_dir|cgroup_destroy_locked'
