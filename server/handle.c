// SPDX-License-Identifier: MIT
#include "engine/apply.h"
#include "engine/events.h"
#include "engine/query.h"
#include "engine/sweep.h"
#include "server/handle.h"
#include "server/keeper_link.h"
#include "server/questions.h"

/* For served_admit(). */
#define TAKING	0

static struct handle *handle_of(struct timewheel *wheel)
{
	return (struct handle *)wheel;
}

static int leave_as(struct handle *handle, int result)
{
	served_spool_changes(handle);
	return served_leave(handle->served, result);
}

static int apply_one(struct handle *handle, const struct timewheel_keyed_request *keyed)
{
	struct process_wheel *host = handle->served->host;
	struct tw_offsets offsets = { handle->clock_offset };
	struct tw_request request;
	int err = tw_process_prepare(&host->engine, &request, keyed);

	request.from_keeper = handle->clock_offset == TW_AS_HELD;
	served_enter(handle->served);
	if (request.plain.flags & TIMEWHEEL_WALL_CLOCK)
		offsets.wall = tw_clocks_wall_offset(&host->clocks, &host->engine);
	err = err ?: served_admit(handle, request.plain.op);
	while (!err && (err = tw_apply(&host->engine, &offsets, &request)) > 0)
		err = tw_process_grow(host, err);
	host->engine.counters.refused += err && err != -EINPROGRESS && err != -EREMOTE;
	leave_as(handle, 0);
	tw_process_release(&request);
	return err;
}

/* The loop sleeps by a plan, which a relay's thread has just outdated. */
static int end_batch(struct handle *handle, size_t done, int err)
{
	if (handle->clock_offset == TW_AS_HELD && done && handle->served->reported.fd >= 0) {
		served_enter(handle->served);
		flag_set(&handle->served->reported, true);
		served_leave(handle->served, 0);
	}
	return done ? (int)done : err;
}

static int handle_submit(struct timewheel *wheel, const struct timewheel_keyed_request *requests,
			 size_t count)
{
	size_t done = 0;
	int err = 0;

	for (; !err && done < count; done += !err)
		err = apply_one(handle_of(wheel), &requests[done]);
	return end_batch(handle_of(wheel), done, err);
}

/* A plain record has no room for what a restore or a plan needs. */
static int handle_write(struct timewheel *wheel, const struct timewheel_request *requests,
			size_t count)
{
	size_t done = 0;
	int err = 0;

	for (; !err && done < count; done += !err) {
		struct timewheel_keyed_request keyed = { requests[done] };
		u16 op = keyed.request.op;

		if (op == TIMEWHEEL_OP_RESTORE || op == TIMEWHEEL_OP_PLAN)
			keyed.request.op = 0;
		err = apply_one(handle_of(wheel), &keyed);
	}
	return end_batch(handle_of(wheel), done, err);
}

/* With no room to store a delivery, there is no event for now. */
static int enter_to_take(struct handle *handle)
{
	struct tw_engine *engine = served_enter(handle->served);
	int err;

	if (!tw_engine_has_event(engine))
		turn(handle->served->host, TW_FULL_BUDGET);
	served_spool_changes(handle);
	err = tw_engine_has_event(engine) ? served_admit(handle, TAKING) : 0;
	return err == -ENOBUFS ? -EAGAIN : err;
}

static int handle_read(struct timewheel *wheel, struct timewheel_event *events, size_t most)
{
	struct handle *handle = handle_of(wheel);
	struct tw_engine *engine = &handle->served->host->engine;
	size_t done = 0;
	int count = -EINVAL;

	for (; done < most; done += count) {
		count = enter_to_take(handle) ?:
			tw_events_peek(engine, handle->clock_offset, events + done,
				       min_t(size_t, most - done, TW_CHUNK));
		if (count > 0)
			tw_events_deliver(engine, count, false);
		if (leave_as(handle, count) < 0)
			break;
	}
	return done ? (int)done : count;
}

static int handle_fetch(struct timewheel *wheel, unsigned int command,
			struct timewheel_fetch *asked)
{
	struct handle *handle = handle_of(wheel);
	struct tw_engine *engine = &handle->served->host->engine;
	struct timewheel_fetch left = *asked;
	struct tw_record record;
	struct tw_fetch fetch;
	int err = tw_fetch_begin(engine, &fetch, command, asked, tw_pointer(asked->key));

