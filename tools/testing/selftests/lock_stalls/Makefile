# SPDX-License-Identifier: GPL-2.0
CFLAGS += -O2 -Wall -Wextra
LDLIBS += -lpthread

TEST_PROGS := $(filter-out lib.sh,$(wildcard *.sh))
TEST_FILES := lib.sh compare.py
TEST_INCLUDES := ../kselftest/perf_helpers.sh
TEST_GEN_FILES := plant plant_futex
TEST_GEN_MODS_DIR := test_modules

include ../lib.mk

$(OUTPUT)/plant $(OUTPUT)/plant_futex: plant.h
# The kernel follows a user stack by its frame pointers.
$(OUTPUT)/plant_futex: CFLAGS += -O0 -fno-omit-frame-pointer
