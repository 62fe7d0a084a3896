// SPDX-License-Identifier: MIT
/*
 * A task's timer has the task's place in a table for its id, and a serial
 * number for its data. An event whose serial is not the task's is stale.
 *
 * A task that can be touched has a period of a century, which keeps its timer
 * in the wheel past delivery. Re-arming is then a replacement, and cannot fail.
 */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>

#include "timewheel.h"

#define BATCH		256
#define NO_PLACE	SIZE_MAX

struct timewheel_task {
	int64_t touched;
	uint64_t delay;		/* 0 if touching does nothing */
	uint64_t serial;	/* 0 if not set */
	bool periodic;
	uint32_t count;
	size_t place;
	struct timewheel_tasks *tasks;
	timewheel_task_fn *function;
	void *argument;
};

struct place {
	struct timewheel_task *task;
	size_t next_free;
};

struct timewheel_tasks {
	struct timewheel *wheel;
	unsigned int clock;
	bool manual_clock;
	bool dispatching;
	uint64_t last_serial;
	struct place *places;
	size_t nr_places, first_free;
	struct timewheel_event events[BATCH];
	struct timewheel_request cancels[BATCH];
};

typedef int open_fn(struct timewheel **wheel, const struct timewheel_settings *settings,
		    unsigned int flags);

static int new_tasks(struct timewheel_tasks **tasks, const struct timewheel_settings *settings,
		     open_fn *open_wheel, unsigned int flags)
{
	struct timewheel_tasks *fresh;
	int err;

	*tasks = NULL;
	if (settings && (settings->lease_ns || settings->clock == TIMEWHEEL_CLOCK_REALTIME))
		return -EINVAL;
	fresh = calloc(1, sizeof(*fresh));
	if (!fresh)
		return -ENOMEM;
	err = open_wheel(&fresh->wheel, settings, flags | TIMEWHEEL_OPEN_NONBLOCK);
	if (err) {
		free(fresh);
		return err;
	}
	fresh->clock = settings ? settings->clock : TIMEWHEEL_CLOCK_MONOTONIC;
	fresh->manual_clock = flags & TIMEWHEEL_OPEN_MANUAL_CLOCK;
	fresh->first_free = NO_PLACE;
	*tasks = fresh;
	return 0;
}

int timewheel_tasks_new(struct timewheel_tasks **tasks, const struct timewheel_settings *settings)
{
	return new_tasks(tasks, settings, timewheel_open_private, 0);
}

int timewheel_tasks_new_in_process(struct timewheel_tasks **tasks,
				   const struct timewheel_settings *settings, unsigned int flags)
{
	return new_tasks(tasks, settings, timewheel_open_in_process, flags);
}

int timewheel_tasks_advance(struct timewheel_tasks *tasks, uint64_t ns)
{
	return timewheel_advance(tasks->wheel, ns);
}

void timewheel_tasks_free(struct timewheel_tasks *tasks)
{
	if (!tasks)
		return;
	for (size_t i = 0; i < tasks->nr_places; i++)
		free(tasks->places[i].task);
	free(tasks->places);
	timewheel_close(tasks->wheel);
	free(tasks);
}

int timewheel_tasks_fd(const struct timewheel_tasks *tasks)
{
	return timewheel_fd(tasks->wheel);
}

int64_t timewheel_tasks_now(const struct timewheel_tasks *tasks)
{
	return tasks->manual_clock ? timewheel_get_time(tasks->wheel) : timewheel_now(tasks->clock);
}

static void vacate(struct timewheel_tasks *tasks, size_t place)
{
	tasks->places[place] = (struct place){ .next_free = tasks->first_free };
	tasks->first_free = place;
}

static int add_places(struct timewheel_tasks *tasks)
{
	size_t wanted = tasks->nr_places ? 2 * tasks->nr_places : BATCH;
	struct place *places = reallocarray(tasks->places, wanted, sizeof(*places));

	if (!places)
		return -ENOMEM;
	tasks->places = places;
	for (size_t place = wanted; place > tasks->nr_places; place--)
		vacate(tasks, place - 1);
	tasks->nr_places = wanted;
	return 0;
}

int timewheel_task_new(struct timewheel_task **task, struct timewheel_tasks *tasks,
		       timewheel_task_fn *function, void *argument)
{
	struct place *place;

	*task = NULL;
	if (!function)
		return -EINVAL;
	if (tasks->first_free == NO_PLACE && add_places(tasks))
		return -ENOMEM;
	*task = malloc(sizeof(**task));
	if (!*task)
		return -ENOMEM;

	**task = (struct timewheel_task){
		.place = tasks->first_free,
		.tasks = tasks,
		.function = function,
		.argument = argument,
	};
	place = &tasks->places[tasks->first_free];
	place->task = *task;
	tasks->first_free = place->next_free;
	return 0;
}

