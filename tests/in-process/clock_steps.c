// SPDX-License-Identifier: MIT
/* Deadlines that are times, on a manual clock whose wall time is stepped. */
#include "manual.h"

#define realtime_wheel(...) manual_wheel(.clock = TIMEWHEEL_CLOCK_REALTIME, __VA_ARGS__)

static void assert_next(struct timewheel *wheel, uint64_t id, uint32_t count)
{
	struct timewheel_event event;

	assert_int_equal(timewheel_read(wheel, &event, 1), 1);
	assert_int_equal(event.id, id);
	assert_int_equal(event.count, count);
}

TEST(a_time_follows_a_step_forward_and_a_delay_does_not)
{
	struct timewheel *wheel = realtime_wheel();

	assert_ok(set(wheel, 1, NEW_YEAR + HOUR, .flags = TIMEWHEEL_WALL_CLOCK));
	assert_ok(set(wheel, 2, NEW_YEAR + 2 * HOUR, .flags = TIMEWHEEL_ABSOLUTE));
	assert_ok(set(wheel, 3, HOUR));
	assert_ok(set(wheel, 4, NEW_YEAR + HOUR,
		      .flags = TIMEWHEEL_WALL_CLOCK | TIMEWHEEL_CONVERT_ONCE));
	step(wheel, 5 * YEAR);
	assert_next(wheel, 1, 1);
	assert_next(wheel, 2, 1);
	assert_quiet(wheel);
	assert_int_equal(timer_of(wheel, 3).deadline_ns, NEW_YEAR + 5 * YEAR + HOUR);
	advance(wheel, HOUR);
	assert_next(wheel, 3, 1);
	assert_next(wheel, 4, 1);
}

TEST(a_time_follows_the_clock_on_every_wheel)
{
	for (uint32_t clock = 0; clock <= TIMEWHEEL_CLOCK_REALTIME; clock++) {
		struct timewheel *wheel = manual_wheel(.clock = clock);

		assert_ok(set(wheel, 1, NEW_YEAR + 9 * HOUR, .flags = TIMEWHEEL_WALL_CLOCK));
		assert_ok(set(wheel, 2, NEW_YEAR + 9 * HOUR,
			      .flags = TIMEWHEEL_WALL_CLOCK | TIMEWHEEL_CONVERT_ONCE));
		step(wheel, -HOUR);
		advance(wheel, 10 * HOUR - 1);
		assert_next(wheel, 2, 1);
		assert_quiet(wheel);
		advance(wheel, 1);
		assert_next(wheel, 1, 1);
	}
}

TEST(what_is_restored_in_1970_comes_at_its_time)
{
	struct timewheel *wheel = manual_wheel(.lease_ns = DAY);
	uint16_t op = TIMEWHEEL_OP_RESTORE, at = TIMEWHEEL_WALL_CLOCK;

	step(wheel, -NEW_YEAR);
	assert_ok(submit_job(wheel, op, at, .id = 1, .when_ns = NEW_YEAR + 90 * YEAR));
	assert_ok(submit_job(wheel, op, at, .id = 2, .when_ns = NEW_YEAR - HOUR, .count = 1,
			     .attempt = 2, .due_ns = NEW_YEAR + HOUR));
	step(wheel, NEW_YEAR);
	assert_int_equal(timer_of(wheel, 1).deadline_ns, 90 * YEAR);
	advance(wheel, HOUR - 1);
	assert_quiet(wheel);
	advance(wheel, 1);
	assert_int_equal(next_job(wheel)->attempt, 3);
}

TEST(after_a_step_back_nothing_is_early_even_if_it_was_due)
{
	struct timewheel *wheel = realtime_wheel();

	assert_ok(set(wheel, 1, NEW_YEAR + SECOND, .flags = TIMEWHEEL_WALL_CLOCK));
	assert_ok(set(wheel, 2, NEW_YEAR + HOUR, .flags = TIMEWHEEL_WALL_CLOCK));
	advance(wheel, SECOND);
	step(wheel, -YEAR);
	assert_ok(set(wheel, 3, NEW_YEAR - YEAR + MINUTE, .flags = TIMEWHEEL_WALL_CLOCK));
	assert_int_equal(counter(wheel, due), 0);
	advance(wheel, 59 * SECOND - 1);
	assert_quiet(wheel);
	advance(wheel, 1);
	assert_next(wheel, 3, 1);
	advance(wheel, YEAR + 59 * MINUTE - 1);
	assert_next(wheel, 1, 1);
	assert_quiet(wheel);
	advance(wheel, 1);
	assert_next(wheel, 2, 1);
}

