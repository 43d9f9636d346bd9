#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf lock snapshot with 10,000 blocked tasks, and perf lock blame with too few slots for them.

. "$(dirname "$0")/lib.sh"

start_blame -a -M 64 --longer-than 100s --output /dev/null
keep_planted "$plant" crowd
stop_blame
check "blame counts the tasks that had no slot" \
	has messages '^Events of tasks that had no slot.*: [0-9]+\. Raise -M'

perf lock snapshot >tree 2>messages
check "snapshot counts them" has messages '^10000 of [0-9]+ tasks are blocked'
check "each is under the holder" \
	test "$(grep -c '^    waiter  crowd-w ' tree) $(grep -c '^[^ ]' tree)" = "10000 1"
check "which is at the root" has tree '^crowd-h [0-9]+  /, asleep$'
let_go

finish
