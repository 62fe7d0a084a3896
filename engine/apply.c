// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Deadlines are at most 100 years ahead of a clock that counts from boot, and
 * no further behind it than 1970 or a time namespace's zero, so s64 holds them.
 *
 * Where a function takes a @request and its @full form, that is NULL for a plain
 * record. Inlining then leaves plain records none of the cost of keys.
 */
#include "apply.h"
#include "feed.h"
#include "leases.h"
#include "memory.h"
#include "prefetch.h"
#include "removal.h"
#include "series.h"
#include "trace.h"
#include "waiting.h"
#include "words.h"

#define TIME_FLAGS	(TIMEWHEEL_ABSOLUTE | TIMEWHEEL_WALL_CLOCK)
#define PRESENCE_FLAGS	(TIMEWHEEL_NEW | TIMEWHEEL_EXISTING)
#define SET_FLAGS	(TIME_FLAGS | PRESENCE_FLAGS | TIMEWHEEL_CONVERT_ONCE | \
			 TIMEWHEEL_DEFAULT_DELAY)

static bool follows_wall(const struct tw_engine *engine, const struct tw_offsets *offsets,
			 u16 flags)
{
	if (flags & TIMEWHEEL_CONVERT_ONCE)
		return false;
	return flags & TIMEWHEEL_WALL_CLOCK ||
	       (flags & TIMEWHEEL_ABSOLUTE && tw_engine_is_realtime(engine) &&
		offsets->caller != TW_AS_HELD);
}

/* What @when, counted as the flags of @request say, is on the engine's clock. */
static int find_time(const struct tw_engine *engine, const struct tw_offsets *offsets,
		     const struct timewheel_request *request, u64 when, s64 *time)
{
	s64 offset;

	switch (request->flags & TIME_FLAGS) {
	case 0:
		offset = -engine->now;
		break;
	case TIMEWHEEL_ABSOLUTE:
		offset = tw_engine_offset_for(engine, offsets->caller);
		break;
	case TIMEWHEEL_WALL_CLOCK:
		offset = engine->reads_wall ? engine->wall_offset : offsets->wall;
		break;
	default:
		return -EINVAL;
	}
	*time = when - offset;
	if (when > TW_WALL_MAX)
		return -ERANGE;
	/* At boot the system clock may be decades behind what was stored. */
	if (request->op == TIMEWHEEL_OP_RESTORE && follows_wall(engine, offsets, request->flags))
		return 0;
	return when > (u64)(engine->now + offset) + TIMEWHEEL_HORIZON_NS ? -ERANGE : 0;
}

/* What TIMEWHEEL_NEW and TIMEWHEEL_EXISTING ask of a set or a cancel. */
static int check_presence(u16 flags, const struct tw_timer *timer)
{
	if (flags & TIMEWHEEL_NEW)
		return timer ? -EEXIST : 0;
	if (flags & TIMEWHEEL_EXISTING) {
		if (!timer)
			return -ENOENT;
		if (tw_timer_is(timer, TW_TRIED | TW_DEAD))
			return -EBUSY;
	}
	return 0;
}

static int check_set(const struct tw_engine *engine, const struct tw_offsets *offsets,
		     const struct timewheel_request *request, const struct tw_timer *timer,
		     s64 *deadline)
{
	bool by_period = request->flags & TIMEWHEEL_DEFAULT_DELAY;
	int err;

	if (request->flags & ~SET_FLAGS || (request->flags & PRESENCE_FLAGS) == PRESENCE_FLAGS ||
	    (by_period && (request->op != TIMEWHEEL_OP_SET || request->flags & TIME_FLAGS ||
			   request->when_ns || !request->period_ns)))
		return -EINVAL;
	err = find_time(engine, offsets, request, by_period ? request->period_ns : request->when_ns,
			deadline);
	if (err)
		return err;
	if (request->period_ns > TIMEWHEEL_HORIZON_NS)
		return -ERANGE;
	return check_presence(request->flags, timer);
}

