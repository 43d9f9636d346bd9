// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the memory maps of processes as perf top does, from the records of mmap, exec, fork
 * and exit. Those of a process that was there before are read from /proc when it first has a stall.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <perf/mmap.h>
#include <sys/wait.h>

#include "util/addr_location.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/machine.h"
#include "util/mmap.h"
#include "util/ordered-events.h"
#include "util/sample.h"
#include "util/symbol.h"
#include "util/synthetic-events.h"
#include "util/thread.h"
#include "util/tool.h"
#include "util/compat-6.12.h"

#include "user-symbols.h"

#define RING_PAGES	128
#define MAPS_TIMEOUT_S	1

/**
 * struct user_symbols - the processes of the machine
 * @machine: has their maps
 * @evlist: one event, which gets the records
 * @records: puts those of all CPUs in order
 * @exits: the records of exits, held back so that a stall is named before its process goes
 */
struct user_symbols {
	struct machine machine;
	struct evlist *evlist;
	struct ordered_events records;
	struct ordered_events exits;
};

static int deliver(struct ordered_events *queue, struct ordered_event *record)
{
	struct user_symbols *symbols = queue->data;
	struct perf_sample sample = { .time = record->timestamp };

	machine__process_event(&symbols->machine, record->event, &sample);
	return 0;
}

static int open_event(struct user_symbols *symbols)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
	};
	struct evsel *evsel;

	symbols->evlist = evlist__new();
	evsel = symbols->evlist ? evsel__new(&attr) : NULL;
	if (!evsel)
		return -ENOMEM;
	evlist__add(symbols->evlist, evsel);
	/* An evlist with no maps is opened on every online CPU. */
	return evlist__open(symbols->evlist) ?: evlist__do_mmap(symbols->evlist, RING_PAGES);
}

/* Return NULL with errno set on failure. */
struct user_symbols *user_symbols__new(void)
{
	struct user_symbols *symbols = zalloc(sizeof(*symbols));
	int err;

	symbol_conf.try_vmlinux_path = false;
	if (!symbols || symbol__init(NULL) ||
	    machine__init(&symbols->machine, "", HOST_KERNEL_ID)) {
		free(symbols);
		return NULL;
	}
	ordered_events__init(&symbols->records, deliver, symbols);
	ordered_events__init(&symbols->exits, deliver, symbols);
	symbols->records.copy_on_queue = true;
	symbols->exits.copy_on_queue = true;
	if (!open_event(symbols))
		return symbols;
	err = errno;
	user_symbols__delete(symbols);
	errno = err;
	return NULL;
}

/* Take in the records that have come. The processes that have exited last until the next call. */
void user_symbols__update(struct user_symbols *symbols)
{
	struct evlist *evlist = symbols->evlist;
	union perf_event *event;
	u64 time;

	ordered_events__flush(&symbols->exits, OE_FLUSH__FINAL);
	for (int i = 0; i < evlist__core(evlist)->nr_mmaps; i++) {
		struct perf_mmap *map = &evlist__mmap(evlist)[i].core;

		if (perf_mmap__read_init(map) < 0)
			continue;
		while ((event = perf_mmap__read_event(map))) {
			bool exit = event->header.type == PERF_RECORD_EXIT;

			if (!evlist__parse_sample_timestamp(evlist, event, &time))
				ordered_events__queue(exit ? &symbols->exits : &symbols->records,
						      event, time, 0, NULL);
			perf_mmap__consume(map);
		}
		perf_mmap__read_done(map);
	}
	ordered_events__flush(&symbols->records, OE_FLUSH__FINAL);
}

/* A struct perf_tool that writes the records that it is given to @fd. */
struct sender {
	struct perf_tool tool;
	int fd;
};

static int send_record(const struct perf_tool *tool, union perf_event *event,
		       struct perf_sample *sample __maybe_unused,
		       struct machine *machine __maybe_unused)
{
	return writen(container_of(tool, struct sender, tool)->fd, event, event->header.size) < 0;
}

/*
 * To read the maps of @pid takes its mmap_lock, which may be the lock that is stuck. So a child
 * reads them, and is killed by its alarm if that takes too long. @event is room for one record.
 */
static void read_in_child(struct machine *machine, pid_t pid, union perf_event *event)
{
	struct perf_sample sample = {};
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return;
	child = fork();
	if (!child) {
		struct sender sender = { .fd = ends[1] };

		alarm(MAPS_TIMEOUT_S);
		_exit(perf_event__synthesize_mmap_events(&sender.tool, event, pid, pid, send_record,
							 machine, false));
	}
	close(ends[1]);
	while (readn(ends[0], event, sizeof(event->header)) > 0 &&
	       readn(ends[0], &event->header + 1, event->header.size - sizeof(event->header)) > 0)
		machine__process_event(machine, event, &sample);
	close(ends[0]);
	if (child > 0)
		waitpid(child, NULL, 0);
}

/* Read the maps of @pid from /proc, unless that has been tried. */
void user_symbols__read_maps(struct user_symbols *symbols, pid_t pid)
{
	struct thread *thread = machine__findnew_thread(&symbols->machine, pid, pid);
	union perf_event *event = zalloc(sizeof(event->mmap2) + symbols->machine.id_hdr_size);

	if (thread && event && !thread__priv(thread))
		read_in_child(&symbols->machine, pid, event);
	if (thread)
		thread__set_priv(thread, symbols);
	thread__put(thread);
	free(event);
}

/* The function at @addr in the process @pid, or NULL. It lasts until user_symbols__update(). */
const char *user_symbols__function(struct user_symbols *symbols, pid_t pid, u64 addr)
{
	struct thread *thread = machine__findnew_thread(&symbols->machine, pid, pid);
	struct symbol *symbol = NULL;
	struct addr_location al;

	addr_location__init(&al);
	if (thread && !thread__find_map(thread, PERF_RECORD_MISC_USER, addr, &al))
		user_symbols__read_maps(symbols, pid);
	if (thread)
		symbol = thread__find_symbol(thread, PERF_RECORD_MISC_USER, addr, &al);
	addr_location__exit(&al);
	thread__put(thread);
	return symbol ? symbol->name : NULL;
}

void user_symbols__delete(struct user_symbols *symbols)
{
	if (!symbols)
		return;
	ordered_events__flush(&symbols->exits, OE_FLUSH__FINAL);
	ordered_events__free(&symbols->exits);
	ordered_events__free(&symbols->records);
	evlist__put(symbols->evlist);
	machine__exit(&symbols->machine);
	free(symbols);
}
