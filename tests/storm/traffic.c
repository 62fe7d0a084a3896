// SPDX-License-Identifier: MIT
/*
 * Each id has one writer, who learns from "existing" whether it withdrew the
 * id's last timer. Readers wait with no timeout and get no signals, and only the
 * event of a closing timer lets them go.
 */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "storm.h"

#define IDS_A_WRITER	1500
#define SCATTERED	2048
#define FIRST_SCATTERED	(1ULL << 32)
#define CLOSING_ID	UINT64_MAX

struct traffic {
	struct timewheel *wheel;
	struct ledger *ledger;
	uint32_t clock;
	bool with_clearing;
	atomic_bool stopping, closed;
	atomic_int writing;	/* processes */
	int closed_fd;
};

struct worker {
	struct traffic *traffic;
	int process;
	unsigned int seed;
};

static struct timewheel_request new_timer(struct traffic *traffic, uint64_t id, uint64_t delay,
					  uint64_t period)
{
	struct timewheel_request set = {
		.id = id,
		.when_ns = timewheel_now(traffic->clock) + delay,
		.period_ns = period,
	};

	ledger_enter(traffic->ledger, &set);
	return set;
}

static int send_set(struct traffic *traffic, const struct timewheel_request *set, int flags)
{
	return timewheel_set(traffic->wheel, set->id, set->when_ns, set->period_ns, set->data,
			     TIMEWHEEL_ABSOLUTE | flags);
}

/* Up to a second, with every order of magnitude as likely. */
static uint64_t any_duration(unsigned int *seed)
{
	return below(seed, 1U << below(seed, 21)) * 1000ULL;
}

/* Short ones are rare, or readers would never run out of events and sleep. */
static uint64_t any_period(unsigned int *seed)
{
	return 1 + (below(seed, 32) ? below(seed, 300000000) : any_duration(seed));
}

static void set_timer(struct worker *worker, uint64_t id, uint64_t *serial)
{
	struct traffic *traffic = worker->traffic;
	uint64_t period = below(&worker->seed, 8) ? 0 : any_period(&worker->seed);
	struct timewheel_request set = new_timer(traffic, id, any_duration(&worker->seed), period);
	int err = send_set(traffic, &set, TIMEWHEEL_EXISTING);

	if (err == -EBUSY) {
		ledger_void(traffic->ledger, set.data);
		return;
	}
	if (err)
		require(err == -ENOENT && send_set(traffic, &set, TIMEWHEEL_NEW) == 0);
	else
		ledger_record(traffic->ledger, *serial, REPLACED);
	*serial = set.data;
}

static void cancel_timer(struct traffic *traffic, uint64_t id, uint64_t serial)
{
	int err = timewheel_cancel(traffic->wheel, id, TIMEWHEEL_EXISTING);

	require(!err || err == -ENOENT || err == -EBUSY);
	if (!err)
		ledger_record(traffic->ledger, serial, CANCELLED);
}

/* Leaves a few timers in many blocks, for the wheel to move amid the traffic. */
static void scatter_timers(struct traffic *traffic)
{
	uint64_t serials[SCATTERED];

	for (int i = 0; i < SCATTERED; i++) {
		struct timewheel_request set = new_timer(traffic, FIRST_SCATTERED + i,
							 TIMEWHEEL_HOUR, 0);

		require(send_set(traffic, &set, TIMEWHEEL_NEW) == 0);
		serials[i] = set.data;
	}
	for (int i = 0; i < SCATTERED; i++)
		if (i % 8)
			cancel_timer(traffic, FIRST_SCATTERED + i, serials[i]);
}

struct traffic *traffic_new(struct timewheel *wheel, bool with_clearing)
{
	struct traffic *traffic = shared_memory(sizeof(*traffic));
	struct timewheel_status status;

	require(timewheel_get_status(wheel, &status) == 0);
	traffic->wheel = wheel;
	traffic->ledger = ledger_new();
	traffic->clock = status.settings.clock;
	traffic->with_clearing = with_clearing;
	traffic->writing = TRAFFIC_PROCESSES;
	traffic->closed_fd = eventfd(0, 0);
	require(traffic->closed_fd >= 0);
	scatter_timers(traffic);
	return traffic;
}

