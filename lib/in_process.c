// SPDX-License-Identifier: MIT
/* The back end for a wheel in the calling process: an engine behind a mutex. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "alarm.h"
#include "backend.h"
#include "blocks.h"
#include "engine/events.h"
#include "engine/query.h"
#include "engine/settings.h"
#include "engine/timers.h"
#include "engine/wall.h"

/* They share one reading of the clock. No interrupt waits for this lock, as for the device's. */
#define REQUESTS_PER_LOCK	256

struct process_wheel {
	struct timewheel wheel;

	/* Guards the rest, and changes to the descriptor. */
	pthread_mutex_t lock;
	struct tw_clocks clocks;
	struct tw_alarm alarm;
	struct tw_engine engine;
	struct tw_blocks blocks;
};

/* A manual clock takes no time, so its turns are never left unfinished. */
static __always_inline void turn(struct process_wheel *own, int budget)
{
	struct tw_engine *engine = &own->engine;
	s64 now = tw_clocks_now(&own->clocks, engine);

	if (engine->reads_wall)
		engine->wall_offset = tw_clocks_wall_offset(&own->clocks, engine);
	if (engine->last_rings)
		tw_engine_end_last_leases(engine, now);
	do
		tw_engine_turn(engine, now, budget);
	while (own->clocks.manual && tw_engine_plan(engine).when <= engine->now);
}

static inline struct process_wheel *enter(struct timewheel *wheel)
{
	struct process_wheel *own = (struct process_wheel *)wheel;

	pthread_mutex_lock(&own->lock);
	turn(own, TW_SMALL_BUDGET);
	return own;
}

/* Frees the blocks among @spent, and returns the rest, which is for free(). */
static struct tw_spent *free_blocks(struct process_wheel *own, struct tw_spent *spent)
{
	struct tw_spent *rest = NULL, *next;

	for (; spent; spent = next) {
		next = spent->next;
		if (spent->is_block) {
			tw_blocks_free(&own->blocks, spent);
		} else {
			spent->next = rest;
			rest = spent;
		}
	}
	return rest;
}

static void free_all(struct tw_spent *spent)
{
	for (struct tw_spent *next; spent; spent = next) {
		next = spent->next;
		free(spent);
	}
}

static __always_inline void unlock(struct process_wheel *own, struct tw_spent *spent)
{
	if (unlikely(spent))
		spent = free_blocks(own, spent);
	pthread_mutex_unlock(&own->lock);
	free_all(spent);
}

static __always_inline struct tw_spent *tidy(struct tw_engine *engine)
{
	if (tw_engine_needs_fitting(engine))
		tw_engine_fit(engine);
	return tw_engine_take_spent(engine);
}

/* Returns @result. */
static __always_inline int leave(struct process_wheel *own, int result)
{
	struct tw_spent *spent = tidy(&own->engine);

	tw_alarm_update(&own->alarm, &own->engine);
	unlock(own, spent);
	return result;
}

static void process_close(struct timewheel *wheel)
{
	struct process_wheel *own = (struct process_wheel *)wheel;
	struct tw_spent *spent;

	while ((spent = tw_engine_dismantle(&own->engine))) {
		if (spent->is_block)
			tw_blocks_free(&own->blocks, spent);
		else
			free(spent);
	}
	tw_blocks_destroy(&own->blocks);
	pthread_mutex_destroy(&own->lock);
	close(wheel->fd);
	free(own);
}

static int grow(struct process_wheel *own, int need)
{
	void *block = need < TW_NEEDS_ARRAY ? tw_blocks_alloc(&own->blocks) : calloc(1, need);

	if (!block)
		return -ENOMEM;
	tw_engine_give_block(&own->engine, need, block);
	return 0;
}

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

static int submit_chunk(struct process_wheel *own, const struct tw_offsets *offsets,
			const struct timewheel_request *requests, size_t end, size_t *done)
{
	unsigned int chunk = min_t(size_t, end - *done, TW_CHUNK), applied = 0;
	int err;

	do
		err = tw_timers_submit(&own->engine, offsets, requests + *done, chunk, &applied);
	while (err > 0 && !(err = grow(own, err)));
	*done += applied;
	return err;
}

static int process_submit(struct timewheel *wheel, const struct timewheel_request *requests,
			  size_t count)
{
	size_t done = 0;
	int err = 0;

	while (!err && done < count) {
		size_t end = min_t(size_t, count, done + REQUESTS_PER_LOCK);
		struct process_wheel *own = enter(wheel);
		struct tw_offsets offsets = offsets_for(own, requests + done, end - done);

		while (!(err = submit_chunk(own, &offsets, requests, end, &done)) && done < end) {
			free_all(free_blocks(own, tidy(&own->engine)));
			tw_engine_turn(&own->engine, own->engine.now, TW_SMALL_BUDGET);
		}
		own->engine.counters.refused += !!err;
		leave(own, 0);
	}
	return done ? (int)done : err;
}

