// SPDX-License-Identifier: GPL-2.0
/* See own-functions.h. */
#include <fnmatch.h>
#include <string.h>
#include <linux/kernel.h>

#include "kernel.h"
#include "own-functions.h"

/* The first match counts. Other tools that hook functions run some of these too. */
static const struct {
	const char *pattern;
	int flags;
} own_functions[] = {
	/* The tracker. */
	{ "__lock_tracker_*_lock",	OWN_ALONE },
	{ "__lock_tracker_*",		OWN_WITH_CALLEES | OWN_ENTRY },
	{ "lock_tracker_monotonic",	OWN_WITH_CALLEES },
	{ "*e_rwsem_slowpath",		OWN_WITH_CALLEES },
	{ "non_owner_hold_*",		OWN_WITH_CALLEES },
	/* Our BPF programs, and their functions that are not inlined. */
	{ "bpf_prog_*_l[hk]_*",		OWN_WITH_CALLEES },
	{ "bpf_prog_*_l[hk][it]_*",	OWN_WITH_CALLEES },
	{ "bpf_prog_*_lock_*",		OWN_WITH_CALLEES },
	{ "bpf_prog_*_hold_*",		OWN_WITH_CALLEES },
	{ "bpf_prog_*_step",		OWN_WITH_CALLEES },
	/* The way to a fentry or fexit program. */
	{ "bpf_trampoline_*",		OWN_ALONE | OWN_ENTRY },
	{ "__bpf_prog_enter*",		OWN_WITH_CALLEES },
	{ "__bpf_prog_exit*",		OWN_WITH_CALLEES },
	{ "__bpf_tramp_e*",		OWN_WITH_CALLEES },
	/* The way to a kprobe.multi program. */
	{ "kprobe_multi_link_*",	OWN_WITH_CALLEES | OWN_ENTRY },
	{ "*fprobe_*",			OWN_WITH_CALLEES },
	{ "function_graph_enter*",	OWN_WITH_CALLEES },
	{ "ftrace_graph_func",		OWN_WITH_CALLEES },
	{ "*ftrace_ops_*_func",		OWN_WITH_CALLEES },
	{ "ftrace_*call*",		OWN_WITH_CALLEES },
	{ "ftrace_trampoline",		OWN_WITH_CALLEES },

	{ "do_raw_*_unlock",		OWN_CALLER },
};

/* The OWN_* flags of the function called @name. */
int own_function__flags(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(own_functions); i++) {
		if (!fnmatch(own_functions[i].pattern, name, 0))
			return own_functions[i].flags;
	}
	for (const struct lock_function *fn = lock_functions; fn->name; fn++) {
		if (!strcmp(fn->name, name))
			return OWN_CALLER;
	}
	return 0;
}
