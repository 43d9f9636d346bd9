// SPDX-License-Identifier: GPL-2.0
/* How a sample's folio is shown, and the sort keys data_folio_size and data_folio_type. */
#include <errno.h>
#include <string.h>
#include <linux/kernel.h>

#include "util/data.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/hist.h"
#include "util/session.h"
#include "util/sort.h"

#include "data-folio.h"

const char *data_folio__type_name(u64 folio)
{
	static const char * const names[] = {
		[PERF_FOLIO_NONE]	= "none",
		[PERF_FOLIO_UNKNOWN]	= "unknown",
		[PERF_FOLIO_ANON]	= "anon",
		[PERF_FOLIO_FILE]	= "file",
		[PERF_FOLIO_SHMEM]	= "shmem",
		[PERF_FOLIO_HUGETLB]	= "hugetlb",
		[PERF_FOLIO_ZERO]	= "zero",
		[PERF_FOLIO_OTHER]	= "other",
	};
	u64 type = PERF_FOLIO_TYPE(folio);

	return names[type < ARRAY_SIZE(names) ? type : PERF_FOLIO_OTHER];
}

/* Refuse a folio report on a file without folio data, where every sample would seem unmapped. */
int data_folio__check_report(struct perf_session *session, bool summary)
{
	/* A pipe's events are not known yet. */
	if (perf_data__is_pipe(session->data) ||
	    evlist__combined_sample_type(session->evlist) & PERF_SAMPLE_DATA_FOLIO ||
	    !(summary || strstr(sort_order ?: "", "data_folio") ||
	      strstr(field_order ?: "", "data_folio")))
		return 0;
	pr_err("These samples have no folio sizes. Record with --data-folio-size.\n");
	return -EINVAL;
}

/* Does one of @keys need data type profiling? data_folio_type only sounds as if it did. */
bool sorts_by_data_type(const char *keys)
{
	static const char ours[] = "data_folio_";
	const long len = sizeof(ours) - 1;

	for (const char *at = keys; (at = strstr(at, "type")); at++) {
		if (at - keys < len || strncmp(at - len, ours, len))
			return true;
	}
	return false;
}

static int64_t compare(u64 left, u64 right)
{
	return (right > left) - (right < left);
}

static int64_t size_cmp(struct hist_entry *left, struct hist_entry *right)
{
	return compare(PERF_FOLIO_SIZE(left->data_folio), PERF_FOLIO_SIZE(right->data_folio));
}

static int size_snprintf(struct hist_entry *he, char *buf, size_t size, unsigned int width)
{
	char name[PAGE_SIZE_NAME_LEN];

	return scnprintf(buf, size, "%-*s", width,
			 get_page_size_name(PERF_FOLIO_SIZE(he->data_folio), name));
}

struct sort_entry sort_data_folio_size = {
	.se_header	= "Data Folio Size",
	.se_cmp		= size_cmp,
	.se_snprintf	= size_snprintf,
	.se_width_idx	= HISTC_DATA_FOLIO_SIZE,
};

static int64_t type_cmp(struct hist_entry *left, struct hist_entry *right)
{
	return compare(PERF_FOLIO_TYPE(left->data_folio), PERF_FOLIO_TYPE(right->data_folio));
}

static int type_snprintf(struct hist_entry *he, char *buf, size_t size, unsigned int width)
{
	return scnprintf(buf, size, "%-*s", width, data_folio__type_name(he->data_folio));
}

struct sort_entry sort_data_folio_type = {
	.se_header	= "Data Folio Type",
	.se_cmp		= type_cmp,
	.se_snprintf	= type_snprintf,
	.se_width_idx	= HISTC_DATA_FOLIO_TYPE,
};
