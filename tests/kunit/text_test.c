// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "engine/escapes.c"
#include "engine/text.c"
#include "engine/text_event.c"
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

/* Renders with @room for each piece. */
static const char *render(struct kunit *test, const struct tw_record *record, size_t room)
{
	struct tw_text_event *event = kunit_kmalloc(test, sizeof(*event), GFP_KERNEL);
	char *line = kunit_kzalloc(test, 512, GFP_KERNEL), *end = line;
	struct tw_text_place place = {};

	KUNIT_ASSERT_NOT_NULL(test, event);
	KUNIT_ASSERT_NOT_NULL(test, line);
	tw_text_event_load(event, record, NULL);
	while (!tw_text_event_is_over(event, &place))
		end += tw_text_event_render(event, &place, end, room);
	return line;
}

static void the_longest_event_fits(struct kunit *test)
{
	struct tw_record record = {
		{ .payload_size = 1, .attempt = U32_MAX, .id = U64_MAX, .data = U64_MAX,
		  .receipt = U64_MAX, .count = U64_MAX }, "", "x"
	};

	KUNIT_EXPECT_STREQ(test, render(test, &record, 256),
			   "18446744073709551615 data=18446744073709551615 count=4294967295 receipt=18446744073709551615 attempt=4294967295 payload=x\n");
}

static void an_event_is_the_same_in_pieces_of_any_size(struct kunit *test)
{
	struct tw_record record = {
		{ .payload_size = 17, .key_size = 3, .count = 1 }, "007",
		"{\"a\":\"% #\n\0\x7f\xff\"}~!"
	};

	for (size_t room = 1; room < 20; room++)
		KUNIT_EXPECT_STREQ(test, render(test, &record, room),
				   "%3007 data=0 count=1 payload={\"a\":\"%25%20%23%0A%00%7F%FF\"}~!\n");
}

/* The search by words against one by bytes, with each byte in each place. */
static void plain_bytes_are_skipped_exactly(struct kunit *test)
{
	for (unsigned int byte = 0; byte < 256; byte++) {
		bool plain = byte > ' ' && byte < 0x7f && byte != '#' && byte != '%';
		bool breaks = !byte || byte == '\n' || byte == '#';

		for (int at = 0; at < 19; at++) {
			char text[] = "$!\"~$!\"~$!\"~$!\"~$!\"";

			text[at] = byte;
			KUNIT_EXPECT_EQ(test, tw_skip_plain(text, text + 19) - text,
					plain ? 19 : at);
			KUNIT_EXPECT_EQ(test, tw_text_find_break(text, text + 19) - text,
					breaks ? at : 19);
		}
	}
}

/* The example in the paper that defines SipHash. */
static void keys_are_hashed_with_siphash(struct kunit *test)
{
	static const siphash_key_t key = { { 0x0706050403020100, 0x0f0e0d0c0b0a0908 } };
	u8 bytes[15] __aligned(8);

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = i;
	KUNIT_EXPECT_EQ(test, siphash(bytes, sizeof(bytes), &key), 0xa129ca6149be45e5);
}

static struct kunit_case text_cases[] = {
	KUNIT_CASE(durations_are_exact_or_rounded_up),
	KUNIT_CASE(the_longest_event_fits),
	KUNIT_CASE(an_event_is_the_same_in_pieces_of_any_size),
	KUNIT_CASE(plain_bytes_are_skipped_exactly),
	KUNIT_CASE(keys_are_hashed_with_siphash),
	{}
};

static struct kunit_suite text_suite = { .name = "timewheel-text", .test_cases = text_cases };
kunit_test_suite(text_suite);
