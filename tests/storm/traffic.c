// SPDX-License-Identifier: MIT
/* Each process has a writer and a reader, and meanwhile does what an operator might. */
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "traffic.h"

#define LEAST_EVENTS	300
/* It has a key, and so needs bytes. */
#define REFUSED_ID	(CLOSING_ID - 1)

struct traffic *traffic_new(struct timewheel *wheel, bool with_jobs, bool with_clearing)
{
	struct traffic *traffic = shared_memory(sizeof(*traffic));
	struct timewheel_status status;

	require(timewheel_describe(wheel, &status) == 0);
	traffic->calls = (struct calls){ wheel, with_jobs };
	traffic->ledger = ledger_new(&status.settings, with_jobs);
	traffic->kind = status.kind;
	traffic->clock = status.settings.clock;
	traffic->with_clearing = with_clearing;
	traffic->with_limits = with_jobs && status.kind == TIMEWHEEL_KIND_NAMED;
	traffic->writing = TRAFFIC_PROCESSES;
	traffic->closed_fd = eventfd(0, 0);
	require(traffic->closed_fd >= 0);
	writer_scatter(traffic);
	return traffic;
}

static void list_all(struct traffic *traffic, bool as_survivors)
{
	struct timewheel_job timers[CALLS_BATCH];
	uint64_t cursor = 0;
	int count;

	while ((count = calls_list(&traffic->calls, &cursor, timers)) > 0) {
		for (int i = 0; i < count; i++) {
			ledger_check_listed(traffic->ledger, &timers[i]);
			if (as_survivors)
				ledger_record_survivor(traffic->ledger, &timers[i]);
		}
	}
	require(count == 0);
}

/* Only one process may do this. */
static void pause_briefly(struct traffic *traffic)
{
	struct timewheel *wheel = traffic->calls.wheel;
	struct timewheel_status before, after;

	if (traffic->kind == TIMEWHEEL_KIND_USER) {
		require(timewheel_pause(wheel) == -EPERM);
		return;
	}
	require(timewheel_pause(wheel) == 0 && timewheel_describe(wheel, &before) == 0);
	usleep(20000);
	require(timewheel_describe(wheel, &after) == 0 && timewheel_resume(wheel) == 0);
	require(after.counters.delivered == before.counters.delivered);
	tally(PAUSES, 1);
}

/* Likewise. What is held beyond a new limit stays, but nothing is added to it. */
static void limit_briefly(struct traffic *traffic, unsigned int *seed)
{
	uint64_t limit = 1 + below(seed, 2) * below(seed, 1 << 20);
	struct timewheel *wheel = traffic->calls.wheel;
	struct timewheel_status before, after;

	require(timewheel_change_max_bytes(TRAFFIC_WHEEL, limit) == 0);
	require(timewheel_describe(wheel, &before) == 0 && before.settings.max_bytes == limit);
	usleep(10000);
	require(timewheel_describe(wheel, &after) == 0);
	require(after.counters.stored_bytes <= MAX(limit, before.counters.stored_bytes));

	require(timewheel_change_max_bytes(TRAFFIC_WHEEL, 1) == 0);
	require(writer_set_new(traffic, REFUSED_ID, 0) == -ENOSPC);
	require(timewheel_change_max_bytes(TRAFFIC_WHEEL, TIMEWHEEL_BYTES_MAX) == 0);
	tally(LIMITS, 1);
}

/* The first @pass does all that it may. */
static void operate(struct traffic *traffic, int process, unsigned int pass, unsigned int *seed)
{
	list_all(traffic, false);
	if (traffic->calls.with_jobs && !process && (!pass || !below(seed, 2)))
		pause_briefly(traffic);
	if (traffic->with_limits && !process && (!pass || !below(seed, 2)))
		limit_briefly(traffic, seed);
	if (traffic->with_clearing && (!pass || !below(seed, 10))) {
		require(timewheel_clear(traffic->calls.wheel) == 0);
		tally(CLEARS, 1);
	}
}

static void ignore(int signal)
{
}

void traffic_work(struct traffic *traffic, int process, unsigned int seed)
{
	struct worker writer = { traffic, process, seed + 1 };
	struct worker reader = { traffic, process, seed + 2 };
	pthread_t writing, reading;

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL);
	writing = thread_start(writer_work, &writer);
	reading = thread_start(reader_work, &reader);
	for (unsigned int pass = 0; !traffic->stopping; pass++) {
		usleep(50000);
		pthread_kill(writing, SIGUSR1);
		operate(traffic, process, pass, &seed);
	}
	pthread_join(writing, NULL);
	if (!--traffic->writing)
		require(writer_set_new(traffic, CLOSING_ID, 10 * TIMEWHEEL_MILLISECOND) == 0);
	if (poll(&(struct pollfd){ traffic->closed_fd, POLLIN }, 1, STALL_SECONDS * 1000) != 1)
		errx(1, "lost wake-up: no reader got the closing timer");
	pthread_join(reading, NULL);
}

bool traffic_has_flowed(const struct traffic *traffic)
{
	return traffic->events >= LEAST_EVENTS;
}

void traffic_stop(struct traffic *traffic)
{
	traffic->stopping = true;
}

/* Once the workers have ended. Frees @traffic. */
void traffic_audit(struct traffic *traffic)
{
	struct timewheel_status status;

	list_all(traffic, true);
	require(timewheel_describe(traffic->calls.wheel, &status) == 0);
	ledger_balance(traffic->ledger, &status, traffic->with_clearing);
	close(traffic->closed_fd);
	munmap(traffic, sizeof(*traffic));
}
