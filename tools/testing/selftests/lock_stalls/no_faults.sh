#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A BPF program that loads from a user address, such as NULL, must not get as far as the handler of
# page faults, which can sleep. The event page-faults comes just before that does. It shows the most
# on a kernel that has no preempt count.

. "$(dirname "$0")/lib.sh"

load="stress-ng -q -t 1 --temp-path $scratch --fork 1 --dentry 1 --pipe 1 --pthread 1"

# takes_no_fault COMMAND...
takes_no_fault()
{
	"${record[@]}" -a -e page-faults:k -c 1 -- "$@" >out 2>&1 ||
		fail "perf failed" out || return
	perf script -i perf.data -F ip | awk '
		FILENAME != "-" { at[$3] = "x" $1; next }
		"x" $1 >= at["_stext"] && "x" $1 < at["_etext"] { own++; next }
		{ others++ }
		END {
			printf "%d faults in the kernel itself, and %d elsewhere\n", own, others
			exit others || !own
		}' <(grep -E ' _[se]text$' /proc/kallsyms) -
}

# shellcheck disable=SC2086
{
	check "perf lock blame" takes_no_fault perf lock blame -a --futex -- \
		sh -c "$plant pipe; $load"
	check "perf lock snapshot" takes_no_fault perf lock snapshot
	check "perf lock hold" takes_no_fault perf lock hold -a -l -Y rwsem,mutex --exact -- $load
	check "perf record --held-locks" takes_no_fault \
		perf record -a -o inner.data -B -N -e cpu-clock --held-locks -- $load
}
finish
