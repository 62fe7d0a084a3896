// SPDX-License-Identifier: MIT
/* Keys, payloads and failed work in the text protocol. */
#include "harness.h"

#define LONGEST	(4 * TIMEWHEEL_PAYLOAD_MAX)

static char line[2 * LONGEST], expected[LONGEST];

static int text_wheel(void)
{
	return open_text(DEVICE, O_RDWR | O_NONBLOCK);
}

/* Appends bytes as an event would have them, or with every one encoded. Then a newline. */
static void end_with(char *text, const char *bytes, size_t size, bool all)
{
	text += strlen(text);
	for (size_t i = 0; i < size; i++) {
		uint8_t byte = bytes[i];

		if (all || byte <= ' ' || byte > '~' || byte == '%' || byte == '#')
			text += sprintf(text, "%%%02X", byte);
		else
			*text++ = (char)byte;
	}
	sprintf(text, "\n");
}

static void say_in_pieces(int fd, const char *text, size_t most)
{
	for (size_t left = strlen(text), piece; left; left -= piece, text += piece) {
		piece = left < most ? left : most;
		assert_int_equal(result_of(write(fd, text, piece)), piece);
	}
}

/* Up to the next newline, which must end a read. */
static const char *read_in_pieces(int fd, size_t most)
{
	char *end = line;

	do {
		long bytes = result_of(read(fd, end, most));

		assert_between(bytes, 1, most);
		end += bytes;
	} while (end[-1] != '\n');
	*end = '\0';
	return line;
}

TEST(words_are_percent_encoded_and_keep_their_case)
{
	static const char *const cases[][2] = {
		{ "set order:1001 0 payload={\"sku\":\"A%201\"}\n",
		  "order:1001 data=0 count=1 payload={\"sku\":\"A%201\"}\n" },
		{ "SET Key 0 PAYLOAD=aB DATA=2\r\n", "Key data=2 count=1 payload=aB\n" },
		{ "set %41%2f 0 payload=%7e%00%0a%ff%25%23\n",
		  "A/ data=0 count=1 payload=~%00%0A%FF%25%23\n" },
		{ "set caf\xc3\xa9 0 payload=\xff#comment\n",
		  "caf%C3%A9 data=0 count=1 payload=%FF\n" },
		{ "set a%20data=1 0 payload=\n", "a%20data=1 data=0 count=1\n" },
		{ "set new 0 new payload=existing\n", "new data=0 count=1 payload=existing\n" },
		{ "set payload=x 0\n", "payload=x data=0 count=1\n" },
		{ "set 007 0 payload=007\n", "007 data=0 count=1 payload=007\n" },
		{ "set %3007 0\n", "007 data=0 count=1\n" },
		{ "set 0%307 0\n", "007 data=0 count=1\n" },
		{ "set %34%32 0\n", "42 data=0 count=1\n" },
		{ "set 18446744073709551616 0\n", "18446744073709551616 data=0 count=1\n" },
	};
	int fd = text_wheel();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_said(fd, cases[i][0]);
		assert_string_equal(next_line(fd), cases[i][1]);
	}
	assert_said(fd, "set a 1h\nset A 1h new\nset 42 1h\n");
	assert_said(fd, "cancel %61 existing\ncancel %342 existing\n");
	assert_int_equal(timers_in(fd), 1);
}

TEST(a_broken_word_changes_nothing)
{
	static const char *const bad[] = {
		"set a% 0", "set a%4 0", "set a%4g 0", "set a%0A 0", "set a%00 0", "set %FF 0",
		"set a\x1b 0", "set a 0 payload=%", "set a 0 payload=%1", "set a 0 payload=%1#0",
		"set a 0 payload=%zz", "set a 0 payload=\x01", "set a 0 payload=\x7f",
		"set a 0 payload=x y", "set a 0 payload=x payload=y", "set a payload=x",
		"cancel a payload=x", "extend a", "extend a receipt=1 5", "retry a 1s",
		"retry a receipt=1 1s 1s", "retry a receipt=1 @5", "snooze a receipt=1",
		"bury a receipt=1 1s", "revive", "revive a receipt=1", "pause a", "resume 0",
		"config max_bytes=0", "config attempts=4294967296", "config attempts=1",
		"config backoff=1s", "config backoff_max=0",
	};
	int fd = text_wheel();

	assert_said(fd, "set a 0 payload=kept\n");
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		sprintf(line, "%s\n", bad[i]);
		if (say(fd, line) != -EINVAL)
			fail_msg("'%s' was not refused", bad[i]);
	}
	assert_string_equal(next_line(fd), "a data=0 count=1 payload=kept\n");
	assert_int_equal(timers_in(fd), 0);
}