static void *write_timers(void *argument)
{
	struct worker *worker = argument;
	struct traffic *traffic = worker->traffic;
	uint64_t serials[IDS_A_WRITER] = {};

	while (!traffic->stopping && !ledger_is_full(traffic->ledger)) {
		unsigned int i = below(&worker->seed, below(&worker->seed, 2) ? 8 : IDS_A_WRITER);
		uint64_t id = (uint64_t)worker->process * IDS_A_WRITER + i;

		if (below(&worker->seed, 4))
			set_timer(worker, id, &serials[i]);
		else
			cancel_timer(traffic, id, serials[i]);
	}
	return NULL;
}

/* On a leased wheel, delivered means acknowledged. Some are left to come again. */
static void settle(struct worker *worker, const struct timewheel_event *event)
{
	struct traffic *traffic = worker->traffic;
	int err = 0;

	if (event->id == CLOSING_ID) {
		traffic->closed = true;
		require(eventfd_write(traffic->closed_fd, 1) == 0);
	}
	if (event->receipt) {
		if (!below(&worker->seed, 8))
			return;
		err = timewheel_ack(traffic->wheel, event->id, event->receipt, TIMEWHEEL_EXISTING);
	}
	require(!err || err == -ENOENT);
	if (!err)
		ledger_record_event(traffic->ledger, event);
}

static void *read_events(void *argument)
{
	struct worker *worker = argument;
	struct traffic *traffic = worker->traffic;
	struct pollfd fds[] = {
		{ timewheel_fd(traffic->wheel), POLLIN }, { traffic->closed_fd, POLLIN },
	};
	struct timewheel_event events[50];

	while (!traffic->closed) {
		int64_t before = timewheel_now(traffic->clock);
		int count = timewheel_read(traffic->wheel, events, 1 + below(&worker->seed, 50));
		int64_t after = timewheel_now(traffic->clock);

		require(count > 0 || count == -EAGAIN);
		if (count < 0)
			require(poll(fds, ARRAY_SIZE(fds), -1) > 0);
		for (int i = 0; i < count; i++) {
			ledger_check_event(traffic->ledger, &events[i], before, after);
			settle(worker, &events[i]);
		}
	}
	return NULL;
}

static void list_all(struct traffic *traffic, bool as_survivors)
{
	struct timewheel_timer timers[40];
	uint64_t cursor = 0;
	int count;

	while ((count = timewheel_list_timers(traffic->wheel, &cursor, timers, 40)) > 0) {
		for (int i = 0; i < count; i++) {
			ledger_check_listed(traffic->ledger, &timers[i]);
			if (as_survivors)
				ledger_record_survivor(traffic->ledger, &timers[i]);
		}
	}
	require(count == 0);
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
	require(pthread_create(&writing, NULL, write_timers, &writer) == 0);
	require(pthread_create(&reading, NULL, read_events, &reader) == 0);
	while (!traffic->stopping) {
		usleep(50000);
		list_all(traffic, false);
		pthread_kill(writing, SIGUSR1);
		if (traffic->with_clearing && !below(&seed, 10))
			require(timewheel_clear(traffic->wheel) == 0);
	}
	pthread_join(writing, NULL);
	if (!--traffic->writing) {
		struct timewheel_request set = new_timer(traffic, CLOSING_ID,
							 10 * TIMEWHEEL_MILLISECOND, 0);

		require(send_set(traffic, &set, TIMEWHEEL_NEW) == 0);
	}
	if (poll(&(struct pollfd){ traffic->closed_fd, POLLIN }, 1, STALL_SECONDS * 1000) != 1)
		errx(1, "lost wake-up: no reader got the closing timer");
	pthread_join(reading, NULL);
}

void traffic_stop(struct traffic *traffic)
{
	traffic->stopping = true;
}

/* Once the workers have ended. Frees @traffic. */
void traffic_audit(struct traffic *traffic, struct totals *totals)
{
	struct timewheel_status status;

	list_all(traffic, true);
	require(timewheel_get_status(traffic->wheel, &status) == 0);
	ledger_balance(traffic->ledger, &status, traffic->with_clearing, totals);
	close(traffic->closed_fd);
	munmap(traffic, sizeof(*traffic));
}