TEST(periods_are_counted_over_a_step_forward_and_do_not_repeat_after_one_back)
{
	struct timewheel *wheel = realtime_wheel();

	assert_ok(set(wheel, 1, NEW_YEAR + HOUR, .period_ns = HOUR, .flags = TIMEWHEEL_WALL_CLOCK));
	step(wheel, 3 * HOUR + 20 * MINUTE);
	assert_next(wheel, 1, 3);
	step(wheel, -3 * HOUR - 20 * MINUTE);
	advance(wheel, 4 * HOUR - 1);
	assert_quiet(wheel);
	advance(wheel, 1);
	assert_next(wheel, 1, 1);
	step(wheel, -YEAR);
	assert_int_equal(timer_of(wheel, 1).deadline_ns, NEW_YEAR + 5 * HOUR);
}

TEST(no_step_changes_a_lease_or_a_wait_for_a_retry)
{
	for (int64_t jump = -YEAR; jump <= YEAR; jump += 2 * YEAR) {
		struct timewheel *wheel = realtime_wheel(.lease_ns = MINUTE, .attempts = 3);

		assert_ok(timewheel_set_job(wheel, "a", NEW_YEAR, NULL, 0, TIMEWHEEL_WALL_CLOCK));
		next_job(wheel);
		for (int attempt = 2; attempt <= 3; attempt++) {
			const struct timewheel_job *job;

			step(wheel, jump);
			advance(wheel, MINUTE - 1);
			assert_quiet(wheel);
			advance(wheel, 1);
			job = next_job(wheel);
			assert_int_equal(job->attempt, attempt);
			assert_int_equal(job->deadline_ns, NEW_YEAR);
			if (attempt == 2)
				assert_ok(timewheel_retry_job(wheel, job, MINUTE, 0));
		}
		step(wheel, jump);
		assert_int_equal(counter(wheel, leased), 1);
		advance(wheel, MINUTE);
		assert_int_equal(counter(wheel, dead), 1);
	}
}

TEST(an_abandoned_occurrence_does_not_repeat_after_a_step_back)
{
	struct timewheel *wheel = realtime_wheel(.lease_ns = MINUTE);
	const struct timewheel_job *job;

	assert_ok(set(wheel, 1, NEW_YEAR, .period_ns = HOUR, .flags = TIMEWHEEL_WALL_CLOCK));
	job = next_job(wheel);
	step(wheel, -HOUR);
	assert_ok(timewheel_bury_job(wheel, job, 0));
	advance(wheel, 2 * HOUR - 1);
	assert_quiet(wheel);
	advance(wheel, 1);
	assert_next(wheel, 1, 2);
}

/* In one batch, so that no turn sorts them in between. */
TEST(timers_can_be_cancelled_while_they_wait_for_a_rewind)
{
	for (uint64_t cancelled = 0; cancelled < 3; cancelled++) {
		struct timewheel *wheel = realtime_wheel();
		struct timewheel_request batch[5];

		/* The wall's rings come with its first timer. */
		assert_ok(set(wheel, 9, NEW_YEAR + YEAR, .flags = TIMEWHEEL_WALL_CLOCK));
		assert_quiet(wheel);
		step(wheel, -HOUR);
		for (uint64_t id = 0; id < 3; id++)
			batch[id] = (struct timewheel_request){
				TIMEWHEEL_OP_SET, TIMEWHEEL_WALL_CLOCK, .id = id,
				.when_ns = NEW_YEAR - (3 - id) * MINUTE,
			};
		batch[3] = (struct timewheel_request){ TIMEWHEEL_OP_CANCEL, .id = cancelled };
		/* It may take the place of that one. */
		batch[4] = (struct timewheel_request){ TIMEWHEEL_OP_SET, .id = 3, .when_ns = DAY };
		assert_ok(timewheel_submit(wheel, batch, 5, NULL));
		advance(wheel, HOUR);
		for (uint64_t id = 0; id < 3; id++)
			if (id != cancelled)
				assert_next(wheel, id, 1);
		assert_quiet(wheel);
		advance(wheel, DAY);
		assert_next(wheel, 3, 1);
	}
}

