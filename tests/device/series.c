// SPDX-License-Identifier: MIT
/* Runs: test on stock+icount; all on debug+icount */
/* Series in the kernel. Stepping the clock of a realtime wheel spares the waits. */
#include "steps.h"

#define HOURLY	"0 * * * *"

static struct timewheel *open_named(unsigned int flags)
{
	struct timewheel *wheel;

	assert_ok(timewheel_open_named(&wheel, "test", flags));
	return wheel;
}

static struct timewheel *hourly_wheel(uint64_t lease)
{
	struct timewheel *wheel;

	set_clock(NEW_YEAR);
	named_wheel(.clock = TIMEWHEEL_CLOCK_REALTIME, .lease_ns = lease);
	wheel = open_named(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE);
	assert_ok(timewheel_set_series(wheel, "7", HOURLY, "UTC", NULL, 0, 0));
	return wheel;
}

static const struct timewheel_job *take(struct timewheel *wheel)
{
	struct timewheel_job *job;

	assert_int_equal(timewheel_take_jobs(wheel, &job, 1), 1);
	return job;
}

static uint32_t state_in(struct timewheel *wheel)
{
	struct timewheel_job *job;

	assert_int_equal(timewheel_get_job(wheel, "7", &job), 1);
	return job->state;
}

TEST(a_reader_who_may_not_write_keeps_a_series_going)
{
	struct timewheel *reader;

	hourly_wheel(0);
	reader = open_named(TIMEWHEEL_OPEN_READ);
	for (int hours = 1; hours <= 4; hours++) {
		step(hours * HOUR);
		assert_int_equal(take(reader)->count, hours);
	}
	assert_int_equal(timewheel_cancel_job(reader, "7", 0), -EBADF);
}

TEST(a_series_runs_on_the_user_wheel_and_is_never_early_there)
{
	struct timewheel *wheel;

	set_clock(NEW_YEAR);
	assert_ok(timewheel_open_user(&wheel, TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE));
	assert_ok(timewheel_set_series(wheel, "tick", "* * * * * *", "UTC", NULL, 0, 0));
	for (int second = 1; second <= 4; second++) {
		step(-3 * SECOND);
		assert_int_equal(take(wheel)->series->first_ns, NEW_YEAR + second * SECOND);
		assert_between(wall_now() - NEW_YEAR - second * SECOND, 0, 100 * MS);
	}
	assert_ok(timewheel_clear(wheel));
}

TEST(under_a_reader_of_text_it_runs_out_and_shows_as_dead)
{
	struct timewheel *wheel = hourly_wheel(0);
	int text = open_text(NODE, O_RDWR | O_NONBLOCK);

	for (int i = 0; i < 2; i++) {
		assert_int_equal(state_in(wheel), TIMEWHEEL_STATE_PENDING);
		step(HOUR);
		assert_string_equal(next_line(text), "7 data=0 count=1\n");
	}
	assert_int_equal(state_in(wheel), TIMEWHEEL_STATE_DEAD);
	assert_string_equal(read_file(SYSFS "dead"), "1\n");

	step(3 * HOUR);
	assert_ok(timewheel_revive_job(wheel, "7", TIMEWHEEL_EXISTING));
	assert_int_equal(take(wheel)->count, 3);
	assert_int_equal(state_in(wheel), TIMEWHEEL_STATE_PENDING);
}

TEST(plain_calls_refuse_a_series)
{
	struct timewheel *wheel = hourly_wheel(0);
	struct timewheel_event event;
	struct timewheel_timer timer;
	uint64_t cursor = 0;

	step(HOUR);
	assert_int_equal(timewheel_get_timer(wheel, 7, &timer), -EPROTO);
	assert_int_equal(timewheel_list_timers(wheel, &cursor, &timer, 1), -EPROTO);
	assert_int_equal(timewheel_read(wheel, &event, 1), -EPROTO);
	assert_int_equal(take(wheel)->id, 7);
}

/* The kills fall at moments all through a reader's calls. */
TEST(a_series_survives_readers_that_are_killed)
{
	struct timewheel *wheel = hourly_wheel(0);
	struct timewheel_status status;
	pid_t reader;

	for (int i = 0; i < 300; i++) {
		IN_CHILD(reader) {
			for (;; take(wheel))
				step(HOUR);
		}
		sleep_for(MS + i * 3 * US);
		kill_and_join(reader);
		assert_int_not_equal(state_in(wheel), TIMEWHEEL_STATE_DEAD);
	}
	assert_ok(timewheel_describe(wheel, &status));
	assert_between(status.counters.delivered, 300, INT64_MAX);
}