	while (!err && fetch.count < fetch.most) {
		if (command == TIMEWHEEL_IOC_TAKE)
			err = enter_to_take(handle);
		else
			served_enter(handle->served);
		while (!err) {
			err = tw_fetch_peek(engine, handle->clock_offset, &fetch, &record) ?:
			      tw_process_put_record(&record, &left);
			if (!err)
				tw_fetch_accept(engine, &fetch);
			if (fetch.count >= fetch.most || fetch.count % TW_CHUNK == 0)
				break;
		}
		err = leave_as(handle, err == TW_FETCH_AGAIN ? 0 : err);
	}
	asked->cursor = fetch.cursor;
	asked->needed = err == -EMSGSIZE && !fetch.count ? left.needed : 0;
	return tw_fetch_result(&fetch, err);
}

static int sweep_some(struct handle *handle, struct timewheel_sweep *sweep)
{
	struct tw_engine *engine = served_enter(handle->served);
	int err = sweep->flags ? 0 : served_admit(handle, TIMEWHEEL_OP_CANCEL);

	return leave_as(handle, err ?: tw_sweep_some(engine, sweep, tw_pointer(sweep->prefix)));
}

/* One that has got somewhere does not wait, since the next try would begin where it did. */
static int sweep_a_step(struct handle *handle, struct timewheel_sweep *sweep)
{
	int err = sweep_some(handle, sweep);

	for (int holds = 1; !err && holds < TW_HOLDS_PER_SWEEP && !tw_sweep_is_over(sweep); holds++)
		if (sweep_some(handle, sweep))
			break;
	return err;
}

static int clear_some(struct handle *handle)
{
	int result = sweep_some(handle, &handle->clearing) ?:
		     tw_sweep_is_over(&handle->clearing) ? 0 : SERVED_MORE;

	if (result != SERVED_MORE && result != -EINPROGRESS)
		handle->clearing = (struct timewheel_sweep){};
	return result;
}

static int sync_some(struct handle *handle)
{
	struct tw_engine *engine = served_enter(handle->served);
	int err = handle->awaited ? 0 : tw_keeper_state_begin_sync(engine, &handle->awaited);

	err = err ?: tw_keeper_state_progress(&handle->served->keeper, handle->awaited);
	if (err != -EINPROGRESS)
		handle->awaited = 0;
	return served_leave(handle->served, err);
}

static int tune(struct handle *handle, struct timewheel_tuning *tuning)
{
	served_enter(handle->served);
	return leave_as(handle,
			tw_process_tune(handle->served->host, handle->clock_offset, tuning));
}

static int handle_control(struct timewheel *wheel, unsigned int command, void *argument)
{
	struct served_wheel *served = handle_of(wheel)->served;

	switch (command) {
	case TIMEWHEEL_IOC_DESCRIBE:
		tw_query_status(served_enter(served), argument);
		return served_leave(served, 0);
	case TW_CONTROL_LATENESS:
		*(struct tw_lateness *)argument = served_enter(served)->lateness;
		return served_leave(served, 0);
	case TIMEWHEEL_IOC_CLEAR:
		return clear_some(handle_of(wheel));
	case TIMEWHEEL_IOC_SWEEP:
		return sweep_a_step(handle_of(wheel), argument);
	case TIMEWHEEL_IOC_TUNE:
		return tune(handle_of(wheel), argument);
	case TW_CONTROL_ASK:
		return questions_ask(handle_of(wheel), argument);
	case TIMEWHEEL_IOC_SUMMARIZE:
		return keeper_link_summarize(served, argument);
	case TIMEWHEEL_IOC_HEAR:
		return questions_hear(served, argument);
	case TIMEWHEEL_IOC_ANSWER:
		return questions_answer(served, argument);
	case TW_CONTROL_SYNC:
		return sync_some(handle_of(wheel));
	case TIMEWHEEL_IOC_FOLLOW:
		return keeper_link_follow(served, argument);
	case TIMEWHEEL_IOC_CHANGES:
		return keeper_link_read(served, argument);
	case TIMEWHEEL_IOC_REPORT:
		return keeper_link_report(served, argument);
	default:
		return -ENOTTY;
	}
}

static const struct tw_backend handle_backend = {
	.submit = handle_submit,
	.fetch = handle_fetch,
	.write = handle_write,
	.read = handle_read,
	.control = handle_control,
};

void handle_init(struct handle *handle, struct served_wheel *served, s64 clock_offset)
{
	*handle = (struct handle){ { &handle_backend, served->unread.fd }, served, clock_offset };
}

void handle_count_refusal(struct handle *handle)
{
	served_enter(handle->served)->counters.refused++;
	served_leave(handle->served, 0);
}
