# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh

skip()
{
	echo "Skip: $1"
	exit 2
}

# The workload's functions are looked up by name.
need_symbols()
{
	grep -q deepsleep_spin "$(command -v perf)" || skip "perf has no symbols"
}

need_lbr()
{
	if ! grep -qs '^[1-9]' /sys/bus/event_source/devices/cpu*/caps/branches ||
		! perf record -o /dev/null -e cycles:u --call-graph lbr -- true; then
		skip "this CPU has no LBR call stack"
	fi
}

need_cpu_wide()
{
	perf stat -a -e cpu-clock -o /dev/null -- true || skip "no permission for CPU-wide events"
}

# chain_survives_switch RECORD-OPTION...
# Every sample in the workload's spin, which comes after a sleep, must show all of
# the chain above it. The innermost caller is left out: frame pointers miss it in
# a function's prologue.
chain_survives_switch()
{
	data=$(mktemp /tmp/__perf_test.perf.data.XXXXX)
	trap 'rm -f "$data" "$data.old"' EXIT

	perf record -o "$data" -B -N --no-bpf-event -F 997 "$@" -- perf test -w deepsleep ||
		return 1
	perf script -i "$data" -F ip,sym --no-inline | awk -v RS= '
		$2 == "deepsleep_spin" {
			samples++
			chain = ""
			for (i = 4; i <= NF; i += 2)
				if ($i ~ /^deepsleep_[0-9]$/)
					chain = chain substr($i, 11)
			whole += chain == "654321"
		}
		END {
			print whole + 0 " of " samples + 0 " samples have the whole chain"
			exit samples < 5 || whole != samples
		}'
}
