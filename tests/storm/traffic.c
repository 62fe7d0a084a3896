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
	struct calls calls;
	struct ledger *ledger;
	uint32_t clock, kind;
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

static struct timewheel_job_request new_timer(struct traffic *traffic, uint64_t id,
					      uint64_t delay, uint64_t period)
{
	struct timewheel_job_request set = {
		.op = TIMEWHEEL_OP_SET,
		.id = id,
		.when_ns = timewheel_now(traffic->clock) + delay,
		.period_ns = period,
	};

	ledger_enter(traffic->ledger, &set);
	return set;
}

static int send_set(struct traffic *traffic, struct timewheel_job_request *set, int flags)
{
	set->flags = TIMEWHEEL_ABSOLUTE | flags;
	return calls_send(&traffic->calls, *set);
}

static int send_if_existing(struct traffic *traffic, uint16_t op, uint64_t id)
{
	return calls_send(&traffic->calls,
			  (struct timewheel_job_request){ op, TIMEWHEEL_EXISTING, .id = id });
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

static void revive_timer(struct traffic *traffic, uint64_t id, uint64_t serial)
{
	int err = send_if_existing(traffic, TIMEWHEEL_OP_REVIVE, id);

	require(!err || err == -ENOENT);
	if (!err)
		ledger_record_revival(traffic->ledger, serial);
}

static void set_timer(struct worker *worker, uint64_t id, uint64_t *serial)
{
	struct traffic *traffic = worker->traffic;
	uint64_t period = below(&worker->seed, 8) ? 0 : any_period(&worker->seed);
	uint64_t delay = any_duration(&worker->seed);
	struct timewheel_job_request set = new_timer(traffic, id, delay, period);
	int err = send_set(traffic, &set, TIMEWHEEL_EXISTING);

	if (err == -EBUSY) {
		ledger_void(traffic->ledger, set.data);
		revive_timer(traffic, id, *serial);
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
	int err = send_if_existing(traffic, TIMEWHEEL_OP_CANCEL, id);

	require(!err || err == -ENOENT || err == -EBUSY);
	if (!err)
		ledger_record(traffic->ledger, serial, CANCELLED);
}

/* Leaves a few timers in many blocks, for the wheel to move amid the traffic. */
static void scatter_timers(struct traffic *traffic)
{
	uint64_t serials[SCATTERED];

	for (int i = 0; i < SCATTERED; i++) {
		struct timewheel_job_request set = new_timer(traffic, FIRST_SCATTERED + i,
							     TIMEWHEEL_HOUR, 0);

		require(send_set(traffic, &set, TIMEWHEEL_NEW) == 0);
		serials[i] = set.data;
	}
	for (int i = 0; i < SCATTERED; i++)
		if (i % 8)
			cancel_timer(traffic, FIRST_SCATTERED + i, serials[i]);
}

struct traffic *traffic_new(struct timewheel *wheel, bool with_jobs, bool with_clearing)
{
	struct traffic *traffic = shared_memory(sizeof(*traffic));
	struct timewheel_status status;

	require(timewheel_get_status(wheel, &status) == 0);
	traffic->calls = (struct calls){ wheel, with_jobs };
	traffic->ledger = ledger_new(status.settings.attempts, with_jobs);
	traffic->kind = status.kind;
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

static void answer(struct worker *worker, const struct timewheel_job *event, uint16_t op)
{
	struct traffic *traffic = worker->traffic;
	struct timewheel_job_request request = {
		op, TIMEWHEEL_EXISTING, .id = event->id, .data = event->receipt,
	};
	bool has_default = op == TIMEWHEEL_OP_EXTEND || op == TIMEWHEEL_OP_RETRY;
	int err;

	if (has_default && below(&worker->seed, 2))
		request.flags |= TIMEWHEEL_DEFAULT_DELAY;
	else if (has_default || op == TIMEWHEEL_OP_SNOOZE)
		request.when_ns = any_duration(&worker->seed) / 16;
	if (op == TIMEWHEEL_OP_SNOOZE)
		ledger_expect_snooze(traffic->ledger, event->data);
	err = calls_send(&traffic->calls, request);
	require(!err || err == -ENOENT);
	if (!err)
		ledger_record_answer(traffic->ledger, event, op);
	/* Any but an extension has used the receipt up. */
	if (!err && op != TIMEWHEEL_OP_EXTEND && !below(&worker->seed, 4))
		require(calls_send(&traffic->calls, request) == -ENOENT);
}

/* On a leased wheel, delivered means acknowledged. Some are left to come again. */
static void settle(struct worker *worker, const struct timewheel_job *event)
{
	static const uint16_t failures[] = {
		TIMEWHEEL_OP_RETRY, TIMEWHEEL_OP_RETRY, TIMEWHEEL_OP_SNOOZE, TIMEWHEEL_OP_BURY,
	};
	struct traffic *traffic = worker->traffic;
	bool with_jobs = traffic->calls.with_jobs;

	if (event->id == CLOSING_ID) {
		traffic->closed = true;
		require(eventfd_write(traffic->closed_fd, 1) == 0);
	}
	if (!event->receipt) {
		ledger_record_answer(traffic->ledger, event, TIMEWHEEL_OP_ACK);
		return;
	}
	if (with_jobs && !below(&worker->seed, 4))
		answer(worker, event, TIMEWHEEL_OP_EXTEND);
	if (with_jobs && !below(&worker->seed, 3))
		answer(worker, event, failures[below(&worker->seed, ARRAY_SIZE(failures))]);
	else if (below(&worker->seed, 8))
		answer(worker, event, TIMEWHEEL_OP_ACK);
}

static void *read_events(void *argument)
{
	struct worker *worker = argument;
	struct traffic *traffic = worker->traffic;
	struct pollfd fds[] = {
		{ timewheel_fd(traffic->calls.wheel), POLLIN }, { traffic->closed_fd, POLLIN },
	};
	struct timewheel_job events[CALLS_BATCH];

	while (!traffic->closed) {
		int64_t before = timewheel_now(traffic->clock);
		size_t most = 1 + below(&worker->seed, CALLS_BATCH);
		int count = calls_take(&traffic->calls, events, most);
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
	require(timewheel_pause(wheel) == 0 && timewheel_get_status(wheel, &before) == 0);
	usleep(20000);
	require(timewheel_get_status(wheel, &after) == 0 && timewheel_resume(wheel) == 0);
	require(after.counters.delivered == before.counters.delivered);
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
		if (traffic->calls.with_jobs && !process && !below(&seed, 2))
			pause_briefly(traffic);
		if (traffic->with_clearing && !below(&seed, 10))
			require(timewheel_clear(traffic->calls.wheel) == 0);
	}
	pthread_join(writing, NULL);
	if (!--traffic->writing) {
		struct timewheel_job_request set = new_timer(traffic, CLOSING_ID,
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
	require(timewheel_get_status(traffic->calls.wheel, &status) == 0);
	ledger_balance(traffic->ledger, &status, traffic->with_clearing, totals);
	close(traffic->closed_fd);
	munmap(traffic, sizeof(*traffic));
}
