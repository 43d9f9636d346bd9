#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf's side of folio sizes, on a program whose faults are known.

. "$(dirname "$0")/../kselftest/perf_helpers.sh"

mixed=$programs/perf_data_folio/mixed
faults=(-e minor-faults:u -c 1 --data-folio-size)
# The folios of 64K get the contiguous bit on arm64, and so count as huge.
if [[ $(uname -m) == aarch64 ]]; then
	middle='3 64K 64K anon' shares='50.0% +0.0%' counts='4;0' with_bit=3
else
	middle='3 4K 64K anon' shares='12.5% +37.5%' counts='1;3' with_bit=0
fi
all="1 2M 2M anon,4 4K 4K anon,$middle"

refused()
{
	echo kept >perf.data
	! "${record[@]}" "${faults[@]}" -- true 2>record.err &&
		has record.err CONFIG_PERF_DATA_FOLIO && has record.err --data-page-size &&
		has perf.data '^kept$' && "${record[@]}" -e minor-faults --data-page-size -- true
}

if ! zgrep -qx CONFIG_PERF_DATA_FOLIO=y /proc/config.gz 2>/dev/null; then
	check "a kernel without the field is named as the cause" refused
finish
fi

# run OPTION...: record the program, and set $range to its mapping.
run()
{
	"${record[@]}" "${faults[@]}" "$@" -- "$mixed" 2>record.err ||
		fail "perf failed" record.err || return
	range=$(sed -n 's/^mapping //p' record.err)
}

# script_shows WANT [FILE]: the samples in the mapping, counted by sizes and type.
script_shows()
{
	local got

	got=$(perf script -i "${2:-perf.data}" \
		-F addr,data_page_size,data_folio_size,data_folio_type |
		awk -v from="x${range%-*}" -v to="x${range#*-}" \
			'"x" $1 >= from && "x" $1 < to { print $2, $3, $4 }' |
		sort | uniq -c | sed 's/^ *//' | paste -sd,)
	[[ $got == "$1" ]] || fail "expected '$1', got '$got'"
}

added_fields()
{
	perf script -i perf.data -F +data_folio_size,+data_folio_type >out &&
		has out '^ *mixed .* minor-faults:u: .* 64K anon$'
}

# sorted COMMAND...: only the mapping has folios of 64K or anonymous ones of 2M.
sorted()
{
	"$@" -i perf.data --stdio >out && has out '% +3 +(6?4K +)?64K +anon *$' &&
		has out '% +1 +(2M +)?2M +anon *$'
}

summary()
{
	perf report -i "$1" --page-sizes >out &&
		has out "^ +8 +$shares +50.0% +0.0% +[0-9]+ +mixed +$range //anon$" || return
	if ((with_bit)); then
		has out "^# +8 +37.5% +[0-9]+ +mixed +$range //anon$"
	else
		! grep 'contiguous bit' out
	fi
}

# allocated KB: how many folios of that size the kernel has allocated in anonymous faults.
allocated()
{
	cat "/sys/kernel/mm/transparent_hugepage/hugepages-$1kB/stats/anon_fault_alloc"
}

# Only the program's mapping asks for large folios, so the kernel's counters are its own.
gains()
{
	local huge middle

	huge=$(allocated 2048) middle=$(allocated 64)
	run && perf report -i perf.data --page-sizes >out || return
	huge=$(($(allocated 2048) - huge)) middle=$(($(allocated 64) - middle))
	((huge == 1 && middle == 3)) || fail "the kernel counts $huge and $middle" || return
	has out "^# +$huge +2048K +4K +511 +2M folios, anon" &&
		has out "^# +$middle +192K +12K +45 +64K folios, anon" &&
		has out "^# +8 +2256K +32K +556 +pid +[0-9]+ +mixed +$range //anon$" &&
		has out '^# +[0-9]+ +- +- +- +4K folios, of other types$' &&
		! grep -E 'estimates|came back' out
}

# csv_row OPTION...: the program's mapping, without its pid and range.
csv_row()
{
	perf report -i perf.data --page-sizes -t ';' "$@" | grep -F ";0x${range%-*};" |
		cut -d';' -f2-6,8,11-
}

csv()
{
	local got sizes='4096=4 65536=3 2097152=1'

	got=$(csv_row)
	[[ $got == "8;$counts;4;0;mixed;//anon;8;2310144;32768;556;0;$sizes;$with_bit" ]] ||
		fail "got '$got'"
}

percent_limit()
{
	perf report -i perf.data --page-sizes >all &&
		perf report -i perf.data --page-sizes --percent-limit 7.5 >out &&
		diff <(grep -v '^#' out) \
			<(awk 'NR == FNR { n += $1; next } !/^#/ && $1 >= n * 0.075' all all) &&
		has out '^# [0-9]+ more, each with less than 7.5%' && has out '^ ' &&
		diff <(grep total all) <(grep total out)
}

