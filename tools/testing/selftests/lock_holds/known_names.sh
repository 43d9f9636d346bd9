#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016
# The names of locks against answers that are known: those of a test module, and lockdep's classes.

. "$(dirname "$0")/lib.sh"

load_module name_test
has_btf=$(ls /sys/kernel/btf/name_test 2>/dev/null)
take="echo >/sys/kernel/debug/name_test"

# counts WHAT NAME COUNT
counts()
{
	holds "$1" "[rows(\"$2\")[].count] == [$3]" "$2"
}

hold --exact -a -- sh -c "$take"
if [[ $has_btf ]]; then
	counts "a member of a cache's struct" names_object.sem 21
	counts "a wait queue is named after its user" names_object.wait 22
	counts "the innermost struct, in an array" names_inner.mutex 23
	counts "a variable that is called as its struct is" names_global.mutex 11
	counts "a module's per-CPU variable" names_counter.lock 12
else
	ktap_test_skip "a module's structs: needs CONFIG_DEBUG_INFO_BTF_MODULES=y"
fi
counts "two members of a union prove neither" 'names_take_union()' 24
counts "a cache's size alone proves nothing" 'names_take_misnamed()' 25
if [[ -L /sys/kernel/slab/names_sharer ]]; then
	counts "nor does a merged cache" 'names_take_merged()' 26
else
	ktap_test_skip "a merged cache: needs the boot option slab_merge"
fi
counts "what only looks like a pipe goes by who takes it" 'names_take_one()' 30
counts "and by another who takes it" 'names_take_other()' 31
counts "also after a wait" 'names_take_fought()' 40
counts "a spinlock" 'names_take_spin()' 32
counts "a reader of a lock on a stack" 'names_take_read()' 33
counts "a writer" 'names_take_write()' 34
counts "a writer that can be killed" 'names_take_killable()' 28
counts "a writer of an rwlock" 'names_take_rwlock()' 29
counts "a function that returns with the lock" 'names_take_first()' 35
counts "a lock that outlasts an outer one" 'names_take_second()' 35
judge

# The kernel puts off timers whose interrupts take too long, as they do under emulation. So sample
# slowly, and for several rounds.
take="for _ in 1 2 3 4 5 6 7 8; do $take; done"
names=('names_take_one()' 'names_take_second()' ${has_btf:+names_counter.lock names_inner.mutex})
hold -l -F 499 -L "$(IFS=,; echo "${names[*]}")" -- sh -c "$take"
holds "samples find those names, and -L no others" \
	"[.[].lock.name] | unique == ([$(printf '"%s",' "${names[@]}") empty] | sort)"
holds "an instance is an address" 'rows("names_take_one()") |
	length > 0 and all(.lock | .instance == .address)'
[[ -z $has_btf ]] || holds "a per-CPU lock's is the CPU that it is of" \
	'row("names_counter.lock").lock.instance == "CPU 1"'
judge

# only_under NAME FUNCTION: a filter on that lock keeps samples of that function, and of no other.
only_under()
{
	"${record[@]}" "${source_option[@]}" -g -e cpu-clock -F 499 --filter "lock_held($1)" -- \
		sh -c "$take" 2>messages || fail "perf failed" messages || return
	perf script -F ip,sym | grep -oE '\bnames_[a-z_]+' | sort -u >found
	[[ $(<found) == "$2" ]] || fail "expected only $2 in:" found
}

[[ -z $has_btf ]] ||
	check "lock_held() takes a member" only_under names_object.sem:W names_named_sem
check "lock_held() takes a function" only_under 'names_take_other()' names_take_other

if [[ ! -f /proc/lockdep ]]; then
	ktap_test_skip "the names agree with lockdep's classes: needs CONFIG_LOCKDEP=y"
	finish
fi

hold -a -l --exact -I 1000 -- sh -c "$(load_for 2)"
cat /sys/kernel/debug/name_test >classes
check "the names agree with lockdep's classes" \
	python3 "$selftests/lock_holds/compare_classes.py" rows classes
finish
