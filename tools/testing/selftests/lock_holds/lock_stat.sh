#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016
# Compare the counts of perf lock hold --exact with those of CONFIG_LOCK_STAT, which are lockdep's.

. "$(dirname "$0")/lib.sh"

if [[ ! -f /proc/lock_stat ]]; then
	ktap_skip_all "needs CONFIG_LOCK_STAT=y"
	exit "$KSFT_SKIP"
fi

# perf counts for a little longer than lock_stat does, so only locks that the load alone takes agree
# exactly. mmap_lock cannot be compared at all, as lockdep counts each might_fault() as a hold.
cat >load <<END
grep ctxt /proc/stat >switches
echo 1 >/proc/sys/kernel/lock_stat
$workload 0.8 hostname cgroup rename
for i in \$(seq 50); do read name </proc/sys/kernel/hostname; done
sleep 1
echo 0 >/proc/sys/kernel/lock_stat
grep ctxt /proc/stat >>switches
END
count()
{
	echo 0 >/proc/lock_stat
	hold -a --exact -- sh load
}

with_sysctl kernel/lock_stat 0 count

# A class has a line with its name, and 12 numbers. The 8th is its count of holds.
awk 'NF == 13 && $1 ~ /:$/ { sub(/(#[0-9]+)?(\/[0-9]+)?:$/, "", $1); sub(/\/[0-9]+-/, "-", $1)
	printf "{\"name\":\"%s\",\"count\":%d}\n", $1, $9 }' /proc/lock_stat >known
# lockdep counts a second hold of the runqueue lock for the task that a context switch hands it to.
awk '{ less = last - $2; last = $2 }
	END { printf "{\"name\":\"&rq->__lock\",\"count\":%d}\n", less }' switches >>known

# agrees CLASS LOCK MODE SLACK: perf may count that many percent more, as it counts for longer.
agrees()
{
	holds "$1" "([known(\"$1\")[].count] | add) as \$count | \$count >= 5 and
		(row(\"$2\"; \"$3\").count | between(\$count; \$count * (1 + $4 / 100)))" "$2"
	jq -rs --slurpfile known ./known "$definitions"' "# \(row("'"$2"'"; "'"$3"'").count) for \(
		[known("'"$1"'")[].count] | add)"' rows
}

agrees uts_sem-W uts_sem W 0
agrees cgroup_mutex cgroup_mutex W 0
agrees uts_sem-R uts_sem R 0
agrees hostname_poll.wait.lock hostname_poll+0x8 W 0
agrees '&rq->__lock' rq_lock W 25
judge

finish