static int plan(int fd, uint16_t op, const char *rule, struct timewheel_series head)
{
	struct { struct timewheel_series head; char rule[16]; } series = { head };
	struct timewheel_keyed_request request = { { op, .id = 7 }, .series = (uintptr_t)&series };

	series.head.rule_size = head.rule_size ?: sizeof(HOURLY) + 3;
	snprintf(series.rule, sizeof(series.rule), "%s%cUTC", rule, 0);
	return (int)result_of(ioctl(fd, TIMEWHEEL_IOC_PLAN,
				    &(struct timewheel_submit){ (uintptr_t)&request, 1 }));
}

TEST(a_plan_cannot_put_an_occurrence_off)
{
	struct timewheel_series far = { NEW_YEAR + YEAR, NEW_YEAR + YEAR, .count = 1 };
	struct timewheel *wheel = hourly_wheel(0);
	int fd = open_binary(NODE, O_RDONLY);

	for (int hour = 1; hour <= 4; hour++) {
		int64_t due = NEW_YEAR + hour * HOUR;
		struct timewheel_series ending = {
			due, due, hour % 2 ? 0 : far.due_ns, 1, hour % 2 * TIMEWHEEL_SERIES_LAST
		};

		assert_int_equal(plan(fd, TIMEWHEEL_OP_PLAN, HOURLY, far), 1);
		step(HOUR);
		assert_int_equal(plan(fd, TIMEWHEEL_OP_PLAN, HOURLY, far), 1);
		assert_int_equal(plan(fd, TIMEWHEEL_OP_PLAN, HOURLY, ending), 1);
		assert_int_equal(state_in(wheel), TIMEWHEEL_STATE_DUE);
		assert_int_equal(take(wheel)->deadline_ns, due);
	}
}

TEST(a_mere_reader_has_an_open_series_wait_a_minute_at_most)
{
	struct timewheel_series far = { NEW_YEAR + YEAR, NEW_YEAR + YEAR, .count = 1 };
	struct timewheel *wheel = hourly_wheel(0), *reader = open_named(TIMEWHEEL_OPEN_READ);
	int text = open_text(NODE, O_RDONLY | O_NONBLOCK);

	for (int i = 0; i < 2; i++) {
		step(HOUR);
		next_line(text);
	}
	assert_ok(timewheel_revive_job(wheel, "7", TIMEWHEEL_EXISTING));
	assert_int_equal(plan(text, TIMEWHEEL_OP_PLAN, HOURLY, far), 1);
	assert_int_equal(take(reader)->deadline_ns, NEW_YEAR + 3 * HOUR);
	assert_between(wall_now() - NEW_YEAR - 3 * HOUR, 0, SECOND);
}

TEST(a_plan_never_creates_and_touches_only_the_same_series)
{
	struct timewheel_series later = { NEW_YEAR + DAY, NEW_YEAR + DAY, .count = 1 };
	struct timewheel_series stale = { NEW_YEAR, NEW_YEAR, .count = 1 };
	struct timewheel_series huge = { 1, INT64_MAX, .count = 1 };
	struct timewheel *wheel = hourly_wheel(0);
	int fd = open_binary(NODE, O_RDONLY);
	struct timewheel_job *job;

	assert_int_equal(plan(fd, TIMEWHEEL_OP_SET, HOURLY, later), -EINVAL);
	assert_int_equal(plan(fd, TIMEWHEEL_OP_PLAN, HOURLY, huge), -ERANGE);
	huge.rule_size = TIMEWHEEL_RULE_MAX + 1;
	assert_int_equal(plan(fd, TIMEWHEEL_OP_PLAN, HOURLY, huge), -EMSGSIZE);
	assert_int_equal(plan(open_binary(NODE, O_WRONLY), TIMEWHEEL_OP_PLAN, HOURLY, later),
			 -EBADF);
	assert_int_equal(plan(fd, TIMEWHEEL_OP_PLAN, "1 * * * *", later), 1);
	assert_int_equal(plan(fd, TIMEWHEEL_OP_PLAN, HOURLY, stale), 1);
	assert_int_equal(timewheel_get_job(wheel, "7", &job), 1);
	assert_int_equal(job->deadline_ns, NEW_YEAR + HOUR);
	assert_ok(timewheel_cancel_job(wheel, "7", 0));
	assert_int_equal(plan(fd, TIMEWHEEL_OP_PLAN, HOURLY, later), 1);
	assert_int_equal(timewheel_get_job(wheel, "7", &job), -ENOENT);
}