# The program runs twice. The first run's faults in its mapping end with those of base pages.
chosen_samples()
{
	local pid times

	"${record[@]}" "${faults[@]}" -T -- sh -c "$mixed; $mixed 64; true" 2>record.err || return
	range=$(sed -n '1s/^mapping //p' record.err)
	perf report -i perf.data --page-sizes --comms sh >out && has out ' sh ' &&
		! grep mixed out || return
	read -r pid times < <(perf script -i perf.data -F pid,time,data_folio_size --ns |
		awk '$3 == "2M" { pid = $1 } $1 == pid && $3 == "64K" { print pid, $2 }' | tr -d : |
		sed -n '2p')
	perf report -i perf.data --page-sizes --pid "$pid" >out &&
		[[ $(awk '!/^#/ { print $6 }' out | uniq) == "$pid" ]] &&
		has out '^# +3 +192K .* 64K folios, anon' &&
		[[ $(csv_row --time "$times,") == *';4096=4 65536=2;'* ]]
}

sampled_faults()
{
	"${record[@]}" -e minor-faults:u -c 2 --data-folio-size -- "$mixed" 64 2>/dev/null &&
		perf report -i perf.data --page-sizes >out && has out 'estimates' &&
		has out '^# +6[2-6] +[0-9]+K .* 64K folios, anon'
}

# The manual's way to the true cost. The program uses 2 of the 16 pages in each folio.
true_cost()
{
	local size

	for size in 4 64; do
		"${record[@]}" "${faults[@]}" -o $size.data -- "$mixed" $size 2>/dev/null || return
	done
	perf report -i 64.data --page-sizes >out &&
		has out '^# +64 +4096K +256K +960 +64K folios' &&
		perf diff -p -s data_folio_type,data_folio_size 4.data 64.data >out &&
		has out ' 64 +anon +64K *$' &&
		awk '$NF == "4K" && $(NF - 1) == "anon" { saved = $2 - $(NF - 2) }
		     END { exit saved < 128 - 4 || saved > 128 + 4 }' out ||
		fail "perf diff:" out
}

dumps()
{
	perf report -i perf.data -D >out && (($(grep -c 'data folio: 64K anon' out) == 3)) &&
		perf evlist -i perf.data -v >out && has out 'DATA_PAGE_SIZE\|DATA_FOLIO' &&
		perf mem report -i perf.data -D --data-folio-size -x, >out &&
		(($(grep -c ',64K,anon,' out) == 3))
}

piped()
{
	perf record -o - "${faults[@]}" -- "$mixed" 2>record.err | cat >pipe.data
	range=$(sed -n 's/^mapping //p' record.err)
	script_shows "$all" - < <(cat pipe.data) && summary - < <(cat pipe.data) &&
		script_shows "$all" - < <(perf inject -b < <(cat pipe.data))
}

injected()
{
	run -g && perf inject -b -i perf.data -o injected.data && script_shows "$all" injected.data
}

# With call chains, each sample still counts once.
children()
{
	perf report -i perf.data --stdio --children -g none -s data_folio_size >out &&
		has out '^ +([0-9.]+%) +\1 +64K *$'
}

# Clearing one sample bit, as this term does, must not take the high ones along.
with_other_fields()
{
	local faults=(-e 'minor-faults/time=0/u' -c 1 --data-folio-size)

	run --call-graph dwarf,1024 --code-page-size && script_shows "$all"
}

filtered()
{
	run --filter "$1" && script_shows "$2"
}

# says PATTERN COMMAND...: it fails, and with that message.
says()
{
	! "${@:2}" >out 2>&1 || fail "this succeeded: ${*:2}" out || return
	has out "$1"
}

without_the_field()
{
	says 'please add --data-folio-size' "${record[@]}" -e minor-faults -d \
		--filter 'd_foliosz > 0' -- true &&
		"${record[@]}" -e minor-faults -d --data-page-size -- true &&
		says 'Record with --data-folio-size' perf report -i perf.data --page-sizes &&
		says 'Record with' perf report -i perf.data --stdio -s data_folio_type &&
		says 'do not have DATA_FOLIO' perf script -i perf.data -F +data_folio_size
}

advice()
{
	local option

	for option in --data-page-size --data-folio-size; do
		"${record[@]}" -e page-faults $option -- true 2>out &&
			has out 'Use minor-faults or major-faults' || return
	done
	run && ! grep major-faults record.err
}

