/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kselftest harness gives a test 30 seconds, which is meant for real hardware. An
 * emulated guest with lockdep is tens of times slower. A test that hangs still fails.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <unistd.h>

#define alarm(seconds)	alarm(20 * (seconds))
