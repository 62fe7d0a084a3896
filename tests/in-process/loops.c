// SPDX-License-Identifier: MIT
/* The in-process wheel's descriptor in event loops. */
#include <ev.h>

#include "../rules/wheels.h"

static bool epoll_wakes(int epoll, int timeout_ms)
{
	struct epoll_event event;

	return epoll_wait(epoll, &event, 1, timeout_ms) == 1;
}

/* Returns how many events there were. */
static int drain(struct timewheel *wheel)
{
	struct timewheel_event event;
	int count = 0, result;

	while ((result = timewheel_read(wheel, &event, 1)) == 1) {
		assert_true(event.deadline_ns <= timewheel_get_time(wheel));
		count++;
	}
	assert_int_equal(result, -EAGAIN);
	return count;
}

TEST(epoll_wakes_seldom_and_misses_nothing)
{
	static const uint32_t modes[] = { EPOLLIN, EPOLLIN | EPOLLET };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct timewheel *wheel = new_wheel(.slots = 8);
		int epoll = epoll_on(timewheel_fd(wheel), modes[i]);

		for (int id = 0; id < 3; id++)
			assert_ok(set(wheel, id, 100 * MS * id));
		for (int events = 0, wake_ups = 0; events < 3; wake_ups++) {
			assert_between(wake_ups, 0, 12);
			assert_true(epoll_wakes(epoll, 30000));
			events += drain(wheel);
		}
		assert_false(epoll_wakes(epoll, 20));
	}
}

TEST(edge_triggered_epoll_gets_a_crowd_from_far_rings)
{
	struct timewheel *wheel = new_wheel(.slots = 8);
	int epoll = epoll_on(timewheel_fd(wheel), EPOLLIN | EPOLLET);

	set_many(wheel, 20000, 0, now() + 300 * MS, .flags = TIMEWHEEL_ABSOLUTE);
	for (int events = 0; events < 20000; events += drain(wheel))
		assert_true(epoll_wakes(epoll, 30000));
}

TEST(each_advance_with_an_event_is_an_edge)
{
	struct timewheel *wheel;
	int epoll;

	assert_ok(open_wheel(&wheel, NULL, TIMEWHEEL_OPEN_NONBLOCK | TIMEWHEEL_OPEN_MANUAL_CLOCK));
	epoll = epoll_on(timewheel_fd(wheel), EPOLLIN | EPOLLET);
	assert_ok(set(wheel, 1, HOUR, .period_ns = HOUR));
	for (int i = 0; i < 3; i++) {
		assert_false(epoll_wakes(epoll, 0));
		assert_ok(timewheel_advance(wheel, HOUR));
		assert_true(epoll_wakes(epoll, 0));
		assert_int_equal(drain(wheel), 1);
	}
}

TEST(a_watched_descriptor_outlasts_a_change_of_clock)
{
	struct timewheel *wheel = new_wheel();
	int fd = timewheel_fd(wheel), epoll = epoll_on(fd, EPOLLIN);

	assert_ok(timewheel_configure(wheel, SETTINGS(.clock = TIMEWHEEL_CLOCK_BOOTTIME)));
	assert_int_equal(timewheel_fd(wheel), fd);
	assert_ok(set(wheel, 1, 5 * MS));
	assert_true(epoll_wakes(epoll, 30000));
	assert_int_equal(drain(wheel), 1);
}

static void dispatch(struct ev_loop *loop, ev_io *watcher, int events)
{
	assert_between(timewheel_tasks_dispatch(watcher->data, 0), 0, 1);
}

static void stop_the_loop(struct timewheel_task *task, void *loop)
{
	ev_break(loop, EVBREAK_ALL);
}

TEST(libev_runs_a_task)
{
	struct ev_loop *loop = ev_loop_new(0);
	struct timewheel_tasks *tasks;
	struct timewheel_task *task;
	int64_t start = now();
	ev_io watcher;

	assert_ok(new_tasks(&tasks, SETTINGS(.slots = 8)));
	assert_ok(timewheel_task_new(&task, tasks, stop_the_loop, loop));
	assert_ok(timewheel_task_after(task, 100 * MS));
	ev_io_init(&watcher, dispatch, timewheel_tasks_fd(tasks), EV_READ);
	watcher.data = tasks;
	ev_io_start(loop, &watcher);
	alarm(30);
	ev_run(loop, 0);
	assert_true(now() >= start + 100 * MS);
}

TEST(a_read_of_whole_chunks_leaves_the_descriptor_true)
{
	struct timewheel_event events[128];

	for (int due = 64; due <= 65; due++) {
		for (int room = 64; room <= 128; room += 64) {
			struct timewheel *wheel = new_wheel();
			int epoll = epoll_on(timewheel_fd(wheel), EPOLLIN);

			set_many(wheel, due, 0, 0, .flags = TIMEWHEEL_ABSOLUTE);
			assert_int_equal(timewheel_read(wheel, events, room),
					 due > room ? room : due);
			assert_int_equal(epoll_wakes(epoll, 0), due > room);
		}
	}
}
