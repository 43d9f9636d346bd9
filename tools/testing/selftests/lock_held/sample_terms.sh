#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Filters on sample fields, in an event's own program and in the pinned one.

. "$(dirname "$0")/lib.sh"

pinned=/sys/fs/bpf/perf_filter
as_user=(setpriv --reuid 1000 --regid 1000 --clear-groups)
chmod 777 .

# Every fault is also minor or major, so awk can work out what the filter must keep.
# same_as FILTER AWK-CONDITION [WRAPPER...]
same_as()
{
	rm -f perf.data
	"${@:3}" "${record[@]}" -d -P -c 1 -e minor-faults:u,major-faults:u \
		-e page-faults:u --filter "$1" -- true 2>record.err ||
		fail "perf failed" record.err || return
	perf script -i perf.data -f -F event,addr 2>script.err | awk '
		{ high = length($2) == 12 && $2 >= "7"; odd = $2 ~ /[89a-f]$/ }
		$1 ~ /^m/ { total++; if ('"$2"') want = want " " $2 }
		$1 ~ /^page/ { got = got " " $2; kept++ }
		END {
			print kept + 0 " of " total " kept"
			exit got != want || !kept || kept == total
		}'
}

compare_all()
{
	local high=0x700000000000

	same_as "addr >= $high" high "$@" &&
		same_as "addr < $high || addr & 8, period == 1" '!high || odd' "$@" &&
		same_as "(!(addr<$high) && addr&8) || period != 1" 'high && odd' "$@"
}

# under LIMIT WHAT: the verifier's count in record.err.
under()
{
	awk -v limit="$1" -v what="$2" '$0 ~ what " verified in" { print; n = $(NF - 1) }
		END { exit !n || n >= limit }' record.err
}

verifies()
{
	"${record[@]}" -v --sample-cpu -e cpu-clock --filter "$1" -- true 2>record.err ||
		fail "perf failed" <(tail record.err) || return
	under 5000 cpu-clock
}

pin()
{
	perf record -v --setup-filter pin 2>record.err && under 30000 'pinned filter'
}

unpin()
{
	perf record --setup-filter unpin && ! find $pinned -mindepth 1 | grep .
}

needs_the_pin()
{
	! "${as_user[@]}" perf record -o /dev/null -e cpu-clock:u --filter 'period > 1' \
		-- true 2>out && has out 'setup-filter pin'
}

delay_is_kept()
{
	"${record[@]}" -D -1 -e page-faults/period=1/ --filter 'uid == 0' -- true 2>record.err &&
		! samples | grep .
}

check "an event's own filter keeps what awk would" compare_all
check "a filter does not enable an event early" delay_is_kept
check "a plain filter verifies in under 5,000" verifies 'period > 1000, cpu == 0 || cpu == 1'
check "a lock filter verifies in under 5,000" verifies \
	'lock_held(uts_sem) || lock_held(cgroup_mutex) || lock_held(spinlock), cpu == 0'
check "the pinned filter verifies in under 30,000" pin
check "the pinned filter keeps what awk would" \
	with_sysctl kernel/perf_event_paranoid 2 compare_all "${as_user[@]}"
check "unpin removes it all" unpin
check "without the pin a user is told to ask for it" \
	with_sysctl kernel/perf_event_paranoid 2 needs_the_pin
finish
