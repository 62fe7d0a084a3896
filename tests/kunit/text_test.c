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
		  .receipt = U64_MAX, .count = U64_MAX }, .key = "", .payload = "x"
	};

	KUNIT_EXPECT_STREQ(test, render(test, &record, 256),
			   "18446744073709551615 data=18446744073709551615 count=4294967295 receipt=18446744073709551615 attempt=4294967295 payload=x\n");
}

static void an_event_is_the_same_in_pieces_of_any_size(struct kunit *test)
{
	struct tw_record record = {
		{ .payload_size = 17, .key_size = 3, .count = 1 }, .key = "007",
		.payload = "{\"a\":\"% #\n\0\x7f\xff\"}~!"
	};

	for (size_t room = 1; room < 20; room++)
		KUNIT_EXPECT_STREQ(test, render(test, &record, room),
				   "007 data=0 count=1 payload={\"a\":\"%25%20%23%0A%00%7F%FF\"}~!\n");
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

/* Likewise for digits, up to and past where a number overflows. */
static void digits_are_taken_exactly(struct kunit *test)
{
	for (unsigned int byte = 0; byte < 256; byte++) {
		for (int at = 0; at < 22; at++) {
			char text[] = "1844674407370955161509";
			const char *end = text;
			u64 expected = 0, next, number;

			text[at] = byte;
			while (is_digit(*end) && !check_mul_overflow(expected, 10ULL, &next) &&
			       !check_add_overflow(next, (u64)(*end - '0'), &next)) {
				expected = next;
				end++;
			}
			KUNIT_EXPECT_EQ(test, tw_take_digits(text, text + 22, &number) - text,
					end - text);
			KUNIT_EXPECT_EQ(test, number, expected);
		}
	}
}

/* The first bytes of 0, 1, 2..., as "openssl mac SIPHASH" hashes them. */
static void numbers_are_put_exactly(struct kunit *test)
{
	u64 power = 1;

	for (int digits = 1; digits <= TW_DIGITS_MAX; digits++, power *= 10) {
		const u64 values[] = { power - 1, power, power + power / 7, U64_MAX / power };

		for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
			char text[TW_DIGITS_MAX + 1], wanted[TW_DIGITS_MAX + 1];

			*tw_put_number(text, values[i]) = '\0';
			snprintf(wanted, sizeof(wanted), "%llu", (unsigned long long)values[i]);
			KUNIT_EXPECT_EQ_MSG(test, strcmp(text, wanted), 0, "%s", wanted);
		}
	}
	/* Each half of a group of eight is split by multiplications that hold only so far. */
	for (u32 half = 0; half < 10000; half++) {
		char text[TW_DIGITS_MAX];
		u64 value = EIGHT_DIGITS + half * 10001ULL, back = 0;

		tw_parse_number(text, tw_put_number(text, value) - text, &back);
		KUNIT_EXPECT_EQ(test, back, value);
	}
}

static void keys_are_hashed_with_siphash(struct kunit *test)
{
	static const siphash_key_t key = { { 0x0706050403020100, 0x0f0e0d0c0b0a0908 } };
	static const struct {
		size_t size;
		u64 hash;
	} cases[] = {
		{ 0, 0x726fdb47dd0e0e31 }, { 1, 0x74f839c593dc67fd }, { 2, 0x0d6c8009d9a94f5a },
		{ 3, 0x85676696d7fb7e2d }, { 4, 0xcf2794e0277187b7 }, { 5, 0x18765564cd99a68d },
		{ 6, 0xcbc9466e58fee3ce }, { 7, 0xab0200f58b01d137 }, { 8, 0x93f5f5799a932462 },
		{ 9, 0x9e0082df0ba9e4b0 }, { 10, 0x7a5dbbc594ddb9f3 }, { 11, 0xf4b32f46226bada7 },
		{ 12, 0x751e8fbc860ee5fb }, { 13, 0x14ea5627c0843d90 }, { 14, 0xf723ca908e7af2ee },
		{ 15, 0xa129ca6149be45e5 }, { 16, 0x3f2acc7f57c29bdb }, { 63, 0x958a324ceb064572 },
		{ 255, 0xa9c169fec74db21a },
	};
	u8 bytes[8 + 255];

	for (size_t shift = 0; shift < 8; shift++) {
		for (size_t i = 0; i < 255; i++)
			bytes[shift + i] = i;
		for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
			KUNIT_EXPECT_EQ(test, siphash(bytes + shift, cases[i].size, &key),
					cases[i].hash);
	}
}

