/* SPDX-License-Identifier: GPL-2.0 */
/* The way of every request into a wheel. Each caller inlines it, and pays only for its own kind. */
#ifndef TIMEWHEEL_SUBMIT_H
#define TIMEWHEEL_SUBMIT_H

#include "blob.h"
#include "engine/apply.h"
#include "hold.h"

/* What one hold of the lock is to apply: one request, or a batch. */
struct tw_submission {
	const struct timewheel_request *plain;
	struct tw_request *full;	/* that @plain is part of; NULL for plain records */
	unsigned int *applied;		/* of a batch; NULL for one request */
	unsigned int count;
};

struct tw_error *tw_attach_error(struct tw_wheel *wheel, const struct tw_opener *opener,
				 struct tw_request *request);
void tw_release_request(struct tw_wheel *wheel, struct tw_request *request);
int tw_submit_job(struct tw_wheel *wheel, const struct tw_opener *opener,
		  struct tw_request *request, bool may_sleep);
void tw_wheel_count_refusal(struct tw_wheel *wheel, int err);
int tw_wheel_meet_needs(struct tw_wheel *wheel, const struct tw_opener *opener,
			const struct tw_submission *what, int need, bool may_sleep);

/* In an entered wheel. A lone request is spared the wall clock unless it asks for that. */
static __always_inline int tw_submit_entered(struct tw_wheel *wheel, const struct tw_opener *opener,
					     struct tw_submission what)
{
	struct tw_offsets offsets = { tw_wheel_clock_offset(wheel, opener) };
	struct tw_engine *engine = &wheel->engine;
	int result;

	if (what.applied || unlikely(what.plain->flags & TIMEWHEEL_WALL_CLOCK))
		offsets.wall = tw_wheel_wall_offset(wheel);
	if (what.applied && what.full)
		return tw_apply_jobs(engine, &offsets, what.full, what.count, what.applied);
	if (what.applied)
		return tw_apply_batch(engine, &offsets, what.plain, what.count, what.applied);
	if (!what.full)
		return tw_apply_plain(engine, &offsets, what.plain);

	result = tw_apply(engine, &offsets, what.full);
	if (unlikely(engine->feed)) {
		tw_blob_get(tw_blob_of(engine->feed->new_blob));
		engine->feed->new_blob = NULL;
	}
	return result;
}

static __always_inline int tw_submit(struct tw_wheel *wheel, const struct tw_opener *opener,
				     struct tw_submission what, bool may_sleep)
{
	int result = __tw_wheel_enter(wheel);

	if (result)
		return result;
	result = tw_submit_entered(wheel, opener, what);
	__tw_wheel_leave(wheel, false);
	if (likely(result <= 0))
		return result;
	/* A copy, so that @what stays in registers. */
	return tw_wheel_meet_needs(wheel, opener, &(struct tw_submission){
		what.plain, what.full, what.applied, what.count }, result, may_sleep);
}

/* Applies up to TW_CHUNK requests in order. Returns why it stopped at *@applied, or 0. */
static __always_inline int tw_submit_batch(struct tw_wheel *wheel, const struct tw_opener *opener,
					   const struct timewheel_request *requests,
					   unsigned int count, unsigned int *applied,
					   bool may_sleep)
{
	*applied = 0;
	return tw_submit(wheel, opener, (struct tw_submission){ requests, NULL, applied, count },
			 may_sleep);
}

/* The same for up to TW_JOBS_A_HOLD requests that have no blob and no error. */
static __always_inline int tw_submit_jobs(struct tw_wheel *wheel, const struct tw_opener *opener,
					  struct tw_request *requests, unsigned int count,
					  unsigned int *applied)
{
	struct tw_submission what = { &requests->plain, requests, applied, count };

	*applied = 0;
	return tw_submit(wheel, opener, what, true);
}

static __always_inline int tw_submit_plain(struct tw_wheel *wheel, const struct tw_opener *opener,
					   const struct timewheel_request *request, bool may_sleep)
{
	return tw_submit(wheel, opener, (struct tw_submission){ request }, may_sleep);
}

#endif
