// SPDX-License-Identifier: MIT
/* The back end for a wheel in the calling process: an engine behind a mutex. */
#include "engine/apply.h"
#include "engine/events.h"
#include "engine/prefetch.h"
#include "engine/query.h"
#include "engine/sweep.h"
#include "process_wheel.h"

/* They share one reading of the clock. No interrupt waits for this lock, as for the device's. */
#define REQUESTS_PER_LOCK	256

static struct tw_offsets offsets_of(const struct process_wheel *own)
{
	return (struct tw_offsets){ .wall = tw_clocks_wall_offset(&own->clocks, &own->engine) };
}

/* The wall clock takes four readings, which are spared if no request can need them. */
static struct tw_offsets offsets_for(const struct process_wheel *own,
				     const struct timewheel_request *requests, size_t count)
{
	bool needed = count > TW_CHUNK;

	while (!needed && count--)
		needed = requests[count].flags & TIMEWHEEL_WALL_CLOCK;
	return needed ? offsets_of(own) : (struct tw_offsets){};
}

/* Each chunk of requests brings a step of resizing and a small turn, as it does on the device. */
static void keep_up(struct process_wheel *own, unsigned int applied)
{
	for (unsigned int done = 0; done < applied; done += TW_CHUNK) {
		free_all(free_blocks(own, tidy(&own->engine)));
		tw_engine_turn(&own->engine, own->engine.now, TW_SMALL_BUDGET);
	}
}

/* The lookups outlive most needs for memory, of which a batch of new timers has several. */
static int apply_batch(struct process_wheel *own, const struct tw_offsets *offsets,
		       const struct timewheel_request *requests, size_t end, size_t *done)
{
	unsigned int count = min_t(size_t, end - *done, TW_INDEX_ABREAST), applied = 0;
	struct tw_lookup lookups[TW_INDEX_ABREAST];
	struct tw_engine *engine = &own->engine;
	u32 capacity = 0;
	int err;

	requests += *done;
	do {
		if (capacity != engine->index.capacity)
			tw_look_up_batch(engine, requests + applied, lookups + applied,
					 count - applied);
		capacity = engine->index.capacity;
		err = tw_apply_looked_up(engine, offsets, requests, lookups, count, &applied);
	} while (err > 0 && !(err = tw_process_grow(own, err)));
	keep_up(own, applied);
	*done += applied;
	return err;
}

static int write_batches(struct timewheel *wheel, const struct timewheel_request *requests,
			 size_t count)
{
	size_t done = 0;
	int err = 0;

	while (!err && done < count) {
		size_t end = min_t(size_t, count, done + REQUESTS_PER_LOCK);
		struct process_wheel *own = enter(wheel);
		struct tw_offsets offsets = offsets_for(own, requests + done, end - done);

		while (!err && done < end)
			err = apply_batch(own, &offsets, requests, end, &done);
		own->engine.counters.refused += !!err;
		leave(own, 0);
	}
	return done ? (int)done : err;
}

/* As enter(), for one request. Threads may come with those as fast as they can. */
static __always_inline struct process_wheel *enter_briefly(struct timewheel *wheel)
{
	struct process_wheel *own = (struct process_wheel *)wheel;

	tw_turnstile_lock(&own->turnstile, &own->lock);
	turn(own, TW_SMALL_BUDGET);
	return own;
}

static int write_one(struct timewheel *wheel, const struct timewheel_request *request)
{
	struct process_wheel *own = enter_briefly(wheel);
	struct tw_offsets offsets = offsets_for(own, request, 1);
	int err;

	do
		err = tw_apply_plain(&own->engine, &offsets, request);
	while (err > 0 && !(err = tw_process_grow(own, err)));
	if (err)
		own->engine.counters.refused++;
	return leave(own, err ?: 1);
}

static int process_write(struct timewheel *wheel, const struct timewheel_request *requests,
			 size_t count)
{
	return count == 1 ? write_one(wheel, requests) : write_batches(wheel, requests, count);
}

static int process_submit(struct timewheel *wheel, const struct timewheel_keyed_request *requests,
			  size_t count)
{
	struct process_wheel *own = (struct process_wheel *)wheel;
	size_t done = 0;
	int err = 0;

	for (; !err && done < count; done += !err) {
		struct tw_request request;
		struct tw_offsets offsets;

		err = tw_process_prepare(&own->engine, &request, &requests[done]);
		enter_briefly(wheel);
		offsets = requests[done].series ? offsets_of(own) :
						  offsets_for(own, &requests[done].request, 1);
		while (!err && (err = tw_apply(&own->engine, &offsets, &request)) > 0)
			err = tw_process_grow(own, err);
		own->engine.counters.refused += !!err;
		leave(own, 0);
		tw_process_release(&request);
	}
	return done ? (int)done : err;
}

static int sweep_to_end(struct timewheel *wheel, struct timewheel_sweep *sweep)
{
	int err;

	do {
		struct process_wheel *own = enter(wheel);

		err = leave(own, tw_sweep_some(&own->engine, sweep, tw_pointer(sweep->prefix)));
	} while (!err && !tw_sweep_is_over(sweep));
	return err;
}

/* As enter(), but with a turn that is worth a call. */
static struct process_wheel *enter_to_read(struct timewheel *wheel, bool woken)
{
	struct process_wheel *own = enter(wheel);

	if (woken)
		tw_alarm_forget(&own->alarm);
	if (!tw_engine_has_event(&own->engine))
		turn(own, TW_FULL_BUDGET);
	return own;
}

/*
 * As leave(), but it gives 0 for -EAGAIN while the hand is behind. A reader that
 * @goes_on leaves the descriptor for its last hold.
 */
