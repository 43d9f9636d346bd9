// SPDX-License-Identifier: GPL-2.0
/* A row of perf lock hold as text: a line of figures, and below that what its holders did. */
#include <inttypes.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "hold-table.h"

/* The lines below a row have a figure of this width first. */
#define FIGURE_WIDTH	19
#define TOP_PLACES	2
#define TOP_HOLDS	3
#define BAR_WIDTH	40
/* A share of less than this many percent is not worth a line. */
#define LEAST_PERCENT	0.05

static bool is_by_holder(const struct hold_format *format)
{
	return format->by == HOLD_BY_THREAD || format->by == HOLD_BY_CGROUP;
}

void hold_header__print_text(const struct hold_format *format)
{
	FILE *out = format->printer.out;

	fprintf(out, "%9s %9s %9s", "held", "on CPU", "off CPU");
	if (format->run->exact)
		fprintf(out, " %10s %9s %9s", "count", "mean", "max");
	fprintf(out, " %8s %9s  ", "awaited", "switched");
	if (is_by_holder(format))
		fprintf(out, "%s\n\n", format->by == HOLD_BY_THREAD ? "thread" : "cgroup");
	else
		fprintf(out, "%-14s  lock\n\n", "type");
}

static void print_figures(FILE *out, const struct hold_row *row, const struct hold_figures *figures)
{
	fprintf(out, "%9s %9s %9s", lock_time__text(figures->held_ns).text,
		lock_time__text(figures->on_cpu_ns).text,
		lock_time__text(figures->off_cpu_ns).text);
	if (figures->count != LOCK_UNKNOWN)
		fprintf(out, " %10" PRId64 " %9s %9s", figures->count,
			lock_time__text(figures->mean_ns).text,
			lock_time__text(figures->max_ns).text);
	if (figures->awaited_ns == LOCK_UNKNOWN)
		fprintf(out, " %8s", "-");
	else
		fprintf(out, " %7.1f%%", hold__percent(figures->awaited_ns, row->sums[SUM_HELD]));
	if (figures->switched == LOCK_UNKNOWN)
		fprintf(out, " %9s  ", "-");
	else
		fprintf(out, " %9" PRId64 "  ", figures->switched);
}

static void print_key(const struct hold_row *row, const struct hold_format *format)
{
	const struct lock_printer *printer = &format->printer;
	const struct hold_key *key = &row->key;
	char type[32];

	if (is_by_holder(format) && key->folded) {
		fputs(HOLD_OTHER, printer->out);
	} else if (format->by == HOLD_BY_THREAD) {
		lock_printer__task(printer, &key->task);
	} else if (format->by == HOLD_BY_CGROUP) {
		lock_printer__name(printer, key->task.cgroup);
	} else {
		lock_printer__name(printer, hold_row__type(row, type, sizeof(type)));
		fprintf(printer->out, "%*s", max(16 - (int)strlen(type), 1), "");
		lock_printer__name(printer, key->lock.name);
		if (key->lock.instance) {
			fputs(" of ", printer->out);
			lock_printer__name(printer, key->lock.instance);
		}
	}
	if (format->by == HOLD_BY_INSTANCE && key->lock.address)
		fprintf(printer->out, "  %#" PRIx64, (u64)key->lock.address);
	else if (format->by == HOLD_BY_INSTANCE)
		fputs("  " HOLD_OTHER, printer->out);
	fputc('\n', printer->out);
}

/* Start a line for a share, unless that is too small. */
static bool start_share(FILE *out, double percent, const char *what)
{
	if (percent >= LEAST_PERCENT)
		fprintf(out, "%*.1f%%  %s", FIGURE_WIDTH - 1, percent, what);
	return percent >= LEAST_PERCENT;
}

/* The first @max shares of one sort. All that were taken add up to @sum, and stand for @ns. */
static void print_shares(const struct hold_row *row, const struct lock_printer *printer,
			 enum hold_sharing sharing, int max, enum hold_sum sum, s64 ns)
{
	static const char * const phrases[HOLD_NR_SHARINGS] = {
		[SHARE_FUNCTIONS] = "running    ",
		[SHARE_ASLEEP] = "asleep     ",
		[SHARE_PREEMPTED] = "preempted  ",
		[SHARE_LOCKS] = "holding    ",
	};
	const struct hold_shares *shares = &row->shares[sharing];

