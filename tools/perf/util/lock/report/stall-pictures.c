// SPDX-License-Identifier: GPL-2.0
/* Draws a stall: as stacks that share its time out among its holders, and on a timeline. */
#include <errno.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "pictures.h"
#include "stall.h"

/* A release and its wake-up are seen by one BPF program, but not at quite the same time. */
#define SAME_MOMENT_NS	NSEC_PER_MSEC

static int fold_wait(struct lock_folded *folded, struct strbuf *line,
		     const struct stall_wait *wait);

/* Add the time of @holder in each state. Its stack is that of one state, or of its own wait. */
static int fold_holder(struct lock_folded *folded, struct strbuf *line,
		       const struct stall_holder *holder)
{
	const struct stall_wait *inner = holder->waiting_for;
	s64 waited = inner ? min(max_t(s64, inner->ns, 0), holder->held_ns) : 0;
	s64 left = holder->held_ns - waited, ns[STALL_NR_STATES];
	size_t without_stack;
	char text[128];

	scnprintf(text, sizeof(text), "%s%s", holder->role == ROLE_WOKEN ? "[woken] " : "",
		  holder->task.comm ?: UNKNOWN_FUNCTION);
	if (folded_line__add(line, text))
		return -ENOMEM;
	without_stack = line->len;
	if (folded_line__add_stack(line, &holder->task.stack))
		return -ENOMEM;

	/* A task that waits for a lock mostly sleeps, and otherwise spins. */
	for (int i = 0; i < STALL_NR_STATES; i++) {
		int state = (STALL_ASLEEP + i) % STALL_NR_STATES;
		s64 all = max_t(s64, holder->ns[state], 0), in_wait = min(all, waited);

		ns[state] = min(all - in_wait, left);
		waited -= in_wait;
		left -= ns[state];
	}
	if (holder->state != LOCK_UNKNOWN) {
		scnprintf(text, sizeof(text), "[%s]", stall_state_names[holder->state]);
		lock_folded__add(folded, line, text, ns[holder->state]);
	}
	if (!stall_holder__next_wait(holder))
		strbuf_setlen(line, without_stack);
	if (inner && inner->ns > 0) {
		scnprintf(text, sizeof(text), "[waits for %s]", inner->lock.name ?: "a lock");
		if (folded_line__add(line, text) || fold_wait(folded, line, inner))
			return -ENOMEM;
	}
	strbuf_setlen(line, without_stack);
	for (int state = 0; state < STALL_NR_STATES; state++) {
		scnprintf(text, sizeof(text), "[%s]", stall_state_names[state]);
		lock_folded__add(folded, line, text, state == holder->state ? 0 : ns[state]);
	}
	lock_folded__add(folded, line, "[state not known]", left);
	return 0;
}

static int fold_wait(struct lock_folded *folded, struct strbuf *line, const struct stall_wait *wait)
{
	size_t len = line->len;

	lock_folded__add(folded, line, "[holder not known]", max_t(s64, wait->unknown_ns, 0));
	for_each_stall_holder(holder, wait) {
		if (holder->held_ns != LOCK_UNKNOWN && fold_holder(folded, line, holder))
			return -ENOMEM;
		strbuf_setlen(line, len);
	}
	return 0;
}

/* Draw an arrow to the task @to, which was woken at @time, from the release that did that. */
static void draw_arrow(struct lock_timeline *timeline, const struct stall_wait *wait,
		       const struct lock_task *to, s64 time)
{
	const struct stall_holder *from = NULL;
	s64 released = time - SAME_MOMENT_NS;

	for_each_stall_holder(holder, wait) {
		for (int i = 0; holder->role != ROLE_WOKEN && i < holder->nr_spans; i++) {
			const struct holder_span *span = &holder->spans[i];

			if (span->state == SPAN_OF_HOLD && span->end_ns <= time + 1 &&
			    span->end_ns > released) {
				released = span->end_ns;
				from = holder;
			}
		}
	}
	if (from && from->task.id != to->id)
		lock_timeline__add_arrow(timeline, &from->task, released, to, time);
}

static void draw_wait(struct lock_timeline *timeline, const struct stall_wait *wait);

static void draw_holder(struct lock_timeline *timeline, const struct stall_wait *wait,
			const struct stall_holder *holder)
{
	struct lock_task without_stack = holder->task;
	struct named_lock lock = wait->lock;

	without_stack.stack.nr = 0;
	if (holder->role != ROLE_WOKEN)
		lock.mode = holder->role == ROLE_READER ? LOCK_MODE_READ : LOCK_MODE_WRITE;
	/* That is the waiter's function, and the holder's is not known. */
	if (lock.name && strstr(lock.name, "()"))
		lock.name = lock.place;
	for (const struct holder_span *span = holder->spans;
	     span < holder->spans + holder->nr_spans; span++) {
		struct timeline_slice slice = {
			.task = span->state == holder->state ? &holder->task : &without_stack,
			.lock = &lock, .start_ns = span->start_ns, .end_ns = span->end_ns,
		};

		if (span->state == SPAN_OF_WAIT && holder->waiting_for) {
			slice.type = SLICE_WAIT;
			slice.lock = &holder->waiting_for->lock;
		} else if (span->state == SPAN_OF_HOLD) {
			slice.type = holder->role == ROLE_WOKEN ? SLICE_WOKEN : SLICE_HOLD;
		} else if (span->state < STALL_NR_STATES) {
			slice.type = SLICE_STATE;
			slice.lock = NULL;
			slice.state = stall_state_names[span->state];
		} else {
			continue;
		}
		lock_timeline__add(timeline, &slice);
		if (slice.type == SLICE_WOKEN)
			draw_arrow(timeline, wait, &holder->task, span->start_ns);
	}
	if (holder->waiting_for)
		draw_wait(timeline, holder->waiting_for);
}

static void draw_wait(struct lock_timeline *timeline, const struct stall_wait *wait)
{
	for_each_stall_holder(holder, wait)
		draw_holder(timeline, wait, holder);
}

static bool ends_woken(const struct stall *stall)
{
	for_each_stall_holder(holder, &stall->wait) {
		if (holder->role == ROLE_WOKEN && holder->task.id == stall->waiter.id)
			return true;
	}
	return false;
}

/* A stall that began before perf has no times, and is left out. */
void lock_pictures__add_stall(const struct lock_pictures *pictures, const struct stall *stall)
{
	const struct stall_wait *wait = &stall->wait;
	struct strbuf line = STRBUF_INIT;

	if (stall->start_ns == LOCK_UNKNOWN || wait->ns == LOCK_UNKNOWN)
		return;
	if (pictures->folded) {
		if (folded_line__add(&line, wait->lock.name) ||
		    fold_wait(pictures->folded, &line, wait))
			pictures->folded->err = -ENOMEM;
		/* The holders of this one are from a snapshot, which does not tell for how long. */
		if (wait->unknown_ns == LOCK_UNKNOWN)
			lock_folded__add(pictures->folded, &line, "[holder not known]", wait->ns);
		strbuf_release(&line);
	}
	if (!pictures->timeline)
		return;
	lock_timeline__add(pictures->timeline, &(struct timeline_slice){
		&stall->waiter, SLICE_WAIT, &wait->lock, NULL, stall->start_ns,
		stall->start_ns + wait->ns,
	});
	draw_wait(pictures->timeline, wait);
	/* A waiter that spins is not woken, and takes the lock as it is released. */
	if (!(stall->flags & (WAIT_ONGOING | WAIT_FAILED)) && !ends_woken(stall))
		draw_arrow(pictures->timeline, wait, &stall->waiter,
			   stall->start_ns + wait->ns - 1);
}
