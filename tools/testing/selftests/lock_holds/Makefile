# SPDX-License-Identifier: GPL-2.0
TEST_PROGS := $(filter-out lib.sh,$(wildcard *.sh))
TEST_FILES := lib.sh
TEST_FILES += compare_classes.py
TEST_INCLUDES := ../kselftest/perf_helpers.sh ../lock_stalls/lib.sh
TEST_GEN_MODS_DIR := test_modules

include ../lib.mk