TEST(a_key_and_a_payload_do_not_count_towards_a_line)
{
	int fd = text_wheel();

	for (int extra = 0; extra < 2; extra++) {
		sprintf(line, "set k%0254d%*s payload=", 0, 243 + extra, "1h");
		end_with(line, noise(), 65536, true);
		assert_int_equal(say(fd, line), extra ? -EINVAL : (long)strlen(line));
	}
	sprintf(line, "set k%0255d 1h\n", 0);
	assert_int_equal(say(fd, line), -EMSGSIZE);
	sprintf(line, "set k 1h payload=%065537d\n", 0);
	assert_int_equal(say(fd, line), -EMSGSIZE);
	assert_int_equal(counter(fd, stored_bytes), 255 + 65536);
}

TEST(a_long_line_is_the_same_in_pieces_of_any_size)
{
	static const size_t cases[][2] = {
		{ 300, 1 }, { 433, 2 }, { 434, 7 }, { 5000, 385 }, { 65536, 4096 },
		{ 65536, LONGEST },
	};
	int fd = text_wheel();

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		size_t size = cases[i / 2][0], piece = cases[i / 2][1];

		sprintf(line, "set key 0 payload=");
		end_with(line, noise(), size, i % 2);
		say_in_pieces(fd, line, piece);
		assert_said(fd, "set next 0\n");
		sprintf(expected, "key data=0 count=1 payload=");
		end_with(expected, noise(), size, false);
		assert_ok(strcmp(read_in_pieces(fd, piece), expected));
		assert_string_equal(next_line(fd), "next data=0 count=1\n");
	}
}

TEST(an_overlong_line_is_discarded_through_its_newline)
{
	int fd = text_wheel();

	assert_said(fd, "set a 1h\n");
	sprintf(line, "set b 1h payload=%0*d clear\n", LONGEST, 0);
	assert_int_equal(say(fd, line), -EMSGSIZE);
	assert_said(fd, "set c 1h\n");

	*strchr(line, '\n') = '\0';
	for (size_t piece = 4096; piece < sizeof(line); piece *= 100) {
		say_in_pieces(fd, line, piece);
		assert_int_equal(say(fd, "clear\n"), -EMSGSIZE);
		assert_said(fd, "set c 1h existing\n");
	}
	sprintf(line, "set d 1h #%0*d\nset e 1h\n", LONGEST, 0);
	assert_said(fd, line);
	assert_int_equal(timers_in(fd), 4);
}

TEST(long_lines_from_two_writers_of_one_file_do_not_mix)
{
	int fd = text_wheel();
	pid_t writers[2];

	for (int i = 0; i < 2; i++) {
		IN_CHILD(writers[i]) {
			for (int job = 0; job < 30; job++) {
				sprintf(line, "set %d:%d 0 payload=%0*d\n", i, job, 9000, i);
				assert_said(fd, line);
			}
		}
	}
	join(writers[0]);
	join(writers[1]);
	for (int job = 0; job < 60; job++) {
		int writer = *read_in_pieces(fd, LONGEST) - '0';

		sprintf(expected, " data=0 count=1 payload=%0*d\n", 9000, writer);
		assert_ok(strcmp(strchr(line, ' '), expected));
	}
	assert_int_equal(timers_in(fd), 0);
}

