# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The linters that scripts/check and scripts/lint share. Source it after lib.sh, in $top.

new_files()
{
	sed -n 's/^New-file: //p' patches/*/*.patch | sort -u
}

# lint_changed LINTER INPUTS FILE...
# Run LINTER on each FILE, one for each CPU, unless the same text has passed it before. The
# files in the list INPUTS are what else can change the verdict.
lint_changed()
{
	local passed=$build/check/passed salt file stamp stamps=() running=0

	mkdir -p "$passed"
	# shellcheck disable=SC2086
	salt=$1$(cat "${BASH_SOURCE[0]}" "$0" $2 | sha256sum)
	for file in "${@:3}"; do
		# The first lines of a mail change with each export, and with every earlier patch.
		stamp=$(sed -e "1i$salt ${file##*/}" -e '1,3{/^\(From\|Date:\) /d}' "$file" | sha256sum)
		stamp=$passed/${stamp%% *}
		[[ ! -e $stamp ]] || continue
		stamps+=("$stamp")
		((running++ < jobs)) || wait -n || :
		{ "$1" "$file" && : >"$stamp"; } &
	done
	# The stamps give the verdict, as wait -n loses the status of a job that has already ended.
	wait
	for stamp in "${stamps[@]}"; do
		[[ -e $stamp ]] || return
	done
}

checkpatch_pl=$main_tree/scripts/checkpatch.pl

# What checkpatch may warn of, where, and why. It must find no error anywhere.
excused='
FILE_PATH_CHANGES  .                        MAINTAINERS comes with the last patch
VOLATILE           /bpf_skel/               the load-time constants of BPF are declared so
PREFER_DEFINED_ATTRIBUTE_MACRO  asm/lock_tracker.h  two macros in a row would be an error
PREFER_DEFINED_ATTRIBUTE_MACRO  /bpf_skel/  BPF code has no __aligned()
AVOID_EXTERNS      /bpf_skel/               a kfunc is declared so
NEW_TYPEDEFS       bpf_skel/lock/task.h    it stands for sigset_t, which has no struct tag
SPDX_LICENSE_TAG   perf/tests/shell/        perf test takes line 2 for the title
SPLIT_STRING       perf/builtin-script.c    a line in the middle of an upstream string
SPLIT_STRING       lock/kernel/compat.c     one phrase that is too long for a line
SPLIT_STRING       unit/hold-table.c        the lines that it expects are that long
STATIC_CONST_CHAR_ARRAY  example-hold.c     the pointer that it goes to is not const
MACRO_ARG_UNUSED   /lock_held_test.c        one table is expanded in two ways
MACRO_ARG_UNUSED   /compat-6.12.h           6.12 has no use for what 7.3 takes
CONST_STRUCT       lock_tracker_keep.c      one is a local copy, and 6.12 registers no const table
ALLOC_WITH_SIZEOF  /lock_held_test.c        6.12 has no kzalloc_obj()
BRACES             query/term.c|run/run.c   a later patch adds to the block
RCU_TASKS_TRACE    selftests/lock_held/     it is the lock under test
'

# The sign-off is left to whoever sends the patches.
checkpatch_mail()
{
	local report

	report=$(PATH=/usr/bin:$PATH "$checkpatch_pl" --root "build/linux-$base" \
		-q --terse --show-types --showfile --no-signoff "$1" 2>&1) && [[ -z $report ]] && return
	grep -q '^total: ' <<<"$report" ||
		{ echo "checkpatch did not get through $1:" "$report"; return 1; }
	! grep -vE -e '^(total: 0 errors|$)' \
		-f <(awk 'NF { print "(" $2 ").* WARNING:" $1 ":" }' <<<"$excused") <<<"$report"
}

# checkpatch_series BASE
checkpatch_series()
{
	local base=$1

	scripts/export "$base"
	lint_changed checkpatch_mail "$checkpatch_pl" "build/series/$base"/*.patch
}
