// SPDX-License-Identifier: MIT
/* Each id has one writer, who learns from "existing" whether it withdrew the id's last timer. */
#include "traffic.h"

#define IDS_A_WRITER	1500
#define SCATTERED	2048
/* Each range has ids that are used only once: one for scattering, and one for each writer. */
#define RANGE		(1ULL << 32)
/* Some counts of periods stop at 32 bits, and the ledger needs exact ones for a whole round. */
#define LEAST_PERIOD_NS	(ROUND_SECONDS * TIMEWHEEL_SECOND / UINT32_MAX + 1)

static struct timewheel_job_request new_timer(struct traffic *traffic, uint64_t id,
					      uint64_t delay, uint64_t period)
{
	struct timewheel_job_request set = {
		.op = TIMEWHEEL_OP_SET,
		.flags = TIMEWHEEL_ABSOLUTE | TIMEWHEEL_NEW,
		.id = id,
		.when_ns = timewheel_now(traffic->clock) + delay,
		.period_ns = period,
	};

	ledger_enter(traffic->ledger, &set);
	return set;
}

static int send_if_existing(struct traffic *traffic, uint16_t op, uint64_t id)
{
	return calls_send(&traffic->calls,
			  (struct timewheel_job_request){ op, TIMEWHEEL_EXISTING, .id = id });
}

/* Short ones are rare, or readers would never run out of events and sleep. */
static uint64_t any_period(unsigned int *seed)
{
	return LEAST_PERIOD_NS + (below(seed, 32) ? below(seed, 300000000) : any_duration(seed));
}

static void revive_timer(struct traffic *traffic, uint64_t id, uint64_t serial)
{
	int err = send_if_existing(traffic, TIMEWHEEL_OP_REVIVE, id);

	require(!err || err == -ENOENT);
	if (!err)
		ledger_record_revival(traffic->ledger, serial);
}

static void void_for_limit(struct traffic *traffic, uint64_t serial, int err)
{
	require(err == -ENOSPC && traffic->with_limits);
	ledger_void(traffic->ledger, serial);
}

int writer_set_new(struct traffic *traffic, uint64_t id, uint64_t delay)
{
	struct timewheel_job_request set = new_timer(traffic, id, delay, 0);
	int err = calls_send(&traffic->calls, set);

	if (err)
		void_for_limit(traffic, set.data, err);
	return err;
}

static void set_timer(struct worker *worker, uint64_t id, uint64_t *serial)
{
	struct traffic *traffic = worker->traffic;
	uint64_t period = below(&worker->seed, 8) ? 0 : any_period(&worker->seed);
	uint64_t delay = any_duration(&worker->seed);
	struct timewheel_job_request set = new_timer(traffic, id, delay, period), again;
	int err;

	/* With no history, a restore is a set. */
	if (!below(&worker->seed, 8))
		set.op = TIMEWHEEL_OP_RESTORE;
	again = set;
	again.flags = TIMEWHEEL_ABSOLUTE | TIMEWHEEL_EXISTING;
	err = calls_send(&traffic->calls, again);
	if (err == -EBUSY) {
		ledger_void(traffic->ledger, set.data);
		revive_timer(traffic, id, *serial);
		return;
	}
	if (!err)
		ledger_record(traffic->ledger, *serial, REPLACED);
	else if (err == -ENOENT)
		err = calls_send(&traffic->calls, set);
	if (err)
		void_for_limit(traffic, set.data, err);
	else
		*serial = set.data;
}

static void cancel_timer(struct traffic *traffic, uint64_t id, uint64_t serial)
{
	int err = send_if_existing(traffic, TIMEWHEEL_OP_CANCEL, id);

	require(!err || err == -ENOENT || err == -EBUSY);
	if (!err)
		ledger_record(traffic->ledger, serial, CANCELLED);
}

/* Of the timers that @sets made. The batch goes on after each one that is too late. */
static void cancel_batch(struct traffic *traffic, const struct timewheel_job_request *sets,
			 size_t count)
{
	struct timewheel_job_request cancels[CALLS_BATCH];
	size_t applied;

	for (size_t i = 0; i < count; i++)
		cancels[i] = (struct timewheel_job_request){
			TIMEWHEEL_OP_CANCEL, TIMEWHEEL_EXISTING, .id = sets[i].id
		};
	for (size_t done = 0; done < count; done += applied + 1) {
		int err = calls_send_batch(&traffic->calls, cancels + done, count - done, &applied);

		require(!err || err == -ENOENT || err == -EBUSY);
		for (size_t i = done; i < done + applied; i++)
			ledger_record(traffic->ledger, sets[i].data, CANCELLED);
	}
}

/* Sets new timers in one call, and cancels some of them in another. */
static void send_batches(struct worker *worker, uint64_t *next_id)
{
	size_t count = 2 + below(&worker->seed, CALLS_BATCH - 1), applied;
	struct timewheel_job_request sets[CALLS_BATCH] = {};
	struct traffic *traffic = worker->traffic;
	int err;

	for (size_t i = 0; i < count; i++)
		sets[i] = new_timer(traffic, (*next_id)++, any_duration(&worker->seed), 0);
	err = calls_send_batch(&traffic->calls, sets, count, &applied);
	for (size_t i = applied; i < count; i++)
		void_for_limit(traffic, sets[i].data, err);
	cancel_batch(traffic, sets, below(&worker->seed, applied + 1));
}

/* Leaves a few timers in many blocks, for the wheel to move amid the traffic. */
void writer_scatter(struct traffic *traffic)
{
	static struct timewheel_job_request sets[SCATTERED];

	for (int i = 0; i < SCATTERED; i++) {
		sets[i] = new_timer(traffic, RANGE + i, TIMEWHEEL_HOUR, 0);
		require(calls_send(&traffic->calls, sets[i]) == 0);
	}
	for (int i = 0; i < SCATTERED; i += 8)
		cancel_batch(traffic, &sets[i + i / 8 % 2], 7);
}

void *writer_work(void *argument)
{
	struct worker *worker = argument;
	struct traffic *traffic = worker->traffic;
	uint64_t serials[IDS_A_WRITER] = {}, next_id = (worker->process + 2) * RANGE;

	while (!traffic->stopping && !ledger_is_full(traffic->ledger)) {
		unsigned int i = below(&worker->seed, below(&worker->seed, 2) ? 8 : IDS_A_WRITER);
		uint64_t id = (uint64_t)worker->process * IDS_A_WRITER + i;

		if (!below(&worker->seed, 64))
			send_batches(worker, &next_id);
		else if (below(&worker->seed, 4))
			set_timer(worker, id, &serials[i]);
		else
			cancel_timer(traffic, id, serials[i]);
	}
	return NULL;
}
