// SPDX-License-Identifier: MIT
/* What libtimewheel does only with the device. */
#include <sched.h>
#include <sys/mount.h>

#include "harness.h"

#define READ_WRITE (TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE)

TEST(opening_gives_the_wheel_asked_for_or_an_error)
{
	struct timewheel_event event;
	struct timewheel *wheel;

	assert_ok(timewheel_open_user(&wheel, READ_WRITE));
	assert_ok(timewheel_set(wheel, 1, MS, 0, 0, 0));
	assert_int_equal(timewheel_read(wheel, &event, 1), 1);
	assert_int_equal(status_of(timewheel_fd(wheel)).kind, TIMEWHEEL_KIND_USER);
	timewheel_close(wheel);

	assert_int_equal(timewheel_open_user(&wheel, 0), -EINVAL);
	assert_int_equal(timewheel_open_private(&wheel, SETTINGS(.tick_ns = 1), 0), -EINVAL);
	assert_int_equal(timewheel_open_named(&wheel, "test", READ_WRITE), -ENOENT);
	assert_int_equal(timewheel_open_named(&wheel, "../null", READ_WRITE), -EINVAL);
	assert_null(wheel);
	assert_int_equal(timewheel_now(TIMEWHEEL_CLOCK_REALTIME + 1), -EINVAL);
}

TEST(the_device_has_no_manual_clock)
{
	unsigned int flags = READ_WRITE | TIMEWHEEL_OPEN_MANUAL_CLOCK;
	struct timewheel *wheel;

	assert_ok(timewheel_create_named("test", NULL, 0, 0, 0));
	assert_int_equal(timewheel_open_private(&wheel, NULL, flags), -EINVAL);
	assert_int_equal(timewheel_open_user(&wheel, flags), -EINVAL);
	assert_int_equal(timewheel_open_named(&wheel, "test", flags), -EINVAL);
}

TEST(a_missing_device_stays_an_error)
{
	struct timewheel_tasks *tasks;
	struct timewheel *wheel;

	assert_ok(unshare(CLONE_NEWNS));
	assert_ok(mount(NULL, "/dev", NULL, MS_PRIVATE, NULL));
	assert_ok(mount("none", "/dev", "tmpfs", 0, NULL));
	become(1000);
	assert_int_equal(timewheel_open_private(&wheel, NULL, 0), -ENOENT);
	assert_int_equal(timewheel_open_user(&wheel, READ_WRITE), -ENOENT);
	assert_int_equal(timewheel_tasks_new(&tasks, NULL), -ENOENT);
	assert_ok(timewheel_open_in_process(&wheel, NULL, 0));
	assert_ok(timewheel_tasks_new_in_process(&tasks, NULL, 0));
}

static bool explains(int err, const char *name, const char *words)
{
	char reason[TIMEWHEEL_REASON_SIZE];

	assert_ok(timewheel_explain(err, name, reason));
	return strstr(reason, words);
}

TEST(a_failure_to_open_is_explained)
{
	struct timewheel *wheel;

	assert_true(explains(timewheel_open_named(&wheel, "test", READ_WRITE), "test",
			     "there is no wheel 'test'; "));
	assert_true(explains(-EINVAL, "../null", "1 to 32"));
	assert_true(explains(-EMFILE, NULL, "Too many open files"));
	assert_ok(timewheel_create_named("test", NULL, 0, 0, 0));
	assert_ok(unshare(CLONE_NEWNS));
	assert_ok(mount(NULL, "/dev", NULL, MS_PRIVATE, NULL));
	assert_ok(mount("none", "/dev", "tmpfs", 0, NULL));
	assert_true(explains(timewheel_open_user(&wheel, READ_WRITE), NULL, "/dev/timewheel"));
	assert_true(explains(timewheel_open_named(&wheel, "test", READ_WRITE), "test", "missing"));
	assert_ok(umount("/dev"));
	become(1000);
	assert_true(explains(timewheel_open_named(&wheel, "test", READ_WRITE), "test",
			     "you lack permission"));
}

static void note_time(struct timewheel_task *task, void *ran_at)
{
	*(int64_t *)ran_at = now();
}

TEST(touch_postpones_without_a_request)
{
	struct timewheel_tasks *tasks;
	struct timewheel_task *task;
	int64_t touched, ran_at = 0;

	assert_ok(timewheel_tasks_new(&tasks, NULL));
	assert_ok(timewheel_task_new(&task, tasks, note_time, &ran_at));
	assert_ok(timewheel_task_after(task, 500 * MS));
	sleep_for(550 * MS);
	touched = timewheel_tasks_now(tasks);
	timewheel_task_touch(task, touched);
	while (!ran_at)
		assert_between(timewheel_tasks_dispatch(tasks, -1), 0, 1);
	assert_true(ran_at >= touched + 500 * MS);
	assert_between(counter(timewheel_tasks_fd(tasks), set), 1, 2);

	timewheel_task_touch(task, now());
	assert_int_equal(timers_in(timewheel_tasks_fd(tasks)), 0);
}
