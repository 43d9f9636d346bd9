# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What the scripts know of x86-64. lib.sh sources it, and arm64.sh says what each name is for.

debian_arch=amd64
triplet=x86_64-linux-gnu
image_path=arch/x86/boot/bzImage
qemu_package=qemu-system-x86
qemu_machine=pc
serial_console=ttyS0
# QEMU 7.2's cmpxchg16b can leave any bits in EFLAGS. An interrupt then returns with TF set, and
# the kernel warns in exc_debug(), so SLUB has to do without it.
emulated_cpu=qemu64,+pdpe1gb,-cx16
counted_cpu=qemu64
known_vendor=GenuineIntel
