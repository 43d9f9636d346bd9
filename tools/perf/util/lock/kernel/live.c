// SPDX-License-Identifier: GPL-2.0
/* The struct lock_reader (see reader.h) that queries the running kernel. */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <symbol/kallsyms.h>

#include "util/debug.h"
#include "util/hashmap.h"
#include "util/bpf_skel/lock/layout.h"
#include "util/bpf_skel/lock_read_memory.skel.h"
#include "util/lock/query/words.h"

#include "reader.h"

#ifdef __x86_64__
#include "arch/x86/util/cpuid.h"
#endif

#define SEARCH_CHUNK	(16 * LOCK_PAGE_SIZE)

/**
 * struct live_reader - what is open while the running kernel is asked
 * @reader: its operations
 * @btf: of vmlinux
 * @functions: the names of the functions in @btf, as there are some 60,000 to search
 * @skel: reads memory; NULL until that is first needed
 * @chunk: for live_search()
 */
struct live_reader {
	struct lock_reader reader;
	struct btf *btf;
	struct hashmap functions;
	struct lock_read_memory_bpf *skel;
	char chunk[SEARCH_CHUNK];
};

static struct live_reader *live_of(struct lock_reader *reader)
{
	return container_of(reader, struct live_reader, reader);
}

static bool is_guest(void)
{
#ifdef __x86_64__
	unsigned int eax, ebx, ecx, edx;

	cpuid(1, 0, &eax, &ebx, &ecx, &edx);
	return ecx >> 31;
#else
	return false;
#endif
}

static int live_fact(struct lock_reader *reader, enum lock_fact fact, const char *name,
		     const char *member)
{
	struct live_reader *live = live_of(reader);
	int value;

	switch (fact) {
	case LOCK_FACT_SIZE:
		return lock_btf__size(live->btf, name);
	case LOCK_FACT_OFFSET:
		return lock_btf__offset(live->btf, name, member);
	case LOCK_FACT_ENUM:
		return lock_btf__enum(live->btf, name, member);
	case LOCK_FACT_FUNCTION:
		return hashmap__find(&live->functions, name, NULL) ? 1 : -1;
	case LOCK_FACT_SYSFS:
		return sysfs__read_int(name, &value) ? -1 : value;
	case LOCK_FACT_SYSCTL:
		return sysctl__read_int(name, &value) ? -1 : value;
	case LOCK_FACT_GUEST:
		return is_guest() ? 1 : -1;
	default:
		return -1;
	}
}

static int live_symbols(struct lock_reader *reader __maybe_unused, lock_symbol_fn fn, void *arg)
{
	return kallsyms__parse("/proc/kallsyms", arg, fn) ? -EIO : 0;
}

static void live_slab_aliases(struct lock_reader *reader __maybe_unused, lock_slab_alias_fn fn,
			      void *arg)
{
	char path[PATH_MAX];
	struct dirent *entry;
	DIR *dir;

	scnprintf(path, sizeof(path), "%s/kernel/slab", sysfs__mountpoint() ?: "/sys");
	dir = opendir(path);
	if (!dir)
		return;
	while ((entry = readdir(dir))) {
		ssize_t len = readlinkat(dirfd(dir), entry->d_name, path, sizeof(path) - 1);

		if (len > 0) {
			path[len] = '\0';
			fn(arg, entry->d_name, path);
		}
	}
	closedir(dir);
}

/* The caller explains a failure, so the verifier's log is shown only with -v. */
static int load_program(struct live_reader *live)
{
	libbpf_print_fn_t print = libbpf_set_print(NULL);

	if (verbose > 0)
		libbpf_set_print(print);
	live->skel = lock_read_memory_bpf__open_and_load();
	libbpf_set_print(print);
	return live->skel ? 0 : -errno;
}

static int live_read(struct lock_reader *reader, u64 addr, void *buf, size_t size)
{
	struct live_reader *live = live_of(reader);
	int ret = live->skel ? 0 : load_program(live);

	while (live->skel && size) {
		size_t len = min(size, (size_t)(LOCK_PAGE_SIZE - addr % LOCK_PAGE_SIZE));
		int program = bpf_program__fd(live->skel->progs.lock_read_memory);

		LIBBPF_OPTS(bpf_test_run_opts, run);

		live->skel->bss->read_addr = addr;
		live->skel->bss->read_size = len;
		if (bpf_prog_test_run_opts(program, &run)) {
			ret = -errno;
			break;
		}
		if (run.retval)
			ret = -EFAULT;
		memcpy(buf, live->skel->bss->read_data, len);
		addr += len;
		buf += len;
		size -= len;
	}
	memset(buf, 0, size);
	return ret;
}

static u64 live_search(struct lock_reader *reader, u64 start, u64 end, const void *bytes,
		       size_t size)
{
	char *chunk = live_of(reader)->chunk;

	/* The chunks overlap, so that @bytes are found also where one ends. */
	for (; start < end; start += SEARCH_CHUNK - size) {
		size_t len = min((u64)SEARCH_CHUNK, end - start);
		const char *found;

		live_read(reader, start, chunk, len);
		found = memmem(chunk, len, bytes, size);
		if (found)
			return start + (found - chunk);
	}
	return 0;
}

static void live_close(struct lock_reader *reader)
{
	struct live_reader *live = live_of(reader);

	lock_read_memory_bpf__destroy(live->skel);
	hashmap__clear(&live->functions);
	btf__free(live->btf);
	free(live);
}

static size_t hash_name(long key, void *ctx __maybe_unused)
{
	return str_hash((const char *)key);
}

static bool same_name(long left, long right, void *ctx __maybe_unused)
{
	return !strcmp((const char *)left, (const char *)right);
}

static int index_functions(struct live_reader *live)
{
	int err = 0;

	for (u32 id = 1; !err && id < btf__type_cnt(live->btf); id++) {
		const struct btf_type *type = btf__type_by_id(live->btf, id);
		const char *name = btf__name_by_offset(live->btf, type->name_off);

		if (btf_is_func(type))
			err = hashmap__append(&live->functions, name, 0);
	}
	return err;
}

/* Return the reader, or report an error about @who and return NULL. */
struct lock_reader *lock_reader__open_live(const char *who)
{
	struct live_reader *live = zalloc(sizeof(*live));
	char path[PATH_MAX];

	if (!live) {
		lock__error(who, "out of memory.");
		return NULL;
	}
	live->reader = (struct lock_reader){
		.fact = live_fact,
		.symbols = live_symbols,
		.slab_aliases = live_slab_aliases,
		.read = live_read,
		.search = live_search,
		.close = live_close,
	};
	hashmap__init(&live->functions, hash_name, same_name, NULL);

	scnprintf(path, sizeof(path), "%s/kernel/btf/vmlinux", sysfs__mountpoint() ?: "/sys");
	live->btf = btf__parse_raw(path);
	if (live->btf && !index_functions(live))
		return &live->reader;
	lock__error(who, "cannot read the kernel's BTF from %s: %m.\n"
		    "Boot a kernel that has CONFIG_DEBUG_INFO_BTF=y.", path);
	live_close(&live->reader);
	return NULL;
}
