// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "engine/text.c"
#include "engine/words.c"

static void durations_are_exact_or_rounded_up(struct kunit *test)
{
	static const struct {
		const char *text;
		u64 ns;
	} cases[] = {
		{ "0", 0 }, { "7ns", 7 }, { "007us", 7000 }, { "250ms", 250000000 },
		{ "1.5s", 1500000000 }, { "1h30m", 5400 * SECOND }, { "2d", 172800 * SECOND },
		{ "0.1m", 6 * SECOND }, { "1m1ms", 60001000000 }, { "0.0000000001s", 1 },
		{ "1.0000000000000000000000001s", SECOND + 1 },
		{ "0.333333333333333333h", 1200 * SECOND },
		{ "18446744073709551614ns", U64_MAX - 1 }, { "18446744073709551616ns", U64_MAX },
		{ "213504d", U64_MAX }, { "213503d1d", U64_MAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *text = cases[i].text;
		u64 ns = 1;

		KUNIT_EXPECT_TRUE(test,
				  parse_duration((struct span){ text, text + strlen(text) }, &ns));
		KUNIT_EXPECT_EQ_MSG(test, ns, cases[i].ns, "%s", text);
	}
}

static void the_longest_event_fits(struct kunit *test)
{
	struct timewheel_event event = { U64_MAX, U64_MAX, 0, U64_MAX, U32_MAX, U32_MAX };
	char line[TW_TEXT_EVENT_SIZE + 1] = "";

	tw_text_format_event(line, &event);
	KUNIT_EXPECT_STREQ(test, line,
			   "18446744073709551615 data=18446744073709551615 count=4294967295 receipt=18446744073709551615 attempt=4294967295\n");
}

static struct kunit_case text_cases[] = {
	KUNIT_CASE(durations_are_exact_or_rounded_up),
	KUNIT_CASE(the_longest_event_fits),
	{}
};

static struct kunit_suite text_suite = { .name = "timewheel-text", .test_cases = text_cases };
kunit_test_suite(text_suite);