# A stand-in for the PMU that perf mem looks for on each vendor, on software events.
mem_record()
{
	local pmu

	for pmu in cpu ibs_op; do
		mkdir -p pmus/$pmu/{events,format}
		echo 1 >pmus/$pmu/type
		echo config:0-63 >pmus/$pmu/format/event
		echo config1:0-15 >pmus/$pmu/format/ldlat
		echo event=5 | tee pmus/$pmu/events/mem-{loads,stores} >/dev/null
	done
	unshare -m sh -c 'mount --bind pmus /sys/bus/event_source/devices &&
		perf mem record --data-folio-size -o perf.data -B -N -- true' &&
		perf evlist -i perf.data -v >out && has out 'ADDR.*DATA_PAGE_SIZE.*DATA_FOLIO'
}

# heap [VARIABLE=VALUE]: the row of awk's heap, which grows in many steps.
heap()
{
	# shellcheck disable=SC2016
	env "$@" "${record[@]}" -e minor-faults -c 1 --data-folio-size -- \
		awk '{ n[$1]++ }' lines 2>/dev/null
	perf report -i perf.data --page-sizes >out
	grep -E '^#  *Samples|\[heap\]$' out >&2
	grep '^ .*\[heap\]$' out | tr -d % | awk '{ print $1, int($2 + $3) } END { exit NR != 1 }'
}

# The case in Documentation/holdfast/page-sizes.rst. Each step must save faults.
tuning()
{
	local setting=/sys/kernel/mm/transparent_hugepage/hugepages-64kB/enabled old steps

	old=$(sed 's/.*\[\(.*\)\].*/\1/' $setting)
	seq 100000 >lines
	steps=$(echo never >$setting && heap && echo always >$setting && heap &&
		heap GLIBC_TUNABLES=glibc.malloc.top_pad=1048576)
	echo "$old" >$setting
	awk 'NR == 1 && $2 || NR > 1 && ($1 >= faults || $2 <= large) { exit 1 }
	     { faults = $1; large = $2 } END { if (NR != 3) exit 1 }' <<<"$steps"
}

# With base pages of 64K, the contiguous bit takes 2M. The program touches 4M.
# on_large_pages FOLIO-KB SAMPLES ROW GAINS
on_large_pages()
{
	"${record[@]}" "${faults[@]}" -- "$mixed" "$1" 2>record.err || return
	range=$(sed -n 's/^mapping //p' record.err)
	perf report -i perf.data --page-sizes >out
	script_shows "$2" && has out "^ +$3 .* $range " && has out "^# +$4"
}

if (($(getconf PAGESIZE) == 65536)); then
	check "base pages of 64K are small" on_large_pages 0 '64 64K 64K anon' \
		'64 +0.0% +0.0% +100.0%' '[0-9]+ +([0-9]+)K +\1K +0 +64K folios, anon'
	check "folios of 256K lack the contiguous bit" on_large_pages 256 '16 64K 256K anon' \
		'16 +0.0% +100.0% +0.0%' '16 +4096K +1024K +48 +256K folios'
	check "folios of 2M have it" on_large_pages 2048 '2 2M 2M anon' \
		'2 +100.0% +0.0% +0.0%' '2 +100.0% +[0-9]+ +mixed'
	finish
fi

run
check "perf script" script_shows "$all"
check "perf script -F +" added_fields
check "perf report --sort" sorted perf report -n -s data_folio_size,data_folio_type
check "perf mem report --sort" sorted perf mem report \
	-s data_page_size,data_folio_size,data_folio_type
check "perf mem report --data-folio-size" sorted perf mem report --data-folio-size -s data_page_size
check "perf report --page-sizes" summary perf.data
check "what faults brought in, against the kernel's counters" gains
check "the same as CSV" csv
check "--percent-limit" percent_limit
check "the dumps" dumps
check "pipe mode" piped
check "perf inject" injected
check "perf report --children" children
check "beside other fields" with_other_fields
check "d_foliosz" filtered 'd_foliosz == 65536' "$middle"
check "d_foliosz and d_pgsz" filtered 'd_foliosz == 4096 || d_pgsz > 65536' \
	'1 2M 2M anon,4 4K 4K anon'
# The fault is counted before the kernel lets go of the mapping's lock, an rwsem or a vma.
type=rwsem
! grep -qw vm_refcnt /sys/kernel/btf/vmlinux || type=vma
check "d_foliosz and a lock that is held" filtered "d_foliosz == 65536 && lock_held($type)" \
	"$middle"
check "d_foliosz and a lock that is not" filtered 'd_foliosz == 65536 && lock_held(uts_sem)' ''
check "--comms, --pid and --time" chosen_samples
check "faults that are sampled give estimates" sampled_faults
check "perf diff gives the true cost" true_cost
check "data without the field is refused" without_the_field
check "page-faults gets advice" advice
if [[ $(uname -m) == x86_64 ]]; then
	check "perf mem record" mem_record
else
	ktap_test_skip "perf mem record: only x86's PMUs have a stand-in"
fi
check "the manual's tuning case" tuning
finish
