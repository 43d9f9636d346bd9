// SPDX-License-Identifier: GPL-2.0
/* Makes a cgroup's name safe to print in each of perf stat's formats. */
#include "util/cgroup-names.h"
#include "util/printable.h"
#include "util/stat.h"

char *cgroup_name__printable(const char *name, const struct perf_stat_config *config)
{
	return printable_name(name, config->json_output,
			      config->csv_output ? config->csv_sep : NULL);
}
