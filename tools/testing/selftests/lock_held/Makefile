# SPDX-License-Identifier: GPL-2.0
CFLAGS += -O2 -Wall -Wextra

TEST_PROGS := known_answer.sh syscalls.sh targets.sh bad_input.sh lifetime.sh sample_terms.sh
TEST_FILES := lib.sh
TEST_INCLUDES := ../kselftest/perf_helpers.sh
TEST_GEN_FILES := workload
TEST_GEN_MODS_DIR := test_modules

include ../lib.mk
