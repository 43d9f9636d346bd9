#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Lock terms on the samples of a hardware PMU. The test module spins in functions of known names,
# each under one lock or none.

. "$(dirname "$0")/lib.sh"

if ! perf stat -e cycles:k -x, true 2>&1 | grep -q '^[1-9]'; then
	ktap_skip_all "needs a PMU that counts cycles"
	exit "$KSFT_SKIP"
fi
load_module

cycles=cycles/period=2000000

# only EVENT FUNCTIONS: it has the samples in those of the module's spin_*() functions, and its
# negation those in all others.
only()
{
	awk -v event="$1" -v inside="^spin_($2)$" '
		$3 !~ /^spin_(under|masked)_/ { next }
		$2 == event { if ($3 ~ inside) kept++; else wrong++ }
		$2 == "not-" event { if ($3 ~ inside) wrong++; else dropped++ }
		END {
			printf "%d kept, %d dropped, %d wrong\n", kept, dropped, wrong
			exit wrong || kept < 10 || dropped < 10
		}' all
}

# The two events of a pair are all that a PMU is sure to have counters for.
# pair FILTER FUNCTIONS COMMAND
pair()
{
	both term $cycles "$1"
	run_events sh -c "echo $3 >$control/run"
	only term "$2"
}

check "a named lock" pair 'lock_held(test_rwsem)' under_rwsem shares
check "a type" pair 'lock_held(mutex)' under_mutex shares
check "a slab cache" pair 'lock_held(&lock_held_test)' under_mutex shares
check "a spinlock" pair 'lock_held(test_spinlock)' under_spinlock shares

# The PMU's interrupt handler has read sections of its own. On PREEMPT_RT a spinlock_t is one.
rcu()
{
	both term $cycles 'lock_held(rcu)'
	run_events sh -c "echo shares >$control/run"
	has all ' not-term spin_under_mutex' && ! grep -E ' term spin_under_(mutex|rwsem)' all &&
		{ ! is_rt || only term under_spinlock; }
}

check "rcu leaves out the interrupt's own read sections" rcu

# The sample comes when interrupts are on again, by when the lock has been released.
nothing_is_made_up()
{
	both term $cycles 'lock_held(test_raw)'
	run_events sh -c "echo irqs-off >$control/run"
	has all ' not-term ' && ! grep -E ' term |spin_masked' all
}

if [[ $(uname -m) != aarch64 ]] || dmesg | grep -q 'hw perfevents: .*using NMIs'; then
	check "in an NMI, with interrupts off" pair 'lock_held(test_raw)' masked_under_raw irqs-off
else
	check "with no NMI, a hold with interrupts off has no sample" nothing_is_made_up
fi
finish
