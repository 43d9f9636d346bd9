// SPDX-License-Identifier: GPL-2.0
/* A name stays text, whatever its bytes are. */
#include <locale.h>
#include <stdlib.h>

#include "util/printable.h"

#include "unit.h"
#include "kselftest_harness.h"

TEST(escapes)
{
	static const char * const rows[][4] = {
		/* A name, and then the same as text, as CSV with semicolons, and as JSON. */
		{ "", "", "", "" },
		{ "a b;\"", "a b;\"", "a b\\073\\042", "a b;\\u0022" },
		{ "\n\033\177", "\\012\\033\\177", "\\012\\033\\177", "\\u000a\\u001b\\u007f" },
		/* Only a backslash that looks like an escape needs one. systemd's have an x. */
		{ "\\x2d\\0", "\\x2d\\1340", "\\x2d\\1340", "\\u005cx2d\\u005c0" },
		/* A terminal takes U+009B for ESC [. */
		{ "\xc2\x9b", "\\302\\233", "\\302\\233", "\\u00c2\\u009b" },
		/* The kernel can cut a thread's name in the middle of a character. */
		{ "\xc3\xa9\xe2", "\xc3\xa9\\342", "\xc3\xa9\\342", "\xc3\xa9\\u00e2" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		for (int form = 1; form <= 3; form++) {
			char *safe = printable_name(rows[i][0], form == 3, form == 2 ? ";" : NULL);

			EXPECT_STREQ(rows[i][form], safe);
			free(safe);
		}
	}
}

TEST(no_field_is_a_formula)
{
	static const char * const rows[][2] = {
		{ "=1+1", "\\0751+1" }, { "+1", "\\0531" }, { "-.slice", "\\055.slice" },
		{ "@a;=b", "\\100a\\073=b" }, { "  =1", "\\040 =1" }, { "\t=1", "\\011=1" },
		{ "a=b", "a=b" }, { " a", " a" }, { "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		char *safe = printable_field(rows[i][0], ";");

		EXPECT_STREQ(rows[i][1], safe);
		free(safe);
	}
}

/* The C library is the judge of what is UTF-8, except that it knows no end of Unicode. */
TEST(only_valid_utf8_is_left_alone)
{
	static const u8 edges[] = {
		'a', 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc2, 0xe0, 0xed, 0xf0, 0xf4, 0xf8,
	};

	if (!setlocale(LC_CTYPE, "C.UTF-8"))
		SKIP(return, "there is no locale C.UTF-8");
	for (int n = 0; n < 14 * 14 * 14 * 14; n++) {
		char name[5] = {}, *safe;
		wchar_t wide[5];
		bool valid;

		for (int i = 0, rest = n; i < 4; i++, rest /= 14)
			name[i] = edges[rest % 14];
		valid = mbstowcs(wide, name, 5) != (size_t)-1;
		for (int i = 0; valid && wide[i]; i++)
			valid = wide[i] == 'a' || (wide[i] >= 0xa0 && wide[i] <= 0x10ffff);
		safe = printable_name(name, false, NULL);
		ASSERT_EQ(valid, !strcmp(name, safe))
			TH_LOG("%s", safe);
		free(safe);
	}
}

TEST_HARNESS_MAIN