/* For a new timer whose request had flags. */
static void schedule_as_flagged(struct tw_engine *engine, const struct tw_offsets *offsets,
				const struct timewheel_request *request, struct tw_timer *timer,
				unsigned int flags)
{
	if (!follows_wall(engine, offsets, request->flags)) {
		tw_timer_schedule(engine, timer, timer->deadline, flags);
		return;
	}
	timer->deadline = request->when_ns;
	tw_wall_schedule(engine, timer,
			 flags & TW_SERIES ? tw_series_of(timer).due_ns : timer->deadline,
			 flags | TW_WALL);
}

/* Programs set what repeats at each start. That must not put it off, or it might never run. */
static bool repeats_alike(const struct tw_timer *timer, const struct timewheel_request *request,
			  const struct tw_request *full)
{
	if (!timer)
		return false;
	if (full && full->series)
		return request->op == TIMEWHEEL_OP_SET && tw_series_is_running(timer, full);
	return request->flags & TIMEWHEEL_DEFAULT_DELAY &&
	       tw_timer_period(timer) == request->period_ns;
}

/* Changes only the data and the payload. @with_body is NULL if the timer is to have no body. */
static noinline int replace_contents(struct tw_engine *engine, struct tw_timer *timer, u64 data,
				     struct tw_request *with_body)
{
	struct tw_timer *old = tw_timer_is(timer, TW_HAS_BODY) ? timer : NULL;

	if (!with_body) {
		if (old)
			tw_body_free(engine, old);
		timer->entry.flags &= ~TW_HAS_BODY;
		timer->data = data;
	} else if (with_body->series) {
		tw_series_replace_body(engine, timer, with_body);
	} else {
		timer->body = tw_body_store(engine, old, with_body,
					    tw_body_shape_for(with_body, false));
		timer->entry.flags |= TW_HAS_BODY;
	}
	engine->counters.set++;
	engine->counters.replaced++;
	tw_feed_note(engine, TIMEWHEEL_OP_SET, TIMEWHEEL_CHANGE_WHOLE, timer);
	return 0;
}

static __always_inline int check_room(const struct tw_engine *engine, unsigned int chain_length)
{
	if (engine->index.count >= engine->settings.max || chain_length >= TW_INDEX_CHAIN_MAX)
		return -ENOSPC;
	if (unlikely(tw_index_needs_block(&engine->index) || !tw_pool_has_room(&engine->pool)))
		return tw_engine_need(engine);
	return 0;
}

/* What the caller of set() knows, as a constant, so that the compiler drops the rest. */
enum known {
	NOTHING,
	BARE_REQUEST,	/* see tw_request_is_bare() */
	SIMPLE_WHEEL,	/* it cannot lease, and has no feed */
};

/*
 * Returns 0, -errno, or a positive need: memory for the host to fetch before it asks again.
 * @asked repeats the flags of @request, so that a caller who knows them can give a constant.
 */