	for (const struct hold_share *share = shares->all;
	     share && share < shares->all + min(shares->nr, max); share++) {
		if (!start_share(printer->out, hold__percent(share->ns, row->sums[sum]) * ns /
				 (row->sums[SUM_HELD] ?: 1), phrases[sharing]))
			break;
		lock_printer__name(printer, share->names[0]);
		for (int i = 1; i < HOLD_PLACE_NAMES && share->names[i]; i++) {
			fputs(sharing != SHARE_LOCKS ? " < " : i == 1 ? "  " : ":", printer->out);
			lock_printer__name(printer, share->names[i]);
		}
		fputc('\n', printer->out);
	}
}

static void print_example(const struct hold_example *example, const struct lock_printer *printer)
{
	fprintf(printer->out, "%*s  %-11s", FIGURE_WIDTH, lock_time__text(example->held_ns).text,
		example->ongoing ? "so far by" : "held by");
	lock_printer__task(printer, &example->task);
	if (example->start_ns == LOCK_UNKNOWN)
		fputs("  from before the run", printer->out);
	else
		fprintf(printer->out, "  from %.6f", (double)example->start_ns / NSEC_PER_SEC);
	if (example->instance && !strstarts(example->instance, "0x")) {
		fputs("  of ", printer->out);
		lock_printer__name(printer, example->instance);
	}
	fputc('\n', printer->out);
	if (!example->task.stack.nr || !printer->max_stack)
		return;
	fprintf(printer->out, "%*s  %-11s", FIGURE_WIDTH, "", "");
	lock_printer__stack(printer, &example->task.stack, printer->max_stack);
	fputc('\n', printer->out);
}

static void print_histogram(FILE *out, const struct hold_row *row)
{
	int first = 0, last = -1;
	s64 most = 0;

	for_each_hold_log2(log2) {
		s64 count = hold_row__count_from(row, log2);

		most = max(most, count);
		first = first ?: count ? log2 : 0;
		last = count ? log2 : last;
	}
	for (int log2 = first; log2 <= last; log2++) {
		s64 count = hold_row__count_from(row, log2);
		char bar[BAR_WIDTH + 2] = " ";

		memset(bar + 1, '#', count ? (double)count / most * (BAR_WIDTH - 1) + 1 : 0);
		fprintf(out, "%*s  to %7s %10" PRId64 "%s\n", FIGURE_WIDTH,
			lock_time__text(log2 > 1 ? 1LL << log2 : 0).text,
			lock_time__text(2LL << log2).text, count, count ? bar : "");
	}
}

int hold_row__print_text(const struct hold_row *row, const struct hold_format *format)
{
	struct hold_figures figures = hold_row__figures(row, format->run);
	const struct lock_printer *printer = &format->printer;
	FILE *out = printer->out;

	print_figures(out, row, &figures);
	print_key(row, format);
	print_shares(row, printer, SHARE_LOCKS, HOLD_TOP_SHARES, SUM_HELD, row->sums[SUM_HELD]);
	print_shares(row, printer, SHARE_ASLEEP, TOP_PLACES, SUM_PLACED, figures.off_cpu_ns);
	print_shares(row, printer, SHARE_PREEMPTED, 1, SUM_PLACED, figures.off_cpu_ns);
	print_shares(row, printer, SHARE_FUNCTIONS, HOLD_TOP_SHARES, SUM_SAMPLED,
		     figures.on_cpu_ns);
	start_share(out, hold__percent(figures.overhead_ns, row->sums[SUM_HELD]),
		    "overhead   of following locks\n");
	if (figures.count > 1)
		fprintf(out, "%*s  median; 90%% up to %s, 99%% up to %s\n", FIGURE_WIDTH,
			lock_time__text(figures.p50_ns).text, lock_time__text(figures.p90_ns).text,
			lock_time__text(figures.p99_ns).text);
	for (int i = 0; i < TOP_HOLDS && row->longest[i]; i++)
		print_example(row->longest[i], printer);
	if (format->histogram)
		print_histogram(out, row);
	return 0;
}
