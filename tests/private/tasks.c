// SPDX-License-Identifier: MIT
/* Tasks, which have a private wheel beneath them. */
#include "../rules/wheels.h"

static struct timewheel_tasks *tasks;

struct probe {
	struct timewheel_task *task;
	int runs;
	int64_t ran_at;
	struct probe *other;
};

static void count_run(struct timewheel_task *task, void *argument)
{
	struct probe *probe = argument;

	assert_ptr_equal(task, probe->task);
	probe->runs++;
	probe->ran_at = now();
}

static void prepare(struct probe *probe, timewheel_task_fn *function)
{
	if (!tasks)
		assert_ok(new_tasks(&tasks, NULL));
	assert_ok(timewheel_task_new(&probe->task, tasks, function, probe));
}

static void dispatch_until(const int *runs, int wanted)
{
	while (*runs < wanted)
		assert_between(timewheel_tasks_dispatch(tasks, -1), 0, 1000);
}

TEST(tasks_run_after_at_and_every)
{
	struct probe after = {}, at = {}, every = {};
	int64_t start = now();

	prepare(&after, count_run);
	prepare(&at, count_run);
	prepare(&every, count_run);
	assert_int_equal(timewheel_tasks_dispatch(tasks, 0), 0);
	assert_ok(timewheel_task_after(after.task, 30 * MS));
	assert_int_equal(timewheel_task_after(after.task, UINT64_MAX), -ERANGE);
	assert_ok(timewheel_task_at(at.task, start + 20 * MS, 0, TIMEWHEEL_ABSOLUTE));
	assert_ok(timewheel_task_every(every.task, 10 * MS));
	dispatch_until(&every.runs, 8);
	assert_int_equal(after.runs, 1);
	assert_int_equal(at.runs, 1);
	assert_true(after.ran_at >= start + 30 * MS && at.ran_at >= start + 20 * MS);

	sleep_for(100 * MS);
	assert_int_equal(timewheel_tasks_dispatch(tasks, 0), 1);
	assert_true(timewheel_task_count(every.task) >= 9);
	timewheel_tasks_free(tasks);
}

static void disturb_others(struct timewheel_task *task, void *argument)
{
	struct probe *others = ((struct probe *)argument)->other;

	timewheel_task_cancel(others[0].task);
	assert_ok(timewheel_task_after(others[1].task, HOUR));
	timewheel_task_free(others[2].task);
	prepare(&others[2], count_run);
	assert_int_equal(timewheel_tasks_dispatch(tasks, 0), -EDEADLK);
	timewheel_task_free(task);
}

TEST(a_task_withdrawn_from_its_batch_does_not_run)
{
	struct probe others[4] = {}, first = { .other = others };

	prepare(&first, disturb_others);
	assert_ok(timewheel_task_after(first.task, 0));
	for (int i = 0; i < 4; i++) {
		prepare(&others[i], count_run);
		assert_ok(timewheel_task_after(others[i].task, 0));
	}
	assert_int_equal(timewheel_tasks_dispatch(tasks, 0), 2);
	for (int i = 0; i < 4; i++)
		assert_int_equal(others[i].runs, i == 3);
}

static void set_self_again(struct timewheel_task *task, void *argument)
{
	count_run(task, argument);
	assert_ok(timewheel_task_at(task, 0, 0, TIMEWHEEL_ABSOLUTE));
}

TEST(dispatch_returns_although_tasks_keep_setting_themselves)
{
	static struct probe probes[1000];

	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		prepare(&probes[i], set_self_again);
		assert_ok(timewheel_task_after(probes[i].task, 0));
	}
	assert_between(timewheel_tasks_dispatch(tasks, 0), 1000, 1300);
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		assert_between(probes[i].runs, 1, 2);
}

TEST(touch_postpones_a_task)
{
	struct probe idle = {};
	int64_t touched;

	prepare(&idle, count_run);
	assert_ok(timewheel_task_after(idle.task, 500 * MS));
	sleep_for(550 * MS);
	touched = timewheel_tasks_now(tasks);
	timewheel_task_touch(idle.task, touched);
	dispatch_until(&idle.runs, 1);
	assert_true(idle.ran_at >= touched + 500 * MS);
}

static void fill_the_wheel(struct timewheel_task *task, void *argument)
{
	struct probe *others = ((struct probe *)argument)->other;

	assert_ok(timewheel_task_after(task, HOUR));
	assert_int_equal(timewheel_task_after(others[1].task, HOUR), -ENOSPC);
}

TEST(a_touched_task_survives_a_full_wheel)
{
	struct probe others[2] = {}, filler = { .other = others };

	assert_ok(new_tasks(&tasks, SETTINGS(.max = 2)));
	prepare(&filler, fill_the_wheel);
	prepare(&others[0], count_run);
	prepare(&others[1], count_run);
	assert_ok(timewheel_task_after(filler.task, 0));
	assert_ok(timewheel_task_after(others[0].task, 500 * MS));
	sleep_for(510 * MS);
	timewheel_task_touch(others[0].task, now());
	dispatch_until(&others[0].runs, 1);
}

TEST(tasks_take_no_lease)
{
	assert_int_equal(new_tasks(&tasks, SETTINGS(.lease_ns = HOUR)), -EINVAL);
}