static __always_inline int set(struct tw_engine *engine, const struct tw_offsets *offsets,
			       const struct timewheel_request *request, u16 asked,
			       struct tw_request *full, enum known known, struct tw_found found,
			       u32 hash)
{
	bool is_bare = known == BARE_REQUEST, is_simple = known == SIMPLE_WHEEL;
	bool has_series = !is_bare && full && full->series;
	bool has_body = is_bare || has_series || (full && (full->key.size || full->payload_size));
	s64 deadline = engine->now + request->when_ns;
	struct tw_timer *timer = found.timer, *old = NULL;
	struct tw_body_shape shape = {};
	u32 ref = found.ref;
	unsigned int flags = 0;
	u64 lease_end = 0;
	int err = 0;

	/* A series has been checked, and the usual request is seen to be sound at a glance. */
	if (unlikely(has_series)) {
		err = check_presence(asked, timer);
	} else if (unlikely(asked ||
			    (request->when_ns | request->period_ns) > TIMEWHEEL_HORIZON_NS)) {
		s64 time = 0;

		err = check_set(engine, offsets, request, timer, &time);
		deadline = time;
	}
	if (!err && unlikely(asked) && follows_wall(engine, offsets, asked))
		err = tw_wall_need(engine, offsets->wall);
	if (!err && !ref)
		err = check_room(engine, found.passed);
	if (has_body && timer && tw_timer_is(timer, TW_HAS_BODY))
		old = timer;
	if (!err && has_body) {
		shape = tw_body_shape_for(full, is_bare);
		err = tw_body_check_room(engine, old, shape);
	}
	if (err)
		return err;
	if (unlikely(asked) && repeats_alike(timer, request, full))
		return replace_contents(engine, timer, request->data, has_body ? full : NULL);

	if (ref) {
		if (!is_simple && unlikely(timer->entry.flags))
			lease_end = tw_lease_running_until(engine, timer);
		if (unlikely(tw_timer_unschedule(engine, timer) & TW_HAS_BODY) && !has_body)
			tw_body_free(engine, timer);
		engine->counters.replaced++;
	} else {
		timer = tw_pool_alloc(&engine->pool, &ref);
		tw_index_add(&engine->index, found.link, &timer->node, ref, request->id, hash);
	}
	if (has_body) {
		timer->body = tw_body_store(engine, old, full, shape);
		flags = TW_HAS_BODY | (has_series ? TW_SERIES : 0);
	} else {
		timer->data = request->data;
	}
	if (!is_simple && engine->terms.lease_ns) {
		if (found.ref)
			tw_failure_forget(engine, timer);
		timer->node.lapsed = 0;
		timer->lease->fault = TW_NO_FAULT;
	}
	timer->deadline = deadline;
	timer->period = request->period_ns;
	if (unlikely(asked))
		schedule_as_flagged(engine, offsets, request, timer, flags);
	else
		tw_rings_add(engine->rings, &engine->refs, &timer->entry, ref,
			     tw_tick_for(engine, deadline), flags);
	if (unlikely(lease_end))
		tw_lease_hold_back(engine, timer, lease_end);
	engine->counters.set++;
	trace_timewheel_set(engine, timer);
	if (!is_simple && (!full || request->op == TIMEWHEEL_OP_SET))
		tw_feed_note(engine, TIMEWHEEL_OP_SET, TIMEWHEEL_CHANGE_WHOLE, timer);
	return 0;
}

static __always_inline void cancel_timer(struct tw_engine *engine, struct tw_timer *timer,
					 u32 *link)
{
	trace_timewheel_cancel(engine, timer);
	tw_timer_remove(engine, timer, link);
	engine->counters.cancelled++;
}

void tw_cancel(struct tw_engine *engine, struct tw_timer *timer, u32 *link, u32 cause)
{
	tw_feed_note_fate(engine, TIMEWHEEL_FATE_CANCELLED, timer);
	tw_feed_note(engine, cause, TIMEWHEEL_CHANGE_GONE, timer);
	cancel_timer(engine, timer, link);
}

static noinline int cancel_carefully(struct tw_engine *engine,
				     const struct timewheel_request *request, struct tw_key key,
				     struct tw_timer *timer, u32 *link)
{
	int err = check_presence(request->flags, timer);

	/* Its earlier attempts were made elsewhere. */
	if (err == -EBUSY && engine->is_relayed && !tw_timer_is(timer, TW_IN_LEASE))
		err = 0;
	if (!err && tw_engine_is_restoring(engine))
		err = tw_feed_cancel_unrestored(engine, request->id, key);
	if (err || !timer)
		return err;
	tw_cancel(engine, timer, link, TIMEWHEEL_OP_CANCEL);
	return 0;
}

/* The caller has checked the flags of @request. */
static __always_inline int cancel(struct tw_engine *engine, const struct timewheel_request *request,
				  struct tw_key key, struct tw_found found)
{
	if (request->when_ns | request->period_ns | request->data)
		return -EINVAL;
	/* Any flag but a key's takes the long way, which spares the short one their tests. */
	if (unlikely(!found.ref || engine->feed ||
		     tw_timer_is(found.timer, key.size ? TW_TRIED | TW_DEAD : ~0U)))
		return cancel_carefully(engine, request, key, found.timer, found.link);
	cancel_timer(engine, found.timer, found.link);
	return 0;
}