/* Each value of the two digits of an escape. */
static void only_two_hex_digits_make_an_escape(struct kunit *test)
{
	static const char digits[] = "0123456789abcdef0123456789ABCDEF";

	for (unsigned int pair = 0; pair < 0x10000; pair++) {
		const char text[] = { '%', pair >> 8, pair };
		const char *high = memchr(digits, text[1], 32), *low = memchr(digits, text[2], 32);
		size_t size = 0;
		u8 byte = 0;

		if (!high || !low) {
			KUNIT_EXPECT_NULL(test, tw_find_word_end(text, text + 3, &size));
			continue;
		}
		KUNIT_EXPECT_NULL(test, tw_find_word_end(text, text + 2, &size));
		KUNIT_EXPECT_TRUE(test, tw_find_word_end(text, text + 3, &size) == text + 3);
		KUNIT_EXPECT_EQ(test, size, 1);
		KUNIT_EXPECT_TRUE(test, tw_decode(text, (char *)&byte, 1) == text + 3);
		KUNIT_EXPECT_EQ(test, byte, (high - digits) % 16 * 16 + (low - digits) % 16);
	}
}

static void decoding_stops_at_the_end_of_its_room(struct kunit *test)
{
	static const char text[] = "abc%64efghijklmnopqrstuvwxyz";

	for (size_t size = 0; size <= 20; size++) {
		char room[32] = {};

		tw_decode(text, room, size);
		KUNIT_EXPECT_EQ(test, strlen(room), size);
		KUNIT_EXPECT_EQ(test, memcmp(room, "abcdefghijklmnopqrst", size), 0);
	}
}

static void lines_become_requests(struct kunit *test)
{
	static const struct {
		const char *line;
		struct timewheel_request request;
		u32 key_size, payload_size;
	} cases[] = {
		{ "set a%20b 1s payload=%00x", { TIMEWHEEL_OP_SET, .when_ns = SECOND }, 3, 2 },
		{ "set 0 0 payload=", { TIMEWHEEL_OP_SET } },
		{ "set 007 0", { TIMEWHEEL_OP_SET }, 3 },
		{ "set 7 every=1s",
		  { TIMEWHEEL_OP_SET, TIMEWHEEL_DEFAULT_DELAY, .id = 7, .period_ns = SECOND } },
		{ "set %3007 0", { TIMEWHEEL_OP_SET }, 3 },
		{ "cancel existing", { TIMEWHEEL_OP_CANCEL }, 8 },
		{ "extend a receipt=5",
		  { TIMEWHEEL_OP_EXTEND, TIMEWHEEL_DEFAULT_DELAY, .data = 5 }, 1 },
		{ "extend a 0 receipt=5", { TIMEWHEEL_OP_EXTEND, .data = 5 }, 1 },
		{ "Retry 1s receipt=5",
		  { TIMEWHEEL_OP_RETRY, TIMEWHEEL_DEFAULT_DELAY, .data = 5 }, 2 },
		{ "snooze 1 existing 2ns receipt=5",
		  { TIMEWHEEL_OP_SNOOZE, TIMEWHEEL_EXISTING, .id = 1, .when_ns = 2, .data = 5 } },
		{ "bury a receipt=5", { TIMEWHEEL_OP_BURY, .data = 5 }, 1 },
		{ "revive a existing", { TIMEWHEEL_OP_REVIVE, TIMEWHEEL_EXISTING }, 1 },
		{ "pause", { TIMEWHEEL_OP_PAUSE } },
		{ "resume ", { TIMEWHEEL_OP_RESUME } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *line = cases[i].line;
		struct tw_text_command command;

		KUNIT_EXPECT_EQ_MSG(test, tw_text_parse(line, strlen(line), &command), 0, "%s",
				    line);
		KUNIT_EXPECT_EQ_MSG(test, memcmp(&command.request, &cases[i].request,
						 sizeof(command.request)), 0, "%s", line);
		KUNIT_EXPECT_EQ(test, command.key.decoded_size, cases[i].key_size);
		KUNIT_EXPECT_EQ(test, command.payload.decoded_size, cases[i].payload_size);
	}
}

static struct kunit_case text_cases[] = {
	KUNIT_CASE(durations_are_exact_or_rounded_up),
	KUNIT_CASE(the_longest_event_fits),
	KUNIT_CASE(an_event_is_the_same_in_pieces_of_any_size),
	KUNIT_CASE(plain_bytes_are_skipped_exactly),
	KUNIT_CASE(digits_are_taken_exactly),
	KUNIT_CASE(numbers_are_put_exactly),
	KUNIT_CASE(keys_are_hashed_with_siphash),
	KUNIT_CASE(only_two_hex_digits_make_an_escape),
	KUNIT_CASE(decoding_stops_at_the_end_of_its_room),
	KUNIT_CASE(lines_become_requests),
	{}
};

static struct kunit_suite text_suite = { .name = "timewheel-text", .test_cases = text_cases };
kunit_test_suite(text_suite);
