// SPDX-License-Identifier: MIT
/* Readers wait with no timeout and get no signals. Only the closing timer lets them go. */
#include <poll.h>
#include <sys/eventfd.h>

#include "traffic.h"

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

void *reader_work(void *argument)
{
	struct worker *worker = argument;
	struct traffic *traffic = worker->traffic;
	struct pollfd fds[] = {
		{ timewheel_fd(traffic->calls.wheel), POLLIN }, { traffic->closed_fd, POLLIN },
	};
	struct timewheel_job events[CALLS_BATCH];

	while (!traffic->closed) {
		unsigned int steps = clock_steps();
		int64_t before = timewheel_now(traffic->clock);
		size_t most = below(&worker->seed, 2) ? 1 : 1 + below(&worker->seed, CALLS_BATCH);
		int count = calls_take(&traffic->calls, events, most);
		int64_t after = timewheel_now(traffic->clock);

		require(count > 0 || count == -EAGAIN);
		if (traffic->clock == TIMEWHEEL_CLOCK_REALTIME && clock_has_stepped_since(steps))
			before = INT64_MIN;
		if (count < 0)
			require(poll(fds, ARRAY_SIZE(fds), -1) > 0);
		for (int i = 0; i < count; i++) {
			ledger_check_event(traffic->ledger, &events[i], before, after);
			settle(worker, &events[i]);
			traffic->events++;
		}
	}
	return NULL;
}