static int pause_or_resume(struct tw_engine *engine, const struct timewheel_request *request)
{
	if (request->flags || request->id ||
	    request->when_ns || request->period_ns || request->data)
		return -EINVAL;
	if (engine->kind == TIMEWHEEL_KIND_USER)
		return -EPERM;
	engine->counters.paused = request->op == TIMEWHEEL_OP_PAUSE;
	tw_engine_repeat_news(engine);
	if (engine->feed) {
		engine->feed->paused = engine->counters.paused;
		engine->counters.paused |= engine->feed->restoring;
		tw_feed_append(engine, request->op, TIMEWHEEL_CHANGE_OF_WHEEL, NULL);
	}
	return 0;
}

static int move(struct tw_engine *engine, const struct tw_offsets *offsets,
		const struct timewheel_request *request, struct tw_timer *timer)
{
	bool on_wall = follows_wall(engine, offsets, request->flags);
	s64 time = 0;
	int err;

	if (request->flags & ~(TIME_FLAGS | TIMEWHEEL_CONVERT_ONCE | TIMEWHEEL_EXISTING) ||
	    request->period_ns || request->data)
		return -EINVAL;
	err = find_time(engine, offsets, request, request->when_ns, &time) ?:
	      tw_move_check(timer, request);
	if (!err && timer && on_wall)
		err = tw_wall_need(engine, offsets->wall);
	if (!err && timer)
		tw_move(engine, timer, on_wall ? request->when_ns : time, on_wall ? TW_WALL : 0);
	return err;
}

static int apply_other(struct tw_engine *engine, const struct tw_offsets *offsets,
		       const struct timewheel_request *request, struct tw_request *full,
		       struct tw_timer *timer)
{
	switch (request->op) {
	case TIMEWHEEL_OP_ACK:
	case TIMEWHEEL_OP_EXTEND:
	case TIMEWHEEL_OP_RETRY:
	case TIMEWHEEL_OP_SNOOZE:
	case TIMEWHEEL_OP_BURY:
		return tw_lease_settle(engine, timer, request, full);
	case TIMEWHEEL_OP_REVIVE:
		return tw_lease_revive(engine, timer, request);
	case TIMEWHEEL_OP_MOVE:
		return move(engine, offsets, request, timer);
	case TIMEWHEEL_OP_RUN_NOW:
		return tw_run_now(engine, timer, request);
	case TIMEWHEEL_OP_PAUSE:
	case TIMEWHEEL_OP_RESUME:
		return pause_or_resume(engine, request);
	default:
		return -EINVAL;
	}
}

static __always_inline int apply(struct tw_engine *engine, const struct tw_offsets *offsets,
				 const struct timewheel_request *request, struct tw_request *full,
				 struct tw_lookup lookup)
{
	struct tw_key key = full ? full->key : (struct tw_key){ "" };
	struct tw_found found = tw_timer_find_in(engine, lookup, request->id, key);

	if (request->reserved)
		return -EINVAL;
	if (request->op == TIMEWHEEL_OP_SET || (full && request->op == TIMEWHEEL_OP_RESTORE))
		return set(engine, offsets, request, request->flags, full, NOTHING, found,
			   lookup.hash);
	if (full && request->op == TIMEWHEEL_OP_CANCEL && !(request->flags & ~TIMEWHEEL_EXISTING))
		return cancel(engine, request, key, found);
	if (full && request->op == TIMEWHEEL_OP_PLAN)
		return tw_series_plan(engine, found.timer, full);
	return apply_other(engine, offsets, request, full, found.timer);
}

/* The op, the flags and the reserved field, to compare at once. */
static __always_inline u64 head_of(const struct timewheel_request *request)
{
	u64 head;

	memcpy(&head, request, sizeof(head));
	return head;
}

#define HEAD(...)	head_of(&(struct timewheel_request){ __VA_ARGS__ })

