// SPDX-License-Identifier: MIT
/* Also runs: test on stock */
/* The text protocol. */
#include "harness.h"

static int text_wheel(void)
{
	return open_text(DEVICE, O_RDWR | O_NONBLOCK);
}

TEST(lines_set_and_cancel)
{
	int fd = text_wheel();
	int64_t before = now(), after;
	char line[64];

	assert_said(fd, "set 1 1h30m data=9 every=2d new\nset 2 1h\ncancel 2 existing\nset 3 0\n");
	after = now();
	assert_between(timer_of(fd, 1).deadline_ns, before + 90 * MINUTE, after + 90 * MINUTE);
	assert_int_equal(timer_of(fd, 1).period_ns, 48 * HOUR);
	assert_int_equal(timer_of(fd, 1).data, 9);
	assert_int_equal(say(fd, "set 1 0 new\n"), -EEXIST);
	assert_int_equal(say(fd, "set 2 0 existing\n"), -ENOENT);
	assert_int_equal(say(fd, "set 2 36526d\n"), -ERANGE);
	assert_int_equal(say(fd, "set 2 99999999999999999999999s\n"), -ERANGE);
	assert_string_equal(next_line(fd), "3 data=0 count=1\n");

	snprintf(line, sizeof(line), "set 4 @%lld.5\n", time_on(CLOCK_REALTIME) / SECOND + 100);
	assert_said(fd, line);
	assert_between(timer_of(fd, 4).deadline_ns, before + 99 * SECOND, now() + 101 * SECOND);
	assert_said(fd, "clear\n");
	assert_int_equal(timers_in(fd), 0);
}

TEST(spelling_makes_no_difference)
{
	static const char *const spellings[] = {
		"SET 7 0MS DATA=010\n", " \tset  7\t0 data=10\t\n", "set 7 0 data=10\r\n",
		"\xef\xbb\xbfset 7 0 data=10\n", "\n\r\n# cancel 7\nset 7 0 data=10 # every=1s\n\n",
	};
	int fd = text_wheel();

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		assert_said(fd, spellings[i]);
		assert_string_equal(next_line(fd), "7 data=10 count=1\n");
		assert_int_equal(timers_in(fd), 0);
	}
}

TEST(microseconds_may_be_spelt_as_go_prints_them)
{
	int fd = text_wheel();

	assert_said(fd, "set 1 1h every=500\xc2\xb5s\nset 2 1h every=1ms1.5\xce\xbcS\n");
	assert_int_equal(timer_of(fd, 1).period_ns, 500 * US);
	assert_int_equal(timer_of(fd, 2).period_ns, MS + 1500);
}

TEST(malformed_lines_change_nothing)
{
	static const char *const bad[] = {
		"set", "set 1", "set 1 5", "set 1 -1s", "set 1 1.s",
		"set 1 .5s", "set 1 1w", "set 1 1s5", "set 1 1 s", "set 1 @", "set 1 @1s",
		"set 1 1s data=", "set 1 1s data=1 data=2", "set 1 1s every=5", "set 1 1s newer",
		"set 1 1s new existing", "set 1 1s receipt=1",
		"sett 1 1s", "cancel", "cancel 1 2", "cancel 1 new", "ack 1", "ack 1 receipt=x",
		"clear 1", "config tick=0", "config tick=9us", "config slots=0",
		"config slots=4097",
		"config slots=4294967304", "config clock=tai", "config max=0",
		"config lease=1us", "config colour=red", "set 1 1s\rclear",
	};
	int fd = text_wheel();
	char line[64];

	assert_said(fd, "set 1 1h data=5\n");
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		snprintf(line, sizeof(line), "%s\n", bad[i]);
		if (say(fd, line) != -EINVAL)
			fail_msg("'%s' was not refused", bad[i]);
	}
	assert_int_equal(timer_of(fd, 1).data, 5);
}

TEST(a_request_has_256_bytes_and_a_comment_any_number)
{
	int fd = text_wheel();
	char line[3000];

	snprintf(line, sizeof(line), "set 1%251s\n", "1h");
	assert_said(fd, line);
	snprintf(line, sizeof(line), "set 2%252s\n", "1h");
	assert_int_equal(say(fd, line), -EINVAL);
	snprintf(line, sizeof(line), "%2000s\n", "clear");
	assert_int_equal(say(fd, line), -EINVAL);
	snprintf(line, sizeof(line), "set 3 1h #%2000s\n", "clear");
	assert_said(fd, line);
	assert_int_equal(timers_in(fd), 2);
}

TEST(a_refused_line_is_dropped_whole)
{
	int fd = text_wheel();

	assert_int_equal(say(fd, "set 1 1h\nbad\nset 2 1h\n"), strlen("set 1 1h\n"));
	assert_said(fd, "cancel 1");
	assert_int_equal(say(fd, " x\n"), -EINVAL);
	assert_said(fd, "\ncancel 1");
	assert_errno(write(fd, "\0", 1), EINVAL);
	assert_said(fd, "\nset 3 1h\n");
	assert_int_equal(timer_of(fd, 1).id, 1);
	assert_int_equal(timers_in(fd), 2);
}