void timewheel_task_free(struct timewheel_task *task)
{
	if (!task)
		return;
	timewheel_task_cancel(task);
	vacate(task->tasks, task->place);
	free(task);
}

static int arm(struct timewheel_task *task, uint64_t when, uint64_t period, unsigned int flags,
	       uint64_t delay)
{
	struct timewheel_tasks *tasks = task->tasks;
	int err = timewheel_set(tasks->wheel, task->place, when,
				delay ? TIMEWHEEL_HORIZON_NS : period, tasks->last_serial + 1,
				flags);

	if (err)
		return err;
	task->serial = ++tasks->last_serial;
	task->periodic = period;
	task->delay = delay;
	task->touched = INT64_MIN;
	return 0;
}

int timewheel_task_after(struct timewheel_task *task, uint64_t delay_ns)
{
	return arm(task, delay_ns, 0, 0, delay_ns);
}

int timewheel_task_at(struct timewheel_task *task, uint64_t when_ns, uint64_t period_ns,
		      unsigned int flags)
{
	if (flags != TIMEWHEEL_ABSOLUTE && flags != TIMEWHEEL_WALL_CLOCK)
		return -EINVAL;
	return arm(task, when_ns, period_ns, flags, 0);
}

int timewheel_task_every(struct timewheel_task *task, uint64_t period_ns)
{
	return period_ns ? arm(task, period_ns, period_ns, 0, 0) : -EINVAL;
}

/* The device never refuses a plain cancel on a private wheel. */
void timewheel_task_cancel(struct timewheel_task *task)
{
	if (task->serial)
		timewheel_cancel(task->tasks->wheel, task->place, 0);
	task->serial = 0;
}

void timewheel_task_touch(struct timewheel_task *task, int64_t now_ns)
{
	task->touched = now_ns;
}

uint32_t timewheel_task_count(const struct timewheel_task *task)
{
	return task->count;
}

/* Returns whether the task ran. */
static bool handle(struct timewheel_tasks *tasks, const struct timewheel_event *event)
{
	struct timewheel_task *task = tasks->places[event->id].task;

	if (!task || task->serial != event->data)
		return false;

	if (task->delay && task->touched != INT64_MIN) {
		int64_t now = timewheel_tasks_now(tasks);
		/* A touch from the future, such as another clock's, counts as one now. */
		int64_t deadline = (task->touched < now ? task->touched : now) +
				   (int64_t)task->delay;

		if (deadline > now) {
			arm(task, deadline, 0, TIMEWHEEL_ABSOLUTE, task->delay);
			return false;
		}
	}

	if (!task->periodic)
		task->serial = 0;
	task->count = event->count;
	task->function(task, task->argument);
	return true;
}

/* Removes the timers that a batch left behind, unless they have been set anew. */
static void cancel_spent(struct timewheel_tasks *tasks, int count)
{
	size_t spent = 0;

	for (int i = 0; i < count; i++) {
		const struct timewheel_task *task = tasks->places[tasks->events[i].id].task;

		if (!task || !task->serial)
			tasks->cancels[spent++] = (struct timewheel_request){
				.op = TIMEWHEEL_OP_CANCEL,
				.id = tasks->events[i].id,
			};
	}
	timewheel_submit(tasks->wheel, tasks->cancels, spent, NULL);
}

/* Stops once it meets what came due meanwhile, or tasks could keep it here for ever. */
static int run_due(struct timewheel_tasks *tasks)
{
	uint64_t last_serial = tasks->last_serial;
	int64_t start = timewheel_tasks_now(tasks);
	bool caught_up = false;
	int ran = 0;

	while (!caught_up && ran < INT_MAX - BATCH) {
		int count = timewheel_read(tasks->wheel, tasks->events, BATCH);

		if (count < 0)
			return count == -EAGAIN ? ran : count;
		caught_up = count < BATCH;
		for (int i = 0; i < count; i++) {
			const struct timewheel_event *event = &tasks->events[i];

			caught_up |= event->data > last_serial || event->deadline_ns > start;
			ran += handle(tasks, event);
		}
		cancel_spent(tasks, count);
	}
	return ran;
}

int timewheel_tasks_dispatch(struct timewheel_tasks *tasks, int timeout_ms)
{
	struct pollfd readable = { .fd = timewheel_fd(tasks->wheel), .events = POLLIN };
	int ran;

	if (tasks->dispatching)
		return -EDEADLK;
	if (timeout_ms && poll(&readable, 1, timeout_ms) < 0)
		return -errno;

	tasks->dispatching = true;
	ran = run_due(tasks);
	tasks->dispatching = false;
	return ran;
}