static int leave_reading(struct process_wheel *own, int result, bool goes_on)
{
	struct tw_piece *spent = tidy(&own->engine);

	if (result == -EAGAIN && !own->clocks.manual && tw_engine_is_behind(&own->engine))
		result = 0;
	if (result == -EAGAIN)
		tw_alarm_settle(&own->alarm, &own->engine);
	else if (!goes_on)
		tw_alarm_update(&own->alarm, &own->engine);
	unlock(own, spent);
	return result;
}

static int process_read(struct timewheel *wheel, struct timewheel_event *events, size_t most)
{
	struct process_wheel *own = (struct process_wheel *)wheel;
	bool woken = false;
	size_t done = 0;

	if (!most)
		return -EINVAL;
	for (;;) {
		struct tw_engine *engine = &enter_to_read(wheel, woken)->engine;
		int count = tw_events_peek(engine, 0, events + done,
					   min_t(size_t, most - done, TW_CHUNK));

		tw_events_deliver(engine, max(count, 0), false);
		done += max(count, 0);
		count = leave_reading(own, count, count == TW_CHUNK && done < most);
		if (done == most || (done && count < TW_CHUNK))
			return (int)done;
		woken = count == -EAGAIN;
		count = woken ? tw_alarm_wait(&own->alarm) : count;
		if (count < 0)
			return count;
	}
}

static int process_fetch(struct timewheel *wheel, unsigned int command,
			 struct timewheel_fetch *asked)
{
	struct process_wheel *own = (struct process_wheel *)wheel;
	struct timewheel_fetch left = *asked;
	struct tw_record record;
	struct tw_fetch fetch;
	bool woken = false;
	int err = tw_fetch_begin(&own->engine, &fetch, command, asked, tw_pointer(asked->key));

	while (!err && fetch.count < fetch.most) {
		enter_to_read(wheel, woken);
		do {
			err = tw_fetch_peek(&own->engine, 0, &fetch, &record) ?:
			      tw_process_put_record(&record, &left);
			if (!err)
				tw_fetch_accept(&own->engine, &fetch);
		} while (!err && fetch.count < fetch.most && fetch.count % TW_CHUNK);
		err = err == TW_FETCH_AGAIN ? 0 : err;
		err = leave_reading(own, err, !err && fetch.count < fetch.most);
		woken = err == -EAGAIN && !fetch.count && !(asked->flags & TIMEWHEEL_NO_WAIT);
		if (woken)
			err = tw_alarm_wait(&own->alarm);
	}
	asked->cursor = fetch.cursor;
	asked->needed = err == -EMSGSIZE && !fetch.count ? left.needed : 0;
	return tw_fetch_result(&fetch, err);
}

static int configure(struct timewheel *wheel, const struct timewheel_settings *asked)
{
	struct timewheel_settings settings;
	struct process_wheel *own;
	struct tw_piece *old;
	void *rings;
	int err;

	if (!asked)
		return -EFAULT;
	settings = *asked;
	err = tw_process_prepare_rings(TIMEWHEEL_KIND_PRIVATE, &settings, &rings);
	if (err)
		return err;
	own = enter(wheel);
	err = tw_engine_configure(&own->engine, &settings, rings);
	if (err) {
		free(rings);
		return leave(own, err);
	}
	turn(own, TW_SMALL_BUDGET);
	old = free_blocks(own, tidy(&own->engine));
	tw_alarm_forget(&own->alarm);
	leave(own, 0);
	free_all(old);
	return 0;
}

static int process_control(struct timewheel *wheel, unsigned int command, void *argument)
{
	struct process_wheel *own;

	switch (command) {
	case TIMEWHEEL_IOC_DESCRIBE:
		own = enter(wheel);
		tw_query_status(&own->engine, argument);
		return leave(own, 0);
	case TIMEWHEEL_IOC_CLEAR:
		return sweep_to_end(wheel, &(struct timewheel_sweep){});
	case TIMEWHEEL_IOC_SWEEP:
		return sweep_to_end(wheel, argument);
	case TIMEWHEEL_IOC_TUNE:
		own = enter(wheel);
		return leave(own, tw_process_tune(own, 0, argument));
	case TW_CONTROL_ASK:
		return -ENODATA;
	case TIMEWHEEL_IOC_CONFIGURE:
		return configure(wheel, argument);
	case TIMEWHEEL_IOC_VERSION:
		*(uint32_t *)argument = TIMEWHEEL_VERSION;
		return 0;
	default:
		return -EINVAL;	/* it has no keeper to sync with, and no feed */
	}
}

static void process_close(struct timewheel *wheel)
{
	tw_process_wheel_free((struct process_wheel *)wheel);
}

static const struct tw_backend process_backend = {
	.submit = process_submit,
	.fetch = process_fetch,
	.write = process_write,
	.read = process_read,
	.control = process_control,
	.close = process_close,
};

int timewheel_open_in_process(struct timewheel **wheel, const struct timewheel_settings *asked,
			      unsigned int flags)
{
	struct process_wheel *own = NULL;
	int err;

	*wheel = NULL;
	if (flags & ~(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE | TIMEWHEEL_OPEN_NONBLOCK |
		      TIMEWHEEL_OPEN_MANUAL_CLOCK))
		return -EINVAL;
	err = tw_process_wheel_new(&own, TIMEWHEEL_KIND_PRIVATE,
				   asked ? *asked : (struct timewheel_settings){}, flags);
	if (!own)
		return err;
	own->wheel.backend = &process_backend;
	*wheel = &own->wheel;
	return 0;
}
