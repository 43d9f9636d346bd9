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
