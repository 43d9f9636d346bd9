// SPDX-License-Identifier: GPL-2.0
/* Makes a name that any user can choose, such as a cgroup's or a thread's, safe to print. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/types.h>

#include "util/printable.h"
#include "util/strbuf.h"

/* The length of the UTF-8 sequence of several bytes at @s; 0 if it is malformed or a control. */
static int utf8_length(const unsigned char *s)
{
	static const u32 least[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	int len = s[0] >= 0xf8 ? 0 : s[0] >= 0xf0 ? 4 : s[0] >= 0xe0 ? 3 : s[0] >= 0xc0 ? 2 : 0;
	u32 code = s[0] & (0x7f >> len);

	for (int i = 1; i < len; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (s[i] & 0x3f);
	}
	return len && code >= least[len] && code <= 0x10ffff && code >> 11 != 0x1b ? len : 0;
}

/*
 * Return a copy of @name, to be freed, or NULL if memory runs out. For @json it has that format's
 * escapes. Other output gets octal ones, as /proc/mounts has, since perf's CSV has no quoting.
 * @separator is that of the CSV, or NULL.
 */
char *printable_name(const char *name, bool json, const char *separator)
{
	struct strbuf out = STRBUF_INIT;
	/* This ends the string even if @name is empty. */
	int err = strbuf_add(&out, "", 0);

	for (const char *s = name; !err && *s; ) {
		int len = utf8_length((const unsigned char *)s);
		unsigned char c = *s;
		bool odd = !len && !(isascii(c) && isprint(c));

		if (json)
			odd |= c == '"' || c == '\\';
		else if (separator)
			odd |= c == '"' || strchr(separator, c);
		if (!json)
			odd |= c == '\\' && isdigit(s[1]);

		len = odd ? 1 : len ?: 1;
		if (odd)
			err = strbuf_addf(&out, json ? "\\u%04x" : "\\%03o", c);
		else
			err = strbuf_add(&out, s, len);
		s += len;
	}
	if (err) {
		strbuf_release(&out);
		return NULL;
	}
	return strbuf_detach(&out, NULL);
}

/*
 * printable_name() for a field of CSV. A spreadsheet takes a field for a formula by its first
 * character, or by the first after any spaces that it trims, so such a character is escaped too.
 */
char *printable_field(const char *name, const char *separator)
{
	char first = name[strspn(name, " ")], *rest, *field;

	if (!first || !strchr("=+-@", first))
		return printable_name(name, false, separator);
	rest = printable_name(name + 1, false, separator);
	if (!rest || asprintf(&field, "\\%03o%s", *name, rest) < 0)
		field = NULL;
	free(rest);
	return field;
}
