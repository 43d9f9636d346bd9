# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2016
# What the tests of perf lock blame and perf lock snapshot share. They need jq.

. "$(dirname "${BASH_SOURCE[0]}")/../kselftest/perf_helpers.sh"

modules=${SELFTEST_MODULES:-$selftests/lock_stalls/test_modules}
plant=$programs/lock_stalls/plant
plant_futex=$programs/lock_stalls/plant_futex

if (($(nproc) < 2)); then
	ktap_skip_all "needs two CPUs"
	exit "$KSFT_SKIP"
fi

# For the filters of jq. plant prints the tid of each task, which $tids then has by its name.
definitions='
def ms: . * 1000000;
def is($name): .comm == $name and .tid == $tids[$name];
def has_frame($pattern): any(.stack[]?; test($pattern));
def on($type; $mode): .lock.type == $type and .lock.mode == $mode;
def named: [.. | objects | (.holders[]?, .woken[]?, .cause?) | objects | .comm];
# The one holder of a wait is that task, which spent most of the wait in that state.
def held_by($name; $state):
	[.holders[].comm] == [$name] and (.holders[0] | is($name)) and
	.holders[0].state == $state and
	(.wait_ns == null or .holders[0][$state + "_ns"] > .wait_ns / 2);
def caused_by($name; $state; $frame):
	.cause | is($name) and .state == $state and has_frame($frame);
'

# holds NAME FILTER: a test that this is true of the array of all stalls. judge runs it.
holds()
{
	test_names+=("$1") test_filters+=("try ([$2] == [true]) catch false")
	test_waiters+=("${3:-}")
}

# some NAME WAITER FILTER: the same, of any one stall of that task.
some()
{
	holds "$1" "any(.[] | select(.waiter | is(\"$2\")); $3)" "$2"
}

# Run those tests on the file "stalls", all in one jq, which is slow to start.
judge()
{
	local tids verdicts n

	tids=$(awk '{ printf "%s\"%s\":%d", (NR > 1 ? "," : ""), $1, $2 }' tids)
	mapfile -t verdicts < <(jq -s --argjson tids "{$tids}" \
		"$definitions $(printf '(%s),' "${test_filters[@]}") empty" stalls)
	for n in "${!test_names[@]}"; do
		if [[ ${verdicts[n]:-} == true ]]; then
			ktap_test_pass "${test_names[n]}"
		else
			grep "\"waiter\":{\"comm\":\"${test_waiters[n]}" stalls | head -n 4 |
				sed 's/^/# /' - messages
			ktap_test_fail "${test_names[n]}"
		fi
	done
	test_names=() test_filters=() test_waiters=()
}

# blame OPTION... -- COMMAND...: the command prints names and tids, and perf the stalls.
blame()
{
	perf lock blame -j --output stalls "$@" >tids 2>messages || sed 's/^/# /' messages
}

# until_has FILE PATTERN: for as long as the last background job runs, and five minutes at most.
until_has()
{
	local end=$((SECONDS + 300))

	until grep -qsE -- "$2" "$1"; do
		((SECONDS < end)) && kill -0 $! || return
		sleep 0.1
	done
}

# keep_planted PROGRAM RECIPE: return once its stall is there. That lasts until let_go.
keep_planted()
{
	local pipe

	rm -f orders planted && mkfifo orders
	PLANT_STAY=1 "$@" <orders >planted &
	exec {pipe}>orders
	planters+=("$!") pipes+=("$pipe")
	until_has planted '^planted' && grep -v '^planted' planted >>tids
}

let_go()
{
	local pipe

	for pipe in "${pipes[@]}"; do
		echo >&"$pipe"
		exec {pipe}>&-
	done
	wait "${planters[@]}"
	planters=() pipes=()
}

load_module()
{
	if [[ ! -f $modules/$1.ko ]]; then
		ktap_skip_all "needs $modules/$1.ko built for this kernel"
		exit "$KSFT_SKIP"
	fi
	insmod "$modules/$1.ko" || exit
	# shellcheck disable=SC2064
	trap "rm -rf '$scratch'; rmmod $1" EXIT
}

# [cpu=N] run NAME WORD...: have a task of that name run the test module's script, meanwhile.
run()
{
	(
		[[ -z ${cpu:-} ]] || taskset -pc "$cpu" $BASHPID >/dev/null
		printf %s "$1" >/proc/$BASHPID/comm
		echo "$1 $BASHPID" >>tids
		echo "${*:2}" >/sys/kernel/debug/stall_test
	) 2>/dev/null &
}

# park NAME WORD...: the same, and return when that task is asleep in the module.
park()
{
	run "$@"
	until_has /proc/$!/stack 'stall_(take|sleep)'
	# The writer of a percpu-rwsem keeps nobody out until a grace period has passed.
	while grep -qs rcu_sync_enter /proc/$!/stack; do
		sleep 0.1
		until_has /proc/$!/stack 'stall_(take|sleep)'
	done
	parked+=("$!")
}

# kill_parked [N]: end the first N of those tasks, or all.
kill_parked()
{
	local count=${1:-${#parked[@]}}

	kill -KILL "${parked[@]:0:count}" 2>/dev/null
	wait "${parked[@]:0:count}" 2>/dev/null
	parked=("${parked[@]:count}")
}

# start_blame OPTION...: return once it has started. stop_blame ends it.
start_blame()
{
	rm -f messages
	perf lock blame "$@" 2>messages &
	blamer=$!
	until_has messages '^Watching' || sed 's/^/# /' messages
}

stop_blame()
{
	kill -TERM "$blamer"
	wait "$blamer"
}

: >tids
