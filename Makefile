# SPDX-License-Identifier: GPL-2.0
# The scripts do the work, and the kernel's and perf's own Makefiles decide what
# is out of date.

FLAVOUR ?= rt
KERNEL ?= rt
BASE ?= 6.12
# The series for 6.1 is only a fix, so perf and the other flavours then come from 6.12.
main_base = $(BASE:6.1=6.12)

.NOTPARALLEL:
.PHONY: help demo check test test-all perf install uninstall deb kernel kernel-deb tree refresh series bench

help:
	@echo 'make demo                           boot the patched RT kernel and run lock_held()'
	@echo 'make demo KERNEL=stock              the same on a kernel of Debian, building only perf'
	@echo 'make perf                           build/perf, for this machine'
	@echo 'make install [PREFIX=p]             install it as perf-holdfast (also takes DESTDIR)'
	@echo 'make uninstall [PREFIX=p]           remove that'
	@echo 'make deb                            the same as build/perf-holdfast_*.deb'
	@echo 'make kernel-deb CONFIG=file         build/linux-image-*.deb, from your own config'
	@echo 'make kernel FLAVOUR=f               build/f/bzImage: rt, rt-debug, plain, debug, kcsan, 6.1-rt'
	@echo 'make check                          lint and unit tests, with no guest and no kernel build'
	@echo 'make test [ONLY=pattern]            make check, then build, and test in guests'
	@echo 'make test-all                       the same on more kernels and arm64, and the stress runs; resumes'
	@echo 'make bench                          measure the published figures'
	@echo 'make tree [BASE=b]                  build/linux-BASE, with one commit per patch'
	@echo 'make refresh [PATCH=p]              write edits in the work trees back (PATCH is of BASE)'
	@echo 'make series [BASE=b] [FEATURE=f]    patches for git am, in build/series/'
	@echo 'BASE is 6.12, 7.3 or 6.1. BASE=7.3 goes with any target, and builds in build/7.3/.'
	@echo 'ARCH=arm64 builds for that, in build/arm64/: perf, deb, kernel, demo, test, test-all.'
	@echo 'LINUX=PATH takes Linux from a tree or a tarball instead of from apt.'

tree:
	@scripts/setup base
	@scripts/tree $(BASE)

refresh:
	@scripts/refresh $(BASE)
	@for base in $(filter-out $(BASE),6.12 7.3 6.1); do PATCH= scripts/refresh $$base || exit; done

series: tree
	@scripts/export $(BASE)

perf:
	@scripts/setup perf
	@scripts/tree $(main_base) --for-perf
	@scripts/build-perf

install:
	@scripts/install

uninstall:
	@scripts/uninstall

deb:
	@scripts/setup perf man deb
	@scripts/deb

kernel-deb:
	@scripts/kernel-deb

kernel:
	@scripts/setup kernel
	@scripts/tree $(if $(filter 6.1-%,$(FLAVOUR)),6.1,$(main_base))
	@scripts/build-kernel $(FLAVOUR)

demo:
	@scripts/setup perf vm
	@$(MAKE) --no-print-directory perf $(if $(filter stock%,$(KERNEL)),,kernel FLAVOUR=$(KERNEL))
	@scripts/vm --kernel $(KERNEL) -- scripts/demo

check:
	@ARCH= scripts/check

test:
	@scripts/test

test-all:
	@scripts/test-all

bench:
	@scripts/bench
