/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_PRINTABLE_H
#define PERF_UTIL_PRINTABLE_H

#include <stdbool.h>

char *printable_name(const char *name, bool json, const char *separator);
char *printable_field(const char *name, const char *separator);

#endif /* PERF_UTIL_PRINTABLE_H */
