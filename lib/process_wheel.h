/* SPDX-License-Identifier: MIT */
/* A wheel in the calling process, and one hold of its lock. It does the part of device/hold.h. */
#ifndef LIB_PROCESS_WHEEL_H
#define LIB_PROCESS_WHEEL_H

#include <pthread.h>
#include <stdlib.h>

#include "alarm.h"
#include "backend.h"
#include "blocks.h"
#include "engine/record.h"
#include "turnstile.h"

struct process_wheel {
	struct timewheel wheel;
	struct tw_turnstile turnstile;

	/* Guards the rest, and changes to the descriptor. */
	pthread_mutex_t lock;
	struct tw_clocks clocks;
	struct tw_alarm alarm;
	struct tw_engine engine;
	struct tw_blocks blocks;
};

/* @flags are those of timewheel_open_in_process(). The caller gives the wheel its back end. */
int tw_process_wheel_new(struct process_wheel **made, u32 kind, struct timewheel_settings settings,
			 unsigned int flags);
void tw_process_wheel_free(struct process_wheel *own);
int tw_process_prepare_rings(u32 kind, struct timewheel_settings *settings, void **rings);

/* Needs no hold. Whatever it returns, release @request afterwards. */
int tw_process_prepare(const struct tw_engine *engine, struct tw_request *request,
		       const struct timewheel_keyed_request *keyed);
/* These three are for a hold. */
int tw_process_grow(struct process_wheel *own, int need);
int tw_process_tune(struct process_wheel *own, s64 caller_offset, struct timewheel_tuning *tuning);
int tw_process_put_record(const struct tw_record *record, struct timewheel_fetch *left);

static inline void tw_process_release(struct tw_request *request)
{
	if (request->blob || request->error) {
		free(request->blob);
		free(request->error);
	}
}

/* A manual clock takes no time, so its turns are never left unfinished. */
static __always_inline void turn(struct process_wheel *own, int budget)
{
	struct tw_engine *engine = &own->engine;
	s64 now = tw_clocks_now(&own->clocks, engine);

	if (engine->reads_wall)
		engine->wall_offset = tw_clocks_wall_offset(&own->clocks, engine);
	if (engine->leases)
		tw_engine_end_leases(engine, now);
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
static inline struct tw_piece *free_blocks(struct process_wheel *own, struct tw_piece *spent)
{
	struct tw_piece *rest = NULL, *next;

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

static inline void free_all(struct tw_piece *spent)
{
	for (struct tw_piece *next; spent; spent = next) {
		next = spent->next;
		free(spent);
	}
}

static __always_inline void unlock(struct process_wheel *own, struct tw_piece *spent)
{
	if (unlikely(spent))
		spent = free_blocks(own, spent);
	pthread_mutex_unlock(&own->lock);
	free_all(spent);
}

static __always_inline struct tw_piece *tidy(struct tw_engine *engine)
{
	if (tw_engine_needs_fitting(engine))
		tw_engine_fit(engine);
	return tw_engine_take_spent(engine);
}

/* Ends the hold. Returns @result, for the caller to pass on. */
static __always_inline int leave(struct process_wheel *own, int result)
{
	struct tw_piece *spent = tidy(&own->engine);

	tw_alarm_update(&own->alarm, &own->engine);
	unlock(own, spent);
	return result;
}

#endif
