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
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <symbol/kallsyms.h>

#include "util/debug.h"
#include "util/bpf_skel/lock/layout.h"
#include "util/bpf_skel/lock_read_memory.skel.h"
#include "util/lock/query/words.h"

#include "members.h"
#include "quiet-libbpf.h"
#include "reader.h"

#ifdef __x86_64__
#include "arch/x86/util/cpuid.h"
#endif

#define SEARCH_CHUNK	(16 * LOCK_PAGE_SIZE)

/**
 * struct live_reader - what is open while the running kernel is asked
 * @reader: its operations
 * @btf: of vmlinux
 * @skel: reads memory; NULL until that is first needed
 * @chunk: for live_search()
 */
struct live_reader {
	struct lock_reader reader;
	struct lock_btf *btf;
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
		return lock_btf__has_function(live->btf, name) ? 1 : -1;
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

static int live_slab_caches(struct lock_reader *reader)
{
	struct lock_read_memory_bpf *skel;
	libbpf_print_fn_t print;
	int fd = -1;

	if (lock_btf__size(live_of(reader)->btf, "bpf_iter__kmem_cache") < 0)
		return -1;
	/* To load this, libbpf reads BTF again. So it has an object of its own, made on demand. */
	print = quiet_libbpf();
	skel = lock_read_memory_bpf__open();
	if (skel && !bpf_program__set_autoload(skel->progs.lock_list_caches, true) &&
	    !lock_read_memory_bpf__load(skel))
		skel->links.lock_list_caches = bpf_program__attach(skel->progs.lock_list_caches);
	if (skel && skel->links.lock_list_caches)
		fd = bpf_iter_create(bpf_link__fd(skel->links.lock_list_caches));
	lock_read_memory_bpf__destroy(skel);
	libbpf_set_print(print);
	return max(fd, -1);
}

static int load_program(struct live_reader *live)
{
	libbpf_print_fn_t print = quiet_libbpf();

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

static int live_name(struct lock_reader *reader, u64 addr, char *buf, size_t size)
{
	struct live_reader *live = live_of(reader);
	int err = live->skel ? 0 : load_program(live);
	const char *name;

	LIBBPF_OPTS(bpf_test_run_opts, run);

	if (err)
		return err;
	live->skel->bss->read_addr = addr;
	name = live->skel->bss->read_data;
	if (bpf_prog_test_run_opts(bpf_program__fd(live->skel->progs.lock_name_address), &run))
		return -errno;
	/* What is in no symbol is printed as a number. */
	if (run.retval || !strncmp(name, "0x", 2))
		return -ENOENT;
	scnprintf(buf, size, "%.*s", (int)strcspn(name, "/ "), name);
	return 0;
}

static void live_members(struct lock_reader *reader, struct lock_kernel *kernel)
{
	char path[PATH_MAX];

	scnprintf(path, sizeof(path), "%s/kernel/btf", sysfs__mountpoint() ?: "/sys");
	lock_members__from_btf(kernel, live_of(reader)->btf, path);
}

static void live_close(struct lock_reader *reader)
{
	struct live_reader *live = live_of(reader);

	lock_read_memory_bpf__destroy(live->skel);
	lock_btf__close(live->btf);
	free(live);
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
		.slab_caches = live_slab_caches,
		.read = live_read,
		.search = live_search,
		.name = live_name,
		.members = live_members,
		.close = live_close,
	};

	scnprintf(path, sizeof(path), "%s/kernel/btf/vmlinux", sysfs__mountpoint() ?: "/sys");
	live->btf = lock_btf__open(path);
	if (live->btf)
		return &live->reader;
	lock__error(who, "cannot read the kernel's BTF from %s: %m.\n"
		    "Boot a kernel that has CONFIG_DEBUG_INFO_BTF=y.", path);
	live_close(&live->reader);
	return NULL;
}
