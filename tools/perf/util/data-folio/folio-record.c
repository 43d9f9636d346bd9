// SPDX-License-Identifier: GPL-2.0
/* What perf record does about page and folio sizes before it touches its output. */
#include <errno.h>
#include <unistd.h>

#include "perf-sys.h"
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/record.h"

#include "data-folio.h"

/* Does the kernel reject @sample_type? Errors other than EINVAL are left to the real open. */
static bool kernel_refuses(u64 sample_type)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = sample_type,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	int fd = sys_perf_event_open(&attr, 0, -1, -1, 0);

	if (fd >= 0)
		close(fd);
	return fd < 0 && errno == EINVAL;
}

/* Return: 0, or an error that has been reported. */
int data_folio__prepare_record(struct record_opts *opts, struct evlist *evlist)
{
	struct evsel *evsel;

	if (opts->sample_data_folio) {
		/* The address also brings the data mappings, which the reports need. */
		opts->sample_address = true;
		opts->sample_data_page_size = true;
		if (kernel_refuses(PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_DATA_FOLIO)) {
			pr_err("--data-folio-size: this kernel cannot sample folios. That needs the Holdfast\n"
			       "patches and CONFIG_PERF_DATA_FOLIO=y. Use --data-page-size to get the size\n"
			       "that the MMU maps.\n");
			return -EOPNOTSUPP;
		}
	}

	evlist__for_each_entry(evlist, evsel) {
		if (opts->sample_data_page_size && evsel__match(evsel, SOFTWARE, SW_PAGE_FAULTS))
			pr_warning("%s fires before the page is there, so many samples will have no size.\n"
				   "Use minor-faults or major-faults, which fire after.\n",
				   evsel__name(evsel));
	}
	return 0;
}
