// SPDX-License-Identifier: GPL-2.0
/*
 * Pins the filter program that unprivileged users share. bpf_object__pin() and
 * bpf_object__unpin() will not do, as they stop at a program or map that was not loaded.
 */
#include <string.h>
#include <linux/kernel.h>
#include <linux/limits.h>

#include "program.h"
#include "skel.h"

#define PINNED_PROGRAM	"%s/perf_sample_filter"

int perf_bpf_filter__pin_all(struct sample_filter_bpf *skel, const char *path)
{
	int err = bpf_object__pin_maps(skel->obj, path);
	char file[PATH_MAX];

	if (err)
		return err;
	scnprintf(file, sizeof(file), PINNED_PROGRAM, path);
	err = bpf_program__pin(skel->progs.perf_sample_filter, file);
	if (err)
		perf_bpf_filter__unpin_all(skel, path);
	return err;
}

int perf_bpf_filter__unpin_all(struct sample_filter_bpf *skel, const char *path)
{
	char file[PATH_MAX];
	struct bpf_map *map;
	int err;

	scnprintf(file, sizeof(file), PINNED_PROGRAM, path);
	err = bpf_program__unpin(skel->progs.perf_sample_filter, file);
	bpf_object__for_each_map(map, skel->obj) {
		if (!bpf_map__autocreate(map))
			continue;
		scnprintf(file, sizeof(file), "%s/%s", path, bpf_map__name(map));
		/* bpffs takes no dots, so libbpf pins "x.rodata" as "x_rodata". */
		for (char *dot = file + strlen(path); (dot = strchr(dot, '.')); )
			*dot = '_';
		err = bpf_map__unpin(map, file) ?: err;
	}
	return err;
}