TEST(the_start_of_a_line_waits_for_a_retry)
{
	int fd = text_wheel();

	assert_said(fd, "config max=1\nset 1 0\nset 12");
	assert_int_equal(say(fd, "3 0\n"), -ENOSPC);
	assert_string_equal(next_line(fd), "1 data=0 count=1\n");
	assert_said(fd, "3 0\n");
	assert_string_equal(next_line(fd), "123 data=0 count=1\n");
}

TEST(however_a_stream_is_cut_the_result_is_the_same)
{
	char *stream = malloc(20000), expected[64];
	size_t length = sprintf(stream, "\xef\xbb\xbf#%700s\n", "long");
	int fd = text_wheel();

	for (int id = 0; id < 100; id++)
		length += sprintf(stream + length,
				  "Set %d 1h\r\n\ncancel %d\nset %d 0 data=%d # c\n",
				  id + 100, id + 100, id, id * 7);
	for (size_t most = 1; most < 10000; most *= 3) {
		for (size_t done = 0, piece; done < length; done += piece) {
			piece = 1 + random() % most;
			piece = piece < length - done ? piece : length - done;
			assert_int_equal(write(fd, stream + done, piece), piece);
		}
		for (int id = 0; id < 100; id++) {
			snprintf(expected, sizeof(expected), "%d data=%d count=1\n", id, id * 7);
			assert_string_equal(next_line(fd), expected);
		}
		assert_int_equal(timers_in(fd), 0);
	}
	free(stream);
}

TEST(an_unfinished_last_line_runs_only_if_it_is_the_only_one)
{
	int reader = open_text(DEVICE, O_RDONLY), fd = open_text(DEVICE, O_WRONLY);
	pid_t child;

	assert_said(fd, "set 1 1h\ncancel 1");
	IN_CHILD(child) {
		assert_ok(close(fd));
	}
	join(child);
	assert_errno(close(fd), EINVAL);
	assert_int_equal(timers_in(reader), 1);

	fd = open_text(DEVICE, O_WRONLY);
	assert_said(fd, "set 2 1h");
	assert_ok(close(dup(fd)));
	assert_int_equal(timers_in(reader), 1);
	assert_ok(close(fd));
	assert_int_equal(timers_in(reader), 2);

	fd = open_text(DEVICE, O_WRONLY);
	assert_said(fd, "set 2 1h new");
	assert_ok(close(fd));
	assert_int_equal(counter(reader, refused), 2);
	fd = open_text(DEVICE, O_WRONLY);
	assert_said(fd, "sync");
	assert_errno(close(fd), EINVAL);
	fd = open_text(DEVICE, O_WRONLY);
	assert_said(fd, "cancel 2\n# the end");
	assert_ok(close(fd));
}

TEST(the_rest_of_a_line_belongs_to_its_file)
{
	int other = named_wheel(), fd = open_text(NODE, O_RDWR | O_NONBLOCK);
	char byte;

	assert_said(fd, "set 12 0\nset 34 0\n");
	assert_int_equal(read(fd, &byte, 0), 0);
	assert_int_equal(read(fd, &byte, 1), 1);
	assert_int_equal(byte, '1');
	assert_int_equal(cancel(other, 12, .flags = TIMEWHEEL_EXISTING), -ENOENT);
	assert_int_equal(next_event(other).id, 34);
	assert_quiet(other);
	assert_int_equal(set_format(fd, TIMEWHEEL_FORMAT_BINARY), -EBUSY);
	assert_string_equal(next_line(fd), "2 data=0 count=1\n");
	assert_quiet(fd);
}

TEST(the_rest_of_a_line_wakes_a_poller)
{
	int fd = text_wheel(), epoll = epoll_on(fd, EPOLLIN | EPOLLET);
	struct epoll_event ready;
	char byte;

	assert_said(fd, "set 1 0\n");
	assert_int_equal(epoll_wait(epoll, &ready, 1, 0), 1);
	assert_int_equal(read(fd, &byte, 1), 1);
	assert_int_equal(epoll_wait(epoll, &ready, 1, 0), 1);
}

TEST(the_format_changes_only_between_lines)
{
	int fd = text_wheel();

	assert_int_equal(set_format(fd, 2), -EINVAL);
	assert_said(fd, "set 1");
	assert_int_equal(set_format(fd, TIMEWHEEL_FORMAT_BINARY), -EBUSY);
	assert_said(fd, " 0\n");
	assert_ok(set_format(fd, TIMEWHEEL_FORMAT_BINARY));
	assert_int_equal(next_event(fd).id, 1);
}

TEST(config_changes_only_what_it_names)
{
	int fd = text_wheel();
	struct timewheel_settings settings;

	assert_said(fd, "config tick=10ms slots=100 clock=BOOTTIME\nconfig max=5 lease=1m\n");
	settings = status_of(fd).settings;
	assert_memory_equal(&settings, SETTINGS(10 * MS, MINUTE, 5, 128, TIMEWHEEL_CLOCK_BOOTTIME,
						1 << 30, 0, HOUR),
			    sizeof(settings));
	assert_said(fd, "set 1 1h\n");
	assert_int_equal(say(fd, "config max=6\n"), -EBUSY);
	assert_int_equal(say(open_text(DEVICE, O_WRONLY), "config max=6\n"), -EPERM);
}