static __always_inline int apply_plain(struct tw_engine *engine, const struct tw_offsets *offsets,
				       const struct timewheel_request *request,
				       const struct tw_lookup *lookup)
{
	const struct tw_key none = { "" };
	u64 head = head_of(request), cancels = HEAD(TIMEWHEEL_OP_CANCEL);
	u64 existing = HEAD(0, TIMEWHEEL_EXISTING);

	if (likely(head == HEAD(TIMEWHEEL_OP_SET)))
		return set(engine, offsets, request, 0, NULL, NOTHING,
			   tw_timer_find_in(engine, *lookup, request->id, none),
			   lookup->hash);
	if ((head & ~existing) == cancels)
		return cancel(engine, request, none,
			      tw_timer_find_in(engine, *lookup, request->id, none));
	return apply(engine, offsets, request, NULL, *lookup);
}

/* For a caller to whom the engine is remote. */
static noinline int apply_answer(struct tw_engine *engine, const struct timewheel_request *request,
				 struct tw_request *full)
{
	struct tw_key key = full ? full->key : (struct tw_key){ "" };

	if (request->reserved)
		return -EINVAL;
	if (!tw_op_is_answer(request->op))
		return -EREMOTE;
	return tw_lease_settle(engine, tw_timer_find(engine, request->id, key), request, full);
}

static noinline int apply_answers(struct tw_engine *engine,
				  const struct timewheel_request *requests, unsigned int count,
				  unsigned int *applied)
{
	int err = 0;

	for (; !err && *applied < count; *applied += !err)
		err = apply_answer(engine, &requests[*applied], NULL);
	return err;
}

/* Returns how many it has applied. It leaves any that fails, to be tried again by its caller. */
static noinline unsigned int apply_simple_sets(struct tw_engine *engine,
					       const struct tw_offsets *offsets,
					       const struct timewheel_request *first,
					       const struct timewheel_request *end,
					       const struct tw_lookup *lookup)
{
	const struct timewheel_request *request = first;
	const struct tw_key none = { "" };

	for (; request < end && head_of(request) == HEAD(TIMEWHEEL_OP_SET); request++, lookup++)
		if (set(engine, offsets, request, 0, NULL, SIMPLE_WHEEL,
			tw_timer_find_in(engine, *lookup, request->id, none), lookup->hash))
			break;
	return request - first;
}

static __always_inline int apply_looked_up(struct tw_engine *engine,
					   const struct tw_offsets *offsets,
					   const struct timewheel_request *requests,
					   const struct tw_lookup *lookups, unsigned int count,
					   unsigned int *applied)
{
	const struct timewheel_request *request, *end = requests + count;
	const struct tw_lookup *lookup;
	int err = 0;

	if (tw_engine_is_remote_to(engine, offsets->caller))
		return apply_answers(engine, requests, count, applied);
	if (*applied < count && requests[*applied].op == TIMEWHEEL_OP_SET &&
	    !engine->terms.lease_ns && !engine->feed)
		*applied += apply_simple_sets(engine, offsets, requests + *applied, end,
					      lookups + *applied);
	request = requests + *applied;
	for (lookup = lookups + *applied; request < end; request++, lookup++) {
		err = apply_plain(engine, offsets, request, lookup);
		if (unlikely(err))
			break;
	}
	*applied = request - requests;
	return err;
}

/**
 * tw_apply_batch() - apply plain records in order, up to the first that fails
 * @engine: the engine
 * @offsets: for times that are not delays
 * @requests: as the user wrote them
 * @count: at most TW_CHUNK
 * @applied: in: how many to skip; out: those, and the ones that took effect
 *
 * Return: 0, or why the next one was not applied.
 */
int tw_apply_batch(struct tw_engine *engine, const struct tw_offsets *offsets,
		   const struct timewheel_request *requests, unsigned int count,
		   unsigned int *applied)
{
	struct tw_lookup lookups[TW_CHUNK];

	tw_look_up_batch(engine, requests + *applied, lookups + *applied, count - *applied);
	return apply_looked_up(engine, offsets, requests, lookups, count, applied);
}

/* The same for a host that has called tw_look_up_batch(), and so keeps its work over a need. */
int tw_apply_looked_up(struct tw_engine *engine, const struct tw_offsets *offsets,
		       const struct timewheel_request *requests, const struct tw_lookup *lookups,
		       unsigned int count, unsigned int *applied)
{
	return apply_looked_up(engine, offsets, requests, lookups, count, applied);
}

