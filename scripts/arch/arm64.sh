# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What the scripts know of arm64. lib.sh sources it.

debian_arch=arm64
triplet=aarch64-linux-gnu
# Below a kernel's build directory.
image_path=arch/arm64/boot/Image
qemu_package=qemu-system-arm
# A GICv2 takes only 8 CPUs, and has no pseudo-NMI.
qemu_machine=virt,gic-version=3
serial_console=ttyAMA0
# Its PMU has a cycle counter and six others. Those have 32 bits, so they do overflow.
emulated_cpu=cortex-a72
# The CPU under --icount.
counted_cpu=cortex-a72
# Unlike those, this one signs return addresses, and has LSE atomics, PAN and 16K pages.
max_cpu=max,pauth-impdef=on,sve=off
# A word that perf's tables of events must have.
known_vendor=cortex
