/* SPDX-License-Identifier: GPL-2.0 */
/* The filter term d_foliosz. This runs in a filter, and only reads its sample. */
#ifndef PERF_UTIL_BPF_SKEL_SAMPLE_FOLIO_H
#define PERF_UTIL_BPF_SKEL_SAMPLE_FOLIO_H

#include <linux/perf_data_folio.h>

/* Only a kernel that supports PERF_SAMPLE_DATA_FOLIO has data_folio. */
struct perf_sample_data___folio {
	__u64 sample_flags;
	__u64 data_folio;
} __attribute__((preserve_access_index));

/* The size of the sample's folio, or 0 if it has none. */
static __always_inline __u64 sample_folio_size(struct bpf_perf_event_data_kern *kctx)
{
	struct perf_sample_data___folio *data = (void *)kctx->data;

	if (!bpf_core_field_exists(data->data_folio) ||
	    !(data->sample_flags & PERF_SAMPLE_DATA_FOLIO))
		return 0;
	return PERF_FOLIO_SIZE(data->data_folio);
}

#endif /* PERF_UTIL_BPF_SKEL_SAMPLE_FOLIO_H */
