# SPDX-License-Identifier: GPL-2.0
#
# Unit tests of the parts of perf that need no kernel, no privilege and no recording.
#
#   make O=DIR              build them, under ASan and UBSan
#   make O=DIR run          run them too; the output of each is left in DIR/NAME.tap
#   make O=DIR run TESTS=x  only x.c
#
# A C file here is a test program, or a helper of the tests if it has a header of its own
# name. Tests run in this directory. UNIT_SEED=N gives them other random numbers.

ifndef O
$(error Name a directory for the output, as in: make O=/tmp/unit run)
endif

MAKEFLAGS += --no-builtin-rules
FLEX ?= flex
BISON ?= bison

# As in perf's own Makefile, a relative O= is taken from where make was started.
out := $(abspath $(if $(filter /%,$(O)),,$(PWD)/)$(O))
tools := $(abspath ../../..)
util := $(tools)/perf/util
arch := $(shell uname -m | sed -E 's/i.86|x86_64/x86/; s/aarch64/arm64/; s/riscv64/riscv/')

helpers := $(filter $(wildcard *.c),$(patsubst %.h,%.c,$(wildcard *.h)))
TESTS := $(basename $(sort $(filter-out $(helpers),$(wildcard *.c))))

# The code under test is all of this that includes no BPF skeleton. A test links only the
# functions that it can reach. If those refer to a file that is left out, as a table of
# operations may, the test or a helper defines what stands in for it.
tested := $(wildcard $(patsubst %,$(util)/lock/%/*.c,query kernel source report) \
		     $(util)/lock/run/plan.c $(util)/printable.c \
		     $(patsubst %,$(util)/data-folio/folio-%.c,summary print) \
		     $(patsubst %,$(util)/cgroup-counts/%.c,table prometheus))
tested := $(filter-out $(shell grep -l 'skel\.h"' /dev/null $(tested)),$(tested))
tested += $(util)/lock/source/hooks-attach.c # on fake-bpf.c, and the skeleton in fake/
library := $(patsubst %,$(util)/%.c,hashmap intlist levenshtein rblist strbuf strlist) \
	   $(patsubst %,$(tools)/lib/%.c,ctype hweight rbtree str_error_r string vsprintf zalloc \
					 perf/core perf/cpumap symbol/kallsyms)
grammar := $(out)/util/bpf-filter-flex $(out)/util/bpf-filter-bison

object = $(patsubst $(tools)/%.c,$(out)/obj/%.o,$(abspath $(1)))
archived := $(call object,$(helpers) $(tested) $(library)) $(grammar:=.o)

includes := $(util)/include $(tools)/perf/arch/$(arch)/include $(tools)/include \
	    $(tools)/arch/$(arch)/include/uapi $(tools)/include/uapi $(tools)/arch/$(arch)/include \
	    $(out) $(util) $(tools)/perf $(tools)/lib $(tools)/lib/perf/include \
	    $(tools)/testing/selftests
includes := fake $(includes)
sanitize := -fsanitize=address,undefined -fno-sanitize-recover=all
cflags = -std=gnu11 -g -Wall -Werror $(sanitize) -fno-omit-frame-pointer -fno-strict-aliasing \
	 -ffunction-sections -fdata-sections -D_GNU_SOURCE -DHAVE_BPF_SKEL \
	 $(includes:%=-I%) -MMD -MP $(CFLAGS)
# The harness needs this, and the <asm/unistd.h> of tools/ hides the C library's.
cflags += -D__NR_pidfd_open=434

all: $(TESTS:%=$(out)/%)

# Each program runs, whatever the others do. A line "not ok" stands for one that broke off.
run: $(TESTS:%=$(out)/%.tap)
	@! grep -H '^not ok' /dev/null $^

$(out)/%.tap: $(out)/% FORCE
	@$< >$@ 2>&1 || { grep -q '^not ok' $@ || echo 'not ok 0 $* broke off' >>$@; cat $@; }
	@echo "$*: $$(grep -c '^ok' $@) passed, $$(grep -c '^not ok' $@) failed"

# unit.c wraps _exit() to look for leaks.
wrapped := _exit
# each-kernel.c wraps the lookups of symbols, to check that each was saved.
wrapped += $(addprefix lock_symbols__,in_vmlinux next_variable variable has_variable)

$(TESTS:%=$(out)/%): $(out)/%: $(call object,%.c) $(out)/libunit.a
	@$(CC) $(sanitize) -Wl,--gc-sections $(wrapped:%=-Wl,--wrap=%) $(LDFLAGS) -o $@ $^

$(out)/libunit.a: $(archived) $(out)/archived
	@$(RM) $@ && $(AR) rcs $@ $(archived)

# This list changes when a source file goes away, which no time stamp would show.
$(out)/archived: FORCE
	@mkdir -p $(@D) && echo $(archived) | cmp -s - $@ || echo $(archived) >$@

$(out)/obj/%.o: $(tools)/%.c Makefile | $(grammar:=.c)
	@mkdir -p $(@D) && $(CC) $(cflags) -c -o $@ $<

$(grammar:=.o): %.o: %.c Makefile | $(grammar:=.c)
	@$(CC) $(cflags) -w -c -o $@ $<

$(out)/util/%-flex.c: $(util)/%.l
	@mkdir -p $(@D) && $(FLEX) -o $@ --header-file=$(@:.c=.h) $<

$(out)/util/%-bison.c: $(util)/%.y
	@mkdir -p $(@D) && $(BISON) -d -p perf_bpf_filter_ -o $@ $<

-include $(patsubst %.o,%.d,$(archived) $(call object,$(TESTS:=.c)))

.PHONY: all run FORCE
.DELETE_ON_ERROR:
