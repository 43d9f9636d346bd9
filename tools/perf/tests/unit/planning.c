// SPDX-License-Identifier: GPL-2.0
/* Plans lock terms on a saved kernel, for the tests of the planner and of each source. */
#include <stdio.h>
#include <stdlib.h>
#include <linux/string.h>

#include "planning.h"

struct planning planned;

/* Take the word that @text starts with, and return what follows it. */
static const char *take_word(struct planning *p, const char *text)
{
	struct filter_error error;
	struct lock_term term;

	if (strstarts(text, "--lock-hooks"))
		p->plan.no_tracker = true;
	if (strstarts(text, "--held-locks"))
		lock_query__add_lists(&p->query, "--held-locks");
	if (*text == '-')
		return strchrnul(text, ' ');

	if (!lock_term__starts(text) || lock_term__parse(&term, &text, &error) ||
	    lock_query__add(&p->query, &term) < 0) {
		fprintf(stderr, "# The test has a bad term: %s\n", text);
		abort();
	}
	lock_term__exit(&term);
	return text;
}

const struct lock_plan *planning__make(struct planning *p, struct test_kernel *k,
				       const char *words)
{
	lock_query__exit(&p->query);
	memset(p, 0, sizeof(*p));
	while (*words)
		words = skip_spaces(take_word(p, words));
	p->refused = lock_plan__make(&p->plan, &p->sources, &k->kernel, &p->query);
	scnprintf(p->messages, sizeof(p->messages), "%s", unit__messages());
	return &p->plan;
}

const char *planning__sources(const struct planning *p, int term)
{
	static char names[128];
	int len = 0;

	if (p->refused)
		return "refused";
	names[0] = '\0';
	for (int i = 0; i < p->sources.nr; i++) {
		if (p->sources.all[i].terms >> term & 1)
			len += scnprintf(names + len, sizeof(names) - len, "%s%s",
					 len ? " and " : "", p->sources.all[i].ops->name);
	}
	return names;
}
