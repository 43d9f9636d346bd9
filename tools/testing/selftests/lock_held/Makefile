# SPDX-License-Identifier: GPL-2.0
CFLAGS += -O2 -Wall -Wextra
LDLIBS += -lpthread

TEST_PROGS := known_answer.sh classes.sh events.sh syscalls.sh targets.sh bad_input.sh
TEST_PROGS += lifetime.sh hardship.sh held_locks.sh lockdep.sh sample_terms.sh
TEST_FILES := lib.sh
TEST_INCLUDES := ../kselftest/perf_helpers.sh
TEST_GEN_FILES := workload threads pass_map
TEST_GEN_MODS_DIR := test_modules

include ../lib.mk