TEST(a_realtime_wheel_takes_no_tasks_and_no_time_past_2236)
{
	struct timewheel_tasks *tasks;

	assert_int_equal(new_tasks(&tasks, SETTINGS(.clock = TIMEWHEEL_CLOCK_REALTIME)), -EINVAL);
	assert_int_equal(set(realtime_wheel(), 1, INT64_MAX, .flags = TIMEWHEEL_WALL_CLOCK),
			 -ERANGE);
}

#define MODELLED	300

struct model {
	struct { int64_t at; bool set, on_wall, due; } timers[MODELLED];
	int64_t elapsed, wall;
};

static int64_t random_span(void)
{
	return (1 + random() % 1000) * (MS << random() % 28);
}

static void pass_time(struct timewheel *wheel, struct model *model)
{
	int64_t span = random_span();

	if (random() % 2) {
		advance(wheel, span / 1024 / MS * MS);
		model->elapsed += span / 1024 / MS * MS;
	} else {
		step(wheel, model->wall + span / 2 * (random() % 2) > NEW_YEAR ? -span : span);
	}
	model->wall = timewheel_get_wall_time(wheel);
	for (int id = 0; id < MODELLED; id++)
		model->timers[id].due = model->timers[id].at <=
					(model->timers[id].on_wall ? model->wall : model->elapsed);
}

static void change_a_timer(struct timewheel *wheel, struct model *model)
{
	int id = (int)(random() % MODELLED), kind = (int)(random() % 8);
	int64_t span = random_span();

	model->timers[id].set = kind;
	model->timers[id].due = false;
	model->timers[id].on_wall = kind > 1;
	model->timers[id].at = (kind > 1 ? model->wall : model->elapsed) + span;
	if (kind > 1)
		assert_ok(set(wheel, id, model->wall + span, .flags = TIMEWHEEL_WALL_CLOCK));
	else
		assert_ok(kind ? set(wheel, id, span) : cancel(wheel, id));
}

static void read_all(struct timewheel *wheel, struct model *model)
{
	struct timewheel_event event;

	while (timewheel_read(wheel, &event, 1) == 1) {
		assert_true(model->timers[event.id].set && model->timers[event.id].due);
		model->timers[event.id].set = false;
	}
	for (int id = 0; id < MODELLED; id++)
		assert_false(model->timers[id].set && model->timers[id].due);
}

TEST(random_steps_agree_with_a_model)
{
	struct timewheel *wheel = manual_wheel();
	struct model model = { .wall = NEW_YEAR };

	for (int round = 0; round < 100000; round++) {
		if (random() % 8)
			change_a_timer(wheel, &model);
		else if (random() % 3)
			pass_time(wheel, &model);
		else
			read_all(wheel, &model);
	}
	assert_between(counter(wheel, delivered), 20000, 100000);
}

TEST(a_wall_clock_time_is_converted_anywhere_in_a_batch)
{
	struct timewheel_request requests[300];

	for (int count = 1; count <= 300; count++) {
		struct timewheel *wheel = manual_wheel();

		for (int id = 0; id < count; id++)
			requests[id] = (struct timewheel_request){
				.op = TIMEWHEEL_OP_SET, .id = id
			};
		requests[count - 1].flags = TIMEWHEEL_WALL_CLOCK;
		requests[count - 1].when_ns = NEW_YEAR + HOUR;
		assert_ok(timewheel_submit(wheel, requests, count, NULL));
		assert_int_equal(timer_of(wheel, count - 1).deadline_ns, HOUR);
		timewheel_close(wheel);
	}
}
