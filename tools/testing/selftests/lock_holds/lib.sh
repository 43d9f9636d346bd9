# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2016
# What the tests of perf lock hold share. They need jq, and the programs of lock_held and
# lock_stalls. Given the argument "hooks", a test uses those even if the kernel has a lock tracker.

. "$(dirname "${BASH_SOURCE[0]}")/../lock_stalls/lib.sh"

modules=${SELFTEST_MODULES:-$selftests/lock_holds/test_modules}
workload=$programs/lock_held/workload
control=/sys/kernel/debug/hold_test
source_option=()
[[ ${1:-} != hooks ]] || source_option=(--lock-hooks)

# For the filters of jq. $known has the holds that the test module has logged.
definitions='
def ms: . * 1000000;
def between($least; $most): . >= $least and . <= $most;
def rows($name): map(select(.lock.name == $name));
# A spinlock at the start of another lock has the same name, so take the outermost.
def depth: {"raw-spinlock": 2, spinlock: 1}[.lock.type // ""] // 0;
def row($name): rows($name) | (map(depth) | min) as $outermost | map(select(depth == $outermost)) |
	if length == 1 then .[0] else error end;
def row($name; $mode): map(select(.lock.mode == $mode)) | row($name);
def known($name): $known | map(select(.name == $name));
def has_frame($pattern): any(.stack[]?; test($pattern));
'

# holds NAME FILTER [LOCK]: a test that this is true of the array of all rows. judge runs it.
judge()
{
	local verdicts n

	mapfile -t verdicts < <(jq -s --slurpfile known ./known \
		"$definitions $(printf '(%s),' "${test_filters[@]}") empty" rows)
	for n in "${!test_names[@]}"; do
		if [[ ${verdicts[n]:-} == true ]]; then
			ktap_test_pass "${test_names[n]}"
		else
			grep -F "\"name\":\"${test_waiters[n]}" rows | head -n 4 |
				sed 's/^/# /' - messages
			grep -F "\"name\":\"${test_waiters[n]}" known | head -n 4 | sed 's/^/# /'
			ktap_test_fail "${test_names[n]}"
		fi
	done
	test_names=() test_filters=() test_waiters=()
}

# hold OPTION...: write its JSON to "rows", and what the test module has held meanwhile to "known".
hold()
{
	[[ ! -f $control ]] || echo forget >$control
	perf lock hold "${source_option[@]}" -j --output rows "$@" >out 2>messages ||
		sed 's/^/# /' messages
	[[ ! -f $control ]] || cat $control >known
}

# start_hold OPTION...: return once it is measuring. "stop_hold SIGNAL" ends it.
start_hold()
{
	rm -f messages
	perf lock hold "${source_option[@]}" --output rows "$@" 2>messages &
	holder=$!
	until_has messages '^Measuring has begun' || sed 's/^/# /' messages
}

stop_hold()
{
	kill -"$1" "$holder"
	wait "$holder" 2>/dev/null
}

# load_for SECONDS: print a command that forks, and uses files, sockets and pipes, for so long.
load_for()
{
	echo "ip link set lo up; for load in fork dentry hdd sock pipe; do
		stress-ng -q -t $1 --temp-path $scratch --hdd-bytes 4M --\$load 1; done"
}

# A command that runs the cases of the test module that it is given.
cases=(sh -c "for name; do echo \$name >$control; done" cases)

: >known
