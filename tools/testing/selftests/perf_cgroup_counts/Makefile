# SPDX-License-Identifier: GPL-2.0
# The tree's one new header is found after the system's.
CFLAGS += -O2 -Wall $(KHDR_INCLUDES) -idirafter $(top_srcdir)/include/uapi
LDLIBS += -lpthread

TEST_GEN_PROGS := counts pmu stress
TEST_GEN_FILES := example tenant
TEST_PROGS := fleet.sh stat.sh
TEST_INCLUDES := ../kselftest/perf_helpers.sh
TEST_GEN_MODS_DIR := test_modules
LOCAL_HDRS := counts.h

include ../lib.mk