/* Here a blob is its payload in one piece, after the engine's header. */
static int prepare_request(const struct tw_engine *engine, struct tw_request *request,
			   const struct timewheel_keyed_request *keyed)
{
	int err = tw_request_from(request, keyed);
	u32 bytes = sizeof(*request->blob) + request->payload_size;

	request->key.text = tw_pointer(keyed->key);
	request->payload = tw_pointer(keyed->payload);
	if (!err && keyed->series)
		err = tw_request_add_series(request, tw_pointer(keyed->series));
	err = err ?: tw_key_resolve(engine, &request->key, &request->plain.id);
	if (err || !tw_request_needs_blob(request))
		return err;
	request->blob = malloc(bytes);
	if (!request->blob)
		return -ENOMEM;
	*request->blob = (struct tw_spent){ .bytes = bytes, .is_blob = true };
	memcpy(request->blob + 1, request->payload, request->payload_size);
	return 0;
}

static int process_submit_keyed(struct timewheel *wheel,
				const struct timewheel_keyed_request *requests, size_t count)
{
	struct process_wheel *own = (struct process_wheel *)wheel;
	size_t done = 0;
	int err = 0;

	for (; !err && done < count; done += !err) {
		struct tw_request request;
		struct tw_offsets offsets;

		err = prepare_request(&own->engine, &request, &requests[done]);
		enter(wheel);
		offsets = requests[done].series ? offsets_of(own) :
						  offsets_for(own, &requests[done].request, 1);
		while (!err && (err = tw_timers_apply(&own->engine, &offsets, &request)) > 0)
			err = grow(own, err);
		own->engine.counters.refused += !!err;
		leave(own, 0);
		free(request.blob);
	}
	return done ? (int)done : err;
}

static int process_clear(struct timewheel *wheel)
{
	struct process_wheel *own;
	u64 cursor = 0;

	do
		own = enter(wheel);
	while (leave(own, tw_timers_clear_some(&own->engine, &cursor)));
	return 0;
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
 * @goes_on leaves the descriptor for its last frame.
 */
static int leave_reading(struct process_wheel *own, int result, bool goes_on)
{
	struct tw_spent *spent = tidy(&own->engine);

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

		tw_events_deliver(engine, max(count, 0));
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

/* Puts a record at the start of what is left of the buffer. */
static int put_record(const struct tw_record *record, struct timewheel_fetch *left)
{
	size_t size = record->head.size, packed;
	char *to = tw_pointer(left->buffer);

	left->needed = size;
	if (size > left->size)
		return -EMSGSIZE;
	packed = tw_record_pack(record, to);
	if (record->blob)
		memset(mempcpy(to + packed, record->blob + 1, record->payload_bytes), 0,
		       size - packed - record->payload_bytes);
	left->buffer += size;
	left->size -= size;
	return 0;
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
			      put_record(&record, &left);
			if (!err)
				tw_fetch_accept(&own->engine, &fetch);
		} while (!err && fetch.count < fetch.most && fetch.count % TW_CHUNK);
		err = leave_reading(own, err, !err && fetch.count < fetch.most);
		woken = err == -EAGAIN && !fetch.count && !(asked->flags & TIMEWHEEL_NO_WAIT);
		if (woken)
			err = tw_alarm_wait(&own->alarm);
	}
	asked->cursor = fetch.cursor;
	asked->needed = err == -EMSGSIZE && !fetch.count ? left.needed : 0;
	return tw_fetch_result(&fetch, err);
}

/* Completes @settings, and gets rings for them. */
static int prepare_rings(struct timewheel_settings *settings, void **rings)
{
	int err = tw_settings_complete(settings);

	if (err)
		return err;
	*rings = malloc(tw_engine_rings_bytes(settings));
	return *rings ? 0 : -ENOMEM;
}

