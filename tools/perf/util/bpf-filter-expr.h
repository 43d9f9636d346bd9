/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_UTIL_BPF_FILTER_EXPR_H
#define PERF_UTIL_BPF_FILTER_EXPR_H

#include <stdbool.h>

struct filter_error;
struct list_head;

/* In bpf-filter.y: the lexer takes an unknown word for a path. */
extern int perf_bpf_filter_needs_path;

bool perf_bpf_filter__starts_with_term(const char *text);
int perf_bpf_filter__parse_expr(struct list_head *filters, const char *text,
				struct filter_error *error);

#endif /* PERF_UTIL_BPF_FILTER_EXPR_H */
