// SPDX-License-Identifier: GPL-2.0
/* Hands the table of members.h to BPF programs. On failure these return -1 and set errno. */
#include <string.h>
#include <unistd.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>

#include "members.h"

/* Return the descriptor of a new map that has @members. */
int lock_members__new_map(const struct lock_members *members)
{
	size_t size = members->nr_cells * sizeof(*members->cells);
	void *cells;
	int map;

	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = BPF_F_MMAPABLE);

	map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "lock_members", sizeof(u32),
			     sizeof(*members->cells), members->nr_cells ?: 1, &opts);
	if (map < 0 || !size)
		return map < 0 ? -1 : map;
	cells = mmap(NULL, size, PROT_WRITE, MAP_SHARED, map, 0);
	if (cells == MAP_FAILED) {
		close(map);
		return -1;
	}
	memcpy(cells, members->cells, size);
	munmap(cells, size);
	return map;
}

/* Make an @object that is open and not yet loaded use such a @map. */
int lock_members__use_map(struct bpf_object *object, int map)
{
	struct bpf_map *own = bpf_object__find_map_by_name(object, "lock_members");

	return bpf_map__set_autocreate(own, true) || bpf_map__reuse_fd(own, map) ? -1 : 0;
}

/* Both of the above, for the only object that needs the table. */
int lock_members__share(const struct lock_members *members, struct bpf_object *object)
{
	int map = lock_members__new_map(members), err;

	if (map < 0)
		return -1;
	err = lock_members__use_map(object, map);
	close(map);
	return err;
}
