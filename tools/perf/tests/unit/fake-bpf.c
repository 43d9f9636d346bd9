// SPDX-License-Identifier: GPL-2.0
/* Stands in for libbpf under source/hooks-attach.c. See fake-bpf.h. */
#include <errno.h>
#include <stdlib.h>
#include <api/fs/fs.h>
#include <bpf/bpf.h>
#include <linux/zalloc.h>

#include "util/bpf_skel/lock_hooks.skel.h"

#include "fake-bpf.h"

#define MAX_PROGRAMS	256

struct bpf_program {
	char name[64];
	bool autoload;
};

struct bpf_object {
	struct lock_hooks_bpf skel;
	struct lock_hooks_bpf__rodata rodata;
	struct bpf_program programs[MAX_PROGRAMS];
	int nr_programs;
};

struct fake_bpf fake_bpf;

static char attached[8192];

static void note(const char *text)
{
	size_t len = strlen(attached);

	scnprintf(attached + len, sizeof(attached) - len, "%s", text);
}

const char *fake_bpf__hooks(struct test_kernel *k, const char *words)
{
	int err = 0;

	PLAN(k, words);
	attached[0] = '\0';
	for_each_lock_source(source, &planned.sources) {
		if (planned.refused || !source->terms || source->ops != &lock_source_hooks)
			continue;
		err = source->ops->start(source, &k->kernel, -1);
		source->ops->stop(source, false);
	}
	return planned.refused || err ? "failed" : attached;
}

struct lock_hooks_bpf *lock_hooks_bpf__open(void)
{
	struct bpf_object *obj = zalloc(sizeof(*obj));

	obj->skel.obj = obj;
	obj->skel.rodata = &obj->rodata;
	return &obj->skel;
}

int lock_hooks_bpf__load(struct lock_hooks_bpf *skel)
{
	return fake_bpf.load_error;
}

void lock_hooks_bpf__destroy(struct lock_hooks_bpf *skel)
{
	free(skel->obj);
}

/* The object has every program that it is asked for. */
struct bpf_program *bpf_object__find_program_by_name(const struct bpf_object *obj, const char *name)
{
	struct bpf_program *program = &obj->skel.obj->programs[obj->skel.obj->nr_programs++];

	scnprintf(program->name, sizeof(program->name), "%s", name);
	return program;
}

int bpf_program__set_autoload(struct bpf_program *program, bool autoload)
{
	program->autoload = autoload;
	return 0;
}

/* These programs have no sections, so none is a fexit program. */
enum bpf_attach_type bpf_program__expected_attach_type(const struct bpf_program *program)
{
	return BPF_TRACE_FENTRY;
}

struct bpf_link *bpf_program__attach_kprobe_multi_opts(const struct bpf_program *program,
						       const char *pattern,
						       const struct bpf_kprobe_multi_opts *opts)
{
	if (!program->autoload || !strcmp(program->name, fake_bpf.cannot_attach ?: "")) {
		errno = EBUSY;
		return NULL;
	}
	note(program->name);
	for (size_t i = 0; opts && i < opts->cnt; i++) {
		note(i ? "," : "(");
		note(opts->syms[i]);
	}
	note(opts ? ")\n" : "\n");
	return malloc(1);
}

struct bpf_link *bpf_program__attach(const struct bpf_program *program)
{
	return bpf_program__attach_kprobe_multi_opts(program, NULL, NULL);
}

int bpf_link__destroy(struct bpf_link *link)
{
	free(link);
	return 0;
}

int libbpf_num_possible_cpus(void)
{
	return 2;
}

/* This is /proc/loadavg, of a machine with 20,000 threads. */
int procfs__read_str(const char *entry, char **text, size_t *size)
{
	*text = strdup("0.00 0.00 0.00 1/20000 12345\n");
	*size = strlen(*text);
	return 0;
}

int bpf_map__set_max_entries(struct bpf_map *map, __u32 max_entries)
{
	return 0;
}

int bpf_map__set_value_size(struct bpf_map *map, __u32 size)
{
	return 0;
}

int bpf_map__reuse_fd(struct bpf_map *map, int fd)
{
	return 0;
}

/*
 * hooks-attach.c refers to these too, but only in functions that no test calls. Each is given
 * its name in assembly, which saves repeating its parameters.
 */
#define NOT_FAKED(name)					\
	typeof(abort) fake_##name __asm__(#name);	\
	void fake_##name(void) { abort(); }

NOT_FAKED(bpf_link__fd)
NOT_FAKED(bpf_map__fd)
NOT_FAKED(bpf_map__max_entries)
NOT_FAKED(bpf_map__name)
NOT_FAKED(bpf_map__set_autocreate)
NOT_FAKED(bpf_map__value_size)
NOT_FAKED(bpf_map_lookup_elem)
NOT_FAKED(bpf_obj_get_info_by_fd)
NOT_FAKED(bpf_object__find_map_by_name)
NOT_FAKED(bpf_object__find_map_fd_by_name)
NOT_FAKED(bpf_program__fd)