int tw_apply_plain(struct tw_engine *engine, const struct tw_offsets *offsets,
		   const struct timewheel_request *request)
{
	struct tw_lookup lookup = tw_index_look_up(&engine->index, request->id);

	if (tw_engine_is_remote_to(engine, offsets->caller))
		return apply_answer(engine, request, NULL);
	return apply_plain(engine, offsets, request, &lookup);
}

/* Unlike a new failure, one that is restored keeps its text or is refused. */
static int check_room_for_error(const struct tw_engine *engine, const struct tw_request *request)
{
	const struct tw_timer *old;
	u64 more;

	if (!request->error_size)
		return 0;
	if (!request->error)
		return -ENOMEM;
	if (tw_fault_in(request) != TW_FAULT_TOLD)
		return 0;
	old = tw_timer_find(engine, request->plain.id, request->key);
	more = tw_request_stored_bytes(request) + request->error->size;
	if (old)
		more -= tw_body_stored_bytes(old) + tw_failure_stored_bytes(engine, old);
	return engine->counters.stored_bytes + more > engine->settings.max_bytes ? -ENOSPC : 0;
}

static noinline int apply_any_job(struct tw_engine *engine, const struct tw_offsets *offsets,
				  struct tw_request *request)
{
	const struct timewheel_request *plain = &request->plain;
	bool restores = plain->op == TIMEWHEEL_OP_RESTORE;
	s64 due = 0;
	int err = 0;

	if (tw_engine_is_remote_to(engine, offsets->caller))
		return apply_answer(engine, plain, request);
	if (restores && request->from_keeper && tw_engine_is_restoring(engine) &&
	    tw_feed_may_hold_cancel(engine->feed, plain->id))
		return -ESTALE;
	if (restores)
		err = find_time(engine, offsets, plain, request->due_ns, &due) ?:
		      check_room_for_error(engine, request);
	err = err ?: apply(engine, offsets, plain, request,
			   tw_index_look_up(&engine->index, plain->id));
	if (err || !restores)
		return err;
	tw_lease_restore(engine, tw_timer_find(engine, plain->id, request->key), due, request);
	return 0;
}

/* As in apply_plain(), the requests of a job's usual life are told at a glance. */
static __always_inline int apply_job(struct tw_engine *engine, const struct tw_offsets *offsets,
				     struct tw_request *request)
{
	const struct timewheel_request *plain = &request->plain;
	struct tw_lookup lookup = tw_index_look_up(&engine->index, plain->id);
	u64 head = head_of(plain), existing = HEAD(0, TIMEWHEEL_EXISTING);
	struct tw_key key = request->key;

	if (unlikely(engine->is_relayed || !key.size))
		return apply_any_job(engine, offsets, request);
	if (head == HEAD(TIMEWHEEL_OP_SET) && tw_request_is_bare(request))
		return set(engine, offsets, plain, 0, request, BARE_REQUEST,
			   tw_timer_find_in(engine, lookup, plain->id, key), lookup.hash);
	if ((head & ~existing) == HEAD(TIMEWHEEL_OP_CANCEL))
		return cancel(engine, plain, key,
			      tw_timer_find_in(engine, lookup, plain->id, key));
	if ((head & ~existing) == HEAD(TIMEWHEEL_OP_ACK)) {
		struct tw_found found = tw_timer_find_in(engine, lookup, plain->id, key);

		return tw_lease_ack(engine, found.timer, found.link, request);
	}
	return apply_any_job(engine, offsets, request);
}

int tw_apply(struct tw_engine *engine, const struct tw_offsets *offsets,
	     struct tw_request *request)
{
	return apply_job(engine, offsets, request);
}

/* As tw_apply_batch(), for up to TW_JOBS_A_HOLD requests that have no blob. */
int tw_apply_jobs(struct tw_engine *engine, const struct tw_offsets *offsets,
		  struct tw_request *requests, unsigned int count, unsigned int *applied)
{
	struct tw_request *request = requests + *applied, *end = requests + count;
	int err = 0;

	for (; request < end; request++) {
		err = apply_job(engine, offsets, request);
		if (unlikely(err))
			break;
	}
	*applied = request - requests;
	return err;
}
