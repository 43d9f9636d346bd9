// SPDX-License-Identifier: GPL-2.0
/* Makes a cgroup's name safe to print in each of perf stat's formats. */
#include <string.h>
#include <linux/ctype.h>

#include "util/cgroup-names.h"
#include "util/stat.h"
#include "util/strbuf.h"

/* The length of the well-formed UTF-8 sequence of several bytes at @s, or 0. */
static int utf8_length(const unsigned char *s)
{
	static const u32 least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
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
 * Whoever can make a cgroup chooses its name. JSON gets its own escapes. Other
 * output gets octal ones, as /proc/mounts has, since perf's CSV has no quoting.
 */
char *cgroup_name__printable(const char *name, const struct perf_stat_config *config)
{
	struct strbuf out = STRBUF_INIT;
	int err = strbuf_grow(&out, strlen(name));

	for (const char *s = name; !err && *s; ) {
		int len = utf8_length((const unsigned char *)s);
		unsigned char c = *s;
		bool odd = !len && !(isascii(c) && isprint(c));

		if (config->json_output)
			odd |= c == '"' || c == '\\';
		else if (config->csv_output)
			odd |= c == '"' || strchr(config->csv_sep, c);
		if (!config->json_output)
			odd |= c == '\\' && isdigit(s[1]);

		len = odd ? 1 : len ?: 1;
		if (odd)
			err = strbuf_addf(&out, config->json_output ? "\\u%04x" : "\\%03o", c);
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
