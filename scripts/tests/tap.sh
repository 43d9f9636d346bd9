# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# TAP output for the tests that belong to no patch.

tests=0 failures=0

# check NAME COMMAND...: one test. Its output is shown as comments. A function
# runs with errexit, so every command in it is an assertion.
check()
{
	local output status

	set +e
	output=$(set -e; "${@:2}" 2>&1)
	status=$?
	set -e
	[[ -z $output ]] || echo "# ${output//$'\n'/$'\n'# }"
	tests=$((tests + 1))
	if ((status)); then
		failures=$((failures + 1))
		echo "not ok $tests $1"
	else
		echo "ok $tests $1"
	fi
}

# fails_with STATUS PATTERN COMMAND...
fails_with()
{
	local output status=0

	output=$("${@:3}" 2>&1) || status=$?
	[[ $status == "$1" && $output =~ $2 ]] ||
		{ echo "expected status $1 and /$2/, but got $status and: $output"; return 1; }
}

finish()
{
	echo "1..$tests"
	exit $((failures > 0))
}

# tally FILE...
tally()
{
	awk '/^not ok/ { failed++ } /^ok/ { if (/# SKIP/) skipped++; else passed++ }
	     END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }' "$@"
}

# run_tap NAME.tap COMMAND...: run a job that prints TAP into that file, and print its totals.
run_tap()
{
	local log=$1 name start=$SECONDS status=0

	name=$(basename "$log" .tap)
	"${@:2}" >"$log" 2>&1 &
	wait $! || status=$?
	# A kernel warning or a lost guest is a failure beside those that were reported.
	if ((status > 1)) || { ! grep -q '^not ok' "$log" && { ((status)) || ! grep -q '^ok' "$log"; }; }; then
		echo "not ok 0 $name ended with status $status" >>"$log"
	fi
	printf '  %-30s %s in %d s\n' "$name" "$(tally "$log")" $((SECONDS - start))
}

# summarize FILE...: print the skips, the failures and the totals. Fail if any test did.
summarize()
{
	local taps=("${@#"$PWD"/build/}")

	cd build || return
	grep -aH '^ok.*# SKIP' -- "${taps[@]}" || :
	grep -aH -B 25 '^not ok' -- "${taps[@]}" | cut -c 1-300 || :
	# Once more in brief, for those who see only the end of the output.
	grep -aH '^not ok' -- "${taps[@]}" | cut -c 1-160 || :
	tally "${taps[@]}"
	! grep -q '^not ok' -- "${taps[@]}"
}
