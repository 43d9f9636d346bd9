# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What the tests of lock terms share. Given the argument "hooks", a test uses those
# even if the kernel has a lock tracker.

. "$(dirname "${BASH_SOURCE[0]}")/../kselftest/perf_helpers.sh"

modules=${SELFTEST_MODULES:-$selftests/lock_held/test_modules}
module=$modules/lock_held_test.ko
workload=$programs/lock_held/workload
control=/sys/kernel/debug/lock_held

# The write that runs a case holds its file system's percpu-rwsem, which hooks do not see.
outer='([^ ,]*:percpu-rwsem:R,?|\[none\])?'

source_option=()
[[ ${1:-} != hooks ]] || source_option=(--lock-hooks)
record+=("${source_option[@]}")

# Are per-VMA locks a type of their own here, and followed?
sees_vma_locks()
{
	uses_tracker && grep -qw vm_refcnt /sys/kernel/btf/vmlinux
}

needs_spinlocks()
{
	follows_spinlocks && return
	ktap_skip_all "this kernel inlines spinlocks, which hooks then cannot follow"
	exit "$KSFT_SKIP"
}

load_module()
{
	if [[ ! -f $module ]] || (($(nproc) < 2)); then
		ktap_skip_all "needs two CPUs, and $module built for this kernel"
		exit "$KSFT_SKIP"
	fi
	insmod "$module" || exit
	trap 'rm -rf "$scratch"; [[ ! -d $control ]] || rmmod lock_held_test' EXIT
}

# The number of kernel functions that have a hook on them.
hooked_functions()
{
	grep -c '^[a-z_]' /sys/kernel/tracing/enabled_functions
}

# perf cannot name a module's function until it has had a sample in the kernel itself.
first_sample=(-e sched:sched_process_exec/name=first/)

# point NAME FILTER: add to $events the test module's tracepoint under FILTER, as NAME.
point()
{
	events+=(-e "lock_held_test:point/name=$1/" --filter "$2")
}

# watch_points NAME FILTER: the same for a breakpoint, which each of the module's points hits.
# arm64 has one on a kernel address only for a whole CPU, and hits it again if an interrupt comes
# before it has stepped over the access.
watch_points()
{
	local address

	address=$(awk '$3 == "nr_points" { print $1 }' /proc/kallsyms)
	[[ $(uname -m) != aarch64 ]] || events+=(-a)
	events+=(-e "mem:0x$address/8:w/name=$1,period=1/k" --filter "$2")
}

# run_events COMMAND...: record it with $events, and write its samples to "all".
run_events()
{
	[[ ! -d $control ]] || events+=("${first_sample[@]}")
	if "${record[@]}" -m 2048 "${events[@]}" -- "$@" 2>record.err; then
		samples | awk '$2 !~ /^nmi/ || !seen[$0]++' >all
	else
		sed 's/^/# /' record.err
		: >all
	fi
	events=()
}

# same FILE FILE: they have the same lines, and some.
same()
{
	[[ -s $1 ]] || fail "nothing was expected" || return
	diff <(sort "$1") <(sort "$2") >diff.out || fail "expected <, got >:" <(head -n 12 diff.out)
}

# both NAME EVENT FILTER: add to $events the event under FILTER, as NAME, and
# under its negation, as not-NAME. EVENT ends in its open list of terms.
both()
{
	events+=(-e "$2,name=$1/" --filter "$3" -e "$2,name=not-$1/" --filter "!($3)")
}

# Print a line per sample in perf.data: command, event, and the functions of its chain.
# It ends in [cut] if the unwinder stopped short of the kernel's entry, as it can in a
# hook's trampoline or a retpoline. arm64's frame pointers skip the caller of a function that
# is interrupted while it has no frame. So there a chain is also cut if such a function seems to
# be called from where the tests' lock takers are.
samples()
{
	perf script -i perf.data -F comm,event,ip,sym --no-demangle --no-inline 2>script.err |
		awk -v outermost="^($outermost)" -v machine="$(uname -m)" '
		function flush() {
			if (machine == "aarch64" && line ~ "(^[^ ]* [^ ]*| el1h_64_irq) [^ ]* " \
			    "(process_one_work|kernfs_iop_(mk|rm)dir|vfs_read)( |$)")
				cut = 1
			if (line && line !~ /^[^ ]* first /)
				print line (cut ? " [cut]" : "")
			cut = 0
		}
		/^\t/ && $1 ~ /^ffff/ { cut = $2 !~ outermost }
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
# A few chains are cut, and tell nothing. Nor does that of a work function that ends
# in a tail call to unlock, as its own frame is gone by then. The function that is
# left can be mutex_unlock(), its slow path, or one that the compiler merged it with.
by_chain()
{
	awk -v event="$1" -v holders=" ($2)[. ]" -v inside=" ($3)[. ]" '
		{ $0 = $0 " " }
		$2 == event { kept++; kept_inside += $0 ~ inside }
		$2 == event && $0 !~ holders {
			if (/\[cut\]|mutex_(slow)?unlock[^ ]* process_one_work /)
				cut++
			else if (!stray++)
				print
		}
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
