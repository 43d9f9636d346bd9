#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: compare.py STALLS SIGHTINGS WAITS

Judge the JSON of perf lock blame by the log of holder_oracle.ko. A holder is right if the log has
it holding that lock during the wait, or in a function that locks or unlocks it. Fail unless
there are WAITS waits, with under 0.1% of them naming a holder that is not right.
"""
import bisect
import collections
import json
import struct
import sys

# The log has only the kinds that are in a task's own list.
KINDS = ("mutex", "rwsem", "rt-mutex", "spinlock", "rwlock")
# The oracle's probe on a tracepoint runs just before perf's, or just after.
SLACK_NS = 100000
# On PREEMPT_RT an rwsem is waited for by the rt_mutex that is this far into it.
RT_MUTEX_OFFSET = 8

sightings = collections.defaultdict(list)
with open(sys.argv[2], "rb") as log:
    for first, last, lock, tid, inside in struct.iter_unpack("QQQII", log.read()):
        sightings[lock, tid, inside].append((last, first))
for times in sightings.values():
    # Sightings from two CPUs can overlap. Give each the earliest start of all that end no sooner.
    times.sort()
    for i in reversed(range(len(times) - 1)):
        times[i] = times[i][0], min(times[i][1], times[i + 1][1])


def held(stall, holder, inside):
    address = int(stall["lock"]["address"], 16)
    start = stall["start_ns"] - SLACK_NS
    end = stall["start_ns"] + stall["wait_ns"] + SLACK_NS
    for lock in (address, address + RT_MUTEX_OFFSET):
        times = sightings.get((lock, holder["tid"], inside), ())
        later = bisect.bisect_left(times, (start, 0))
        if later < len(times) and times[later][1] <= end:
            return True
    return False


count = collections.Counter()
with open(sys.argv[1]) as lines:
    for line in lines:
        stall = json.loads(line)
        if stall["lock"]["type"] not in KINDS or stall["ongoing"]:
            continue
        unlisted = [holder for holder in stall["holders"] if not held(stall, holder, False)]
        wrong = [holder for holder in unlisted if not held(stall, holder, True)]
        if wrong and count["wrong"] < 3:
            print("not seen to hold it:", json.dumps(wrong[0]), "in", line[:1000])
        count.update(waits=1, wrong=bool(wrong), named=bool(stall["holders"]),
                     holders=len(stall["holders"]), inside=len(unlisted) - len(wrong),
                     ns=stall["wait_ns"],
                     unknown_ns=stall["unknown_ns"], no_cause=stall["cause"] is None)

waits = count["waits"] or 1
print(f"{count['waits']} waits, {count['named']} with {count['holders']} holders named, "
      f"of which {count['inside']} were in a lock or unlock function; "
      f"{count['wrong']} with a wrong one ({100 * count['wrong'] / waits:.3f}%); "
      f"{100 * count['no_cause'] / waits:.1f}% have no cause, and "
      f"{100 * count['unknown_ns'] / (count['ns'] or 1):.1f}% of the time has no holder")
sys.exit(count["waits"] < int(sys.argv[3]) or count["named"] < waits / 2 or
         count["wrong"] * 1000 >= count["named"])
