// SPDX-License-Identifier: MIT
/* What is measured of timewheel alone. */
#include <timewheel.h>

#include "workload.h"

#define MILLION		1000000
#define EMPTY_WHEELS	500

static struct timewheel *open_wheel(const struct timewheel_settings *settings)
{
	struct timewheel *wheel;

	require(timewheel_open_private(&wheel, settings, 0) == 0);
	return wheel;
}

/* Ids from 0, with deadlines up to @spread later than that of @request. */
static void submit_many(struct timewheel *wheel, struct timewheel_request request, size_t count,
			int64_t spread)
{
	struct timewheel_request batch[250];

	for (size_t done = 0; done < count; done += ARRAY_SIZE(batch)) {
		for (size_t i = 0; i < ARRAY_SIZE(batch); i++) {
			batch[i] = request;
			batch[i].id = done + i;
			batch[i].when_ns += spread ? random_below(spread) : 0;
		}
		require(timewheel_submit(wheel, batch, ARRAY_SIZE(batch), NULL) == 0);
	}
}

static void set_many(struct timewheel *wheel, size_t count, int64_t deadline, int64_t spread)
{
	struct timewheel_request set = {
		TIMEWHEEL_OP_SET, TIMEWHEEL_ABSOLUTE, .when_ns = deadline,
	};

	submit_many(wheel, set, count, spread);
}

static int64_t next_lateness(struct timewheel *wheel)
{
	struct timewheel_event event;

	require(timewheel_read(wheel, &event, 1) == 1);
	return now() - event.deadline_ns;
}

static void read_many(struct timewheel *wheel, int count)
{
	static struct timewheel_event events[BATCH];

	while (count > 0) {
		int taken = timewheel_read(wheel, events, BATCH);

		require(taken > 0);
		count -= taken;
	}
}

void measure_empty_wheel(void)
{
	struct timewheel *wheels[EMPTY_WHEELS];
	int64_t before = settled_free_bytes();

	for (size_t i = 0; i < ARRAY_SIZE(wheels); i++)
		wheels[i] = open_wheel(NULL);
	result("timewheel", "empty wheel", 0, (double)(before - free_bytes()) / EMPTY_WHEELS);
	for (size_t i = 0; i < ARRAY_SIZE(wheels); i++)
		timewheel_close(wheels[i]);
}

static void weigh_without_a_lease(void)
{
	struct timewheel *wheel = open_wheel(NULL);
	int64_t empty = settled_free_bytes(), full;

	set_many(wheel, MILLION, now() + 600 * SECOND, 1200 * SECOND);
	full = free_bytes();
	result("timewheel", "bytes without a lease", MILLION, (double)(empty - full) / MILLION);
	submit_many(wheel, (struct timewheel_request){ TIMEWHEEL_OP_CANCEL }, MILLION, 0);
	result("timewheel", "given back", MILLION,
	       100.0 * (double)(settled_free_bytes() - full) / (double)(empty - full));
	timewheel_close(wheel);
}

/* While all wait for their deadline, and again when all are read and none acknowledged. */
static void weigh_with_a_lease(void)
{
	struct timewheel *wheel = open_wheel(&(struct timewheel_settings){
		.lease_ns = 600 * SECOND });
	int64_t empty = settled_free_bytes(), deadline = now() + 5 * SECOND;

	set_many(wheel, MILLION, deadline, 0);
	result("timewheel", "bytes with a lease", MILLION,
	       (double)(empty - free_bytes()) / MILLION);
	require(now() < deadline);
	read_many(wheel, MILLION);
	result("timewheel", "bytes while leased", MILLION,
	       (double)(empty - settled_free_bytes()) / MILLION);
	timewheel_close(wheel);
}

void measure_memory(void)
{
	weigh_without_a_lease();
	weigh_with_a_lease();
}

/* Just after a tick begins, so that rounding up costs all of one. */
static void measure_first_of_a_million(void)
{
	struct timewheel *wheel = open_wheel(NULL);

	set_many(wheel, MILLION, (now() + 5 * SECOND) / MS * MS + 1, 0);
	result("timewheel", "first of a million", MILLION, (double)next_lateness(wheel));
	timewheel_close(wheel);
}

static void measure_lateness(const char *name, uint64_t tick_ns)
{
	struct timewheel *wheel = open_wheel(&(struct timewheel_settings){ tick_ns });
	static int64_t lateness[10000];

	set_many(wheel, ARRAY_SIZE(lateness), now() + SECOND, 10 * SECOND);
	for (size_t i = 0; i < ARRAY_SIZE(lateness); i++)
		lateness[i] = next_lateness(wheel);
	for (size_t i = 0; i < ARRAY_SIZE(lateness); i++)
		result(name, "lateness", i, (double)lateness[i]);
	timewheel_close(wheel);
}

static void measure_two_days(void)
{
	struct timewheel *wheel = open_wheel(NULL);
	struct timewheel_status status;

	require(timewheel_set(wheel, 1, 48 * TIMEWHEEL_HOUR, 0, 0, 0) == 0);
	result("timewheel", "48-hour lateness", 1, (double)next_lateness(wheel));
	require(timewheel_get_status(wheel, &status) == 0);
	result("timewheel", "48-hour callbacks", 1, (double)status.counters.callbacks);
	timewheel_close(wheel);
}

static void do_nothing(struct timewheel_task *task, void *argument)
{
}

static void measure_touch(void)
{
	struct timewheel_tasks *tasks;
	struct timewheel_task *task;
	int64_t start;

	require(timewheel_tasks_new(&tasks, NULL) == 0);
	require(timewheel_task_new(&task, tasks, do_nothing, NULL) == 0);
	require(timewheel_task_after(task, 30 * SECOND) == 0);
	start = now();
	for (int i = 0; i < MILLION; i++)
		timewheel_task_touch(task, start);
	result("timewheel", "touch", 1, (double)(now() - start) / MILLION);
	result("libev", "touch", 1, libev_again_cost());
	timewheel_tasks_free(tasks);
}

void measure_figures(bool icount)
{
	measure_empty_wheel();
	measure_memory();
	measure_first_of_a_million();
	measure_touch();
	measure_lateness("1 ms tick", MS);
	measure_lateness("100 us tick", MS / 10);
	if (icount)
		measure_two_days();
}

/* Growth, moves, delivery, listing, clearing and closing, for lock-probe.h to watch. */
void load_the_lock(void)
{
	static struct timewheel_timer timers[BATCH];

	for (int leased = 0; leased < 2; leased++) {
		struct timewheel *wheel = open_wheel(&(struct timewheel_settings){
			.lease_ns = leased * 60 * SECOND });
		uint64_t cursor = 0;

		set_many(wheel, MILLION, now() + 40 * SECOND, leased * SECOND);
		while (timewheel_list_timers(wheel, &cursor, timers, BATCH) > 0)
			;
		read_many(wheel, MILLION);
		set_many(wheel, MILLION, now() + 600 * SECOND, 1200 * SECOND);
		submit_many(wheel, (struct timewheel_request){ TIMEWHEEL_OP_CANCEL },
			    MILLION / 2, 0);
		require(timewheel_clear(wheel) == 0);
		set_many(wheel, MILLION, now() + 600 * SECOND, 0);
		timewheel_close(wheel);
	}
}
