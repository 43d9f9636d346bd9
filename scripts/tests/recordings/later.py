#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: later.py CHANGE <OLD >NEW

Make a recording of 7.3's perf use what 6.12's cannot read. QEMU cannot record most of it.
"""
import struct
import sys

# The offsets of 64-bit words in perf_event_attr, and the bits to set in each.
ATTR_BITS = {
    "deferred": {40: 1 << 38},
    "aux-action": {112: 1 << 32},
    "config4": {136: 1},
    "thread-counts": {24: 1 << 4, 40: 1 << 1},
}
PIPE_HEADER, RECORD_HEADER = 16, 8
RECORD_HEADER_ATTR, RECORD_AUXTRACE_INFO, AUXTRACE_ARM_SPE = 64, 70, 4

data = bytearray(sys.stdin.buffer.read())
header_size, _, attr = struct.unpack_from("<3Q", data, 8)
if header_size == PIPE_HEADER:
    assert struct.unpack_from("<I", data, PIPE_HEADER)[0] == RECORD_HEADER_ATTR
    attr = PIPE_HEADER + RECORD_HEADER

if sys.argv[1] == "spe":
    # After the first record: version 2, four words of header, PMU type 8, no CPUs.
    end = PIPE_HEADER + struct.unpack_from("<H", data, PIPE_HEADER + 6)[0]
    data[end:end] = struct.pack("<I2H5Q", RECORD_AUXTRACE_INFO, 0, 48, AUXTRACE_ARM_SPE, 2, 4, 8, 0)
else:
    for offset, bits in ATTR_BITS[sys.argv[1]].items():
        word, = struct.unpack_from("<Q", data, attr + offset)
        struct.pack_into("<Q", data, attr + offset, word | bits)
sys.stdout.buffer.write(data)
