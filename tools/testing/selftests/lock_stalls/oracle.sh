#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Under stress-ng and locktorture, compare the holders that perf lock blame names with the lock
# tracker's lists. WAITS says how many waits to compare, at least.

. "$(dirname "$0")/lib.sh"

torture=${SELFTEST_KERNEL:-/lib/modules/$(uname -r)}
mapfile -t torture < <(find "$torture/kernel" -name torture.ko -o -name locktorture.ko | sort -r)
if [[ ! -f /proc/sys/kernel/lock_tracker ]] || ((${#torture[@]} != 2)); then
	ktap_skip_all "needs CONFIG_LOCK_TRACKER=y and CONFIG_LOCK_TORTURE_TEST=m"
	exit "$KSFT_SKIP"
fi
# With fewer, chance alone could put the share of wrong ones over the limit.
waits=${WAITS:-12000}

# The types that compare.py can judge.
types=mutex,rwsem,rt-mutex
! is_rt || types+=,spinlock_t,rwlock

# until_there_are COUNT: return when there are that many stalls.
until_there_are()
{
	local end=$((SECONDS + 60 + $1 / 10))

	while (($(wc -l <stalls) < $1 && SECONDS < end)) && kill -0 "$blamer"; do
		sleep $((1 + waits / 5000))
	done
}

stress()
{
	local kind load

	insmod "${torture[0]}"
	for kind in mutex_lock rwsem_lock; do
		insmod "${torture[1]}" torture_type=$kind nwriters_stress=3 nreaders_stress=2 \
			long_hold=1 stat_interval=0 shuffle_interval=0 \
			stutter=0 verbose=0 rt_boost=0
		until_there_are $(($(wc -l <stalls) + waits / 4))
		rmmod locktorture
	done
	rmmod torture
	stress-ng -q --dir 3 --rename 3 --dentry 2 --fifo 1 --mmap 2 --mmap-bytes 1M \
		--pthread 1 --pthread-max 8 --flock 2 --temp-path . 2>/dev/null &
	load=$!
	until_there_are $(($(wc -l <stalls) + waits * 6 / 10))
	kill "$load" && wait "$load"
}

watch()
{
	insmod "$modules/holder_oracle.ko" || return
	start_blame -a -j --longer-than 50us -Y "$types" --output stalls
	# Let the load give way to perf, or most of what is not known would be lost records.
	chrt -f -p 1 "$blamer"
	stress
	stop_blame
	cp /sys/kernel/debug/holder_oracle sightings
	rmmod holder_oracle
}

with_sysctl kernel/lock_tracker 1 watch
sed 's/^/# /' messages
check "under 0.1% of the holders are wrong" \
	"$selftests/lock_stalls/compare.py" stalls sightings "$waits"

finish
