# SPDX-License-Identifier: GPL-2.0
# The tree's one new header is found after the system's.
CFLAGS += -O2 -Wall $(KHDR_INCLUDES) -idirafter $(top_srcdir)/include/uapi
LDLIBS += -lpthread

TEST_GEN_PROGS := sizes race
# The tests of perf, and their workload, are there only if perf has its filter term.
TEST_GEN_FILES := $(basename $(wildcard mixed.c))
TEST_PROGS := $(wildcard perf.sh)
TEST_INCLUDES := ../kselftest/perf_helpers.sh
LOCAL_HDRS := memory.h sampler.h

include ../lib.mk
