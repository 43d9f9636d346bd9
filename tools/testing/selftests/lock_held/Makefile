# SPDX-License-Identifier: GPL-2.0
CFLAGS += -O2 -Wall -Wextra
LDLIBS += -lpthread

TEST_PROGS := $(filter-out lib.sh,$(wildcard *.sh))
TEST_FILES := lib.sh
TEST_INCLUDES := ../kselftest/perf_helpers.sh
TEST_GEN_FILES := workload threads pass_map
TEST_GEN_MODS_DIR := test_modules

include ../lib.mk