TEST(an_unfinished_line_with_a_key_or_payload_is_never_applied)
{
	static const char *const unfinished[] = {
		"set a 1h", "cancel kept", "set 1 1h payload=cut", "set 1 1h payload=",
		"set %31 1h",
	};
	int user = open_text(DEVICE, O_RDONLY), fd = open_text(DEVICE, O_WRONLY);

	assert_said(fd, "set kept 1h payload=user\n");
	for (size_t i = 0; i < ARRAY_SIZE(unfinished); i++) {
		fd = open_text(DEVICE, O_WRONLY);
		assert_said(fd, unfinished[i]);
		assert_errno(close(fd), EINVAL);
		assert_int_equal(timers_in(user), 1);
		assert_int_equal(counter(user, stored_bytes), 8);
	}
}

TEST(a_long_event_is_delivered_at_its_first_byte_and_outlasts_its_timer)
{
	int other = named_wheel(.lease_ns = HOUR), fd = open_text(NODE, O_RDWR | O_NONBLOCK);
	char byte;

	sprintf(line, "set key 0 payload=");
	end_with(line, noise(), 65536, false);
	assert_said(fd, line);
	assert_int_equal(read(fd, &byte, 1), 1);
	assert_int_equal(counter(other, leased), 1);
	assert_quiet(other);

	sprintf(line, "set key 1h payload=%065536d\nclear\n", 0);
	assert_said(fd, line);
	assert_true(is_readable(fd));
	sprintf(expected, " attempt=1 payload=");
	end_with(expected, noise(), 65536, false);
	assert_ok(strcmp(strstr(read_in_pieces(fd, 1000), " attempt="), expected));
	assert_quiet(fd);
}

/* Answers the next event, after which there have been that many redeliveries. */
static void answer(int fd, const char *verb, const char *rest, int again)
{
	char receipt[24];
	int fields;

	fields = sscanf(next_line(fd), "job data=0 count=1 receipt=%23[0-9]", receipt);
	assert_int_equal(fields, 1);
	sprintf(line, "%s job receipt=%s %s existing\n", verb, receipt, rest);
	assert_int_equal(counter(fd, redelivered), again);
	assert_said(fd, line);
}

TEST(text_has_every_answer_to_failed_work)
{
	int fd = text_wheel();
	struct timewheel_settings settings;

	assert_said(fd, "config lease=1h attempts=9 backoff=2ms backoff_max=1s max_bytes=99\n");
	settings = status_of(fd).settings;
	assert_int_equal(settings.attempts, 9);
	assert_int_equal(settings.backoff_ns, 2 * MS);
	assert_int_equal(settings.backoff_max_ns, SECOND);
	assert_int_equal(settings.max_bytes, 99);

	assert_said(fd, "set job 0\n");
	answer(fd, "snooze", "1ms", 0);
	answer(fd, "retry", "", 0);
	answer(fd, "retry", "0", 1);
	answer(fd, "extend", "1ms", 2);
	answer(fd, "bury", "", 3);
	assert_int_equal(counter(fd, dead), 1);
	assert_said(fd, "pause\nrevive job existing\n");
	assert_quiet(fd);
	assert_said(fd, "resume\n");
	answer(fd, "extend", "", 3);
	assert_int_equal(counter(fd, leased), 1);
	assert_int_equal(say(fd, "revive job existing\n"), -ENOENT);
	assert_int_equal(say(open_text(DEVICE, O_WRONLY), "pause\n"), -EPERM);
}

TEST(a_pause_leaves_the_rest_of_a_line_readable)
{
	int other = named_wheel(), fd = open_text(NODE, O_RDWR | O_NONBLOCK);
	int epoll = epoll_on(other, EPOLLIN | EPOLLET);
	struct epoll_event ready;
	char byte;

	assert_said(fd, "set ab 0\nset cd 0\n");
	assert_int_equal(read(fd, &byte, 1), 1);
	assert_said(fd, "pause\n");
	assert_string_equal(next_line(fd), "b data=0 count=1\n");
	assert_quiet(fd);
	assert_int_equal(epoll_wait(epoll, &ready, 1, 0), 0);
	assert_said(fd, "resume\n");
	assert_int_equal(epoll_wait(epoll, &ready, 1, 0), 1);
}