static int process_configure(struct timewheel *wheel, const struct timewheel_settings *asked)
{
	struct timewheel_settings settings;
	struct process_wheel *own;
	struct tw_spent *old;
	void *rings;
	int err;

	if (!asked)
		return -EFAULT;
	settings = *asked;
	err = prepare_rings(&settings, &rings);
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

static int process_get_version(struct timewheel *wheel)
{
	return TIMEWHEEL_VERSION;
}

static int process_describe(struct timewheel *wheel, struct timewheel_status *status)
{
	struct process_wheel *own = enter(wheel);

	tw_query_status(&own->engine, status);
	return leave(own, 0);
}

static int process_get_timer(struct timewheel *wheel, struct timewheel_timer *timer)
{
	struct process_wheel *own = enter(wheel);

	return leave(own, tw_query_timer(&own->engine, 0, timer));
}

static int process_list_timers(struct timewheel *wheel, uint64_t *cursor,
			       struct timewheel_timer *timers, size_t most)
{
	u64 at = *cursor;
	size_t done = 0;
	int found;

	if (!most)
		return -EINVAL;
	do {
		struct process_wheel *own = enter(wheel);

		found = tw_query_list(&own->engine, 0, &at, timers + done, most - done);
		if (leave(own, found) < 0)
			return found;
		done += found;
	} while (found == TW_LIST_CHUNK);
	*cursor = at;
	return (int)done;
}

static int64_t process_get_time(struct timewheel *wheel)
{
	struct process_wheel *own = enter(wheel);
	s64 now = own->engine.now + tw_engine_offset_for(&own->engine, 0);

	leave(own, 0);
	return now;
}

static int64_t process_get_wall_time(struct timewheel *wheel)
{
	struct process_wheel *own = (struct process_wheel *)wheel;
	s64 now;

	if (!own->clocks.manual)
		return tw_time_on(CLOCK_REALTIME);
	enter(wheel);
	now = own->clocks.manual_now + own->clocks.manual_wall_offset;
	leave(own, 0);
	return now;
}

static int process_set_wall_time(struct timewheel *wheel, int64_t ns)
{
	struct process_wheel *own = enter(wheel);

	if (!own->clocks.manual)
		return leave(own, -EINVAL);
	if (ns < 0 || ns > TW_WALL_MAX)
		return leave(own, -ERANGE);
	own->clocks.manual_wall_offset = ns - own->clocks.manual_now;
	turn(own, TW_FULL_BUDGET);
	return leave(own, 0);
}

/* Within the horizon, as the engine's sums of times need. */
static int process_advance(struct timewheel *wheel, uint64_t ns)
{
	struct process_wheel *own = enter(wheel);

	if (!own->clocks.manual)
		return leave(own, -EINVAL);
	if (ns > TIMEWHEEL_HORIZON_NS - own->clocks.manual_now ||
	    ns > (u64)(TW_WALL_MAX - (own->clocks.manual_now + own->clocks.manual_wall_offset)))
		return leave(own, -ERANGE);
	own->clocks.manual_now += ns;
	turn(own, TW_FULL_BUDGET);
	return leave(own, 0);
}

static const struct tw_backend process_backend = {
	.close = process_close,
	.submit = process_submit,
	.clear = process_clear,
	.read = process_read,
	.configure = process_configure,
	.get_version = process_get_version,
	.describe = process_describe,
	.get_timer = process_get_timer,
	.list_timers = process_list_timers,
	.submit_keyed = process_submit_keyed,
	.fetch = process_fetch,
	.get_time = process_get_time,
	.advance = process_advance,
	.get_wall_time = process_get_wall_time,
	.set_wall_time = process_set_wall_time,
};

int timewheel_open_in_process(struct timewheel **wheel, const struct timewheel_settings *asked,
			      unsigned int flags)
{
	struct timewheel_settings settings = asked ? *asked : (struct timewheel_settings){};
	struct process_wheel *own;
	struct tw_secrets secrets;
	void *rings;
	int fd, err;

	*wheel = NULL;
	if (flags & ~(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE | TIMEWHEEL_OPEN_NONBLOCK |
		      TIMEWHEEL_OPEN_MANUAL_CLOCK))
		return -EINVAL;
	if (getentropy(&secrets, sizeof(secrets)))
		return -errno;
	err = prepare_rings(&settings, &rings);
	if (err)
		return err;
	own = malloc(sizeof(*own));
	if (!own) {
		free(rings);
		return -ENOMEM;
	}
	*own = (struct process_wheel){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.clocks.manual = flags & TIMEWHEEL_OPEN_MANUAL_CLOCK,
		.clocks.manual_wall_offset = tw_time_on(CLOCK_REALTIME),
	};
	fd = tw_alarm_open(&own->alarm, &own->clocks, flags);
	if (fd < 0) {
		free(own);
		free(rings);
		return fd;
	}

	own->wheel = (struct timewheel){ &process_backend, fd };
	tw_blocks_init(&own->blocks);
	tw_engine_init(&own->engine, TIMEWHEEL_KIND_PRIVATE, &settings, rings, &secrets);
	own->engine.counters.bytes += sizeof(*own);
	*wheel = &own->wheel;
	return 0;
}
