// SPDX-License-Identifier: GPL-2.0 OR MIT
/* An engine's beginning and end, and its turns. */
#include "engine.h"
#include "leases.h"
#include "running.h"
#include "throttle.h"
#include "trace.h"

#define COMPACT_WITHIN_NS	(3LL * NSEC_PER_SEC)

static size_t rings_bytes(const struct timewheel_settings *settings)
{
	return tw_rings_bytes(settings->slots, tw_last_tick(settings));
}

/* The lease rings are as small as can be, since most leases are soon answered. */
static size_t lease_rings_bytes(const struct timewheel_settings *settings)
{
	return tw_rings_whole_bytes(TW_MIN_SLOTS, tw_last_tick(settings));
}

size_t tw_engine_rings_bytes(u32 kind, const struct timewheel_settings *settings)
{
	if (!tw_terms_for(kind, settings).lease_ns)
		return rings_bytes(settings);
	return rings_bytes(settings) + sizeof(struct tw_running) + lease_rings_bytes(settings);
}

/* The hand starts at 0; the first turn brings it to the present in one step. */
static void adopt(struct tw_engine *engine, const struct timewheel_settings *settings, void *rings)
{
	size_t timer_bytes = sizeof(struct tw_timer);

	engine->settings = *settings;
	engine->terms = tw_terms_for(engine->kind, settings);
	engine->rings = rings;
	engine->lease_rings = NULL;
	engine->running = NULL;
	engine->wall = NULL;
	engine->has_more_work = engine->throttle;
	engine->rechecks_due = false;
	engine->reads_wall = tw_engine_is_realtime(engine);
	engine->compact_at = S64_MAX;
	engine->counters.bytes += tw_engine_rings_bytes(engine->kind, settings);
	tw_rings_init(rings, &engine->refs, settings->slots, tw_last_tick(settings), 0);
	if (engine->terms.lease_ns) {
		engine->running = memset(rings + rings_bytes(settings), 0,
					 sizeof(*engine->running));
		engine->lease_rings = (void *)(engine->running + 1);
		tw_rings_init_whole(engine->lease_rings, &engine->refs, TW_MIN_SLOTS,
				    tw_last_tick(settings));
		timer_bytes += sizeof(struct tw_lease);
	}
	engine->index.keeps_attempts = engine->terms.lease_ns;
	tw_refs_init(&engine->refs, timer_bytes);
	tw_pool_init(&engine->pool, engine->refs.stride, engine->pool.key, &engine->refs);
}

void tw_engine_init(struct tw_engine *engine, u32 kind, const struct timewheel_settings *settings,
		    void *rings, const struct tw_secrets *secrets)
{
	memset(engine, 0, sizeof(*engine));
	engine->instance = secrets->instance ?: 1;
	engine->first_receipt = (secrets->first_receipt >> (64 - TW_RECEIPT_BITS + 2)) + 1;
	engine->last_receipt = engine->first_receipt - 1;
	engine->history_ns = TIMEWHEEL_DEFAULT_HISTORY_NS;
	engine->history_rows = TIMEWHEEL_DEFAULT_HISTORY_ROWS;
	engine->kind = kind;
	engine->jitter = secrets->jitter;
	engine->text_key = secrets->text_key;
	engine->pool.key = secrets->pool_key;
	tw_index_init(&engine->index, secrets->index_key);
	adopt(engine, settings, rings);
}

static void spend_rings(struct tw_engine *engine)
{
	tw_engine_spend_growth(engine);
	tw_engine_spend(engine, engine->rings,
			tw_engine_rings_bytes(engine->kind, &engine->settings));
	engine->rings = NULL;
}

/* Returns -EBUSY, and leaves @rings to the host, unless there is no timer. A turn must follow. */
int tw_engine_configure(struct tw_engine *engine, const struct timewheel_settings *settings,
			void *rings)
{
	if (!tw_engine_is_empty(engine))
		return -EBUSY;
	spend_rings(engine);
	adopt(engine, settings, rings);
	return 0;
}

/* Ends the engine. Each call hands out one more piece of its memory, until NULL. */
struct tw_piece *tw_engine_dismantle(struct tw_engine *engine)
{
	struct tw_piece *spent;

	if (!engine->spent && engine->rings && !tw_engine_spend_some(engine))
		spend_rings(engine);
	spent = engine->spent;
	if (spent)
		engine->spent = spent->next;
	return spent;
}

static void turn_rings(struct tw_engine *engine, u64 until, int budget)
{
	struct tw_rings *rings = engine->rings;
	u32 was_due = tw_rings_due_count(rings);

	if (until == rings->hand && until < rings->next)
		return;
	tw_rings_turn(rings, until, budget);
	engine->counters.behind += rings->hand < until && !engine->lagging;
	if (tw_rings_due_count(rings) != was_due)
		trace_timewheel_expire(engine, tw_rings_due_count(rings) - was_due);
}

static bool leases_need_turn(const struct tw_engine *engine)
{
	return engine->lease_rings &&
	       (engine->lease_rings->next <= engine->now_tick || engine->lease_rings->due.first);
}

/* The part of tw_engine_turn() that most calls do not get to. */
void tw_engine_work(struct tw_engine *engine, int budget)
{
	u64 until = engine->now_tick;

	if (engine->now >= engine->compact_at && engine->now_tick < engine->rings->next &&
	    !leases_need_turn(engine))
		tw_engine_compact(engine, budget);
	if (tw_leases_may_run_out(engine))
		budget = tw_leases_run_out(engine, budget);
	/* The hand waits for leases that are over, so that events keep their order. */
	if (leases_need_turn(engine))
		until = max(tw_leases_reached(engine), engine->rings->hand);
	turn_rings(engine, until, budget);
	engine->lagging = engine->rings->hand < engine->now_tick;
	if (engine->wall)
		tw_wall_turn(engine, budget);
	tw_throttle_review(engine);
	engine->has_more_work = engine->wall || engine->throttle || leases_need_turn(engine);
}

/*
 * Before a turn to @now, for a host that may have missed many, while leases run. It ends
 * all that are over, however long that takes, so that no call sees them running.
 */
void tw_engine_end_leases(struct tw_engine *engine, s64 now)
{
	if (now < tw_engine_time_of(engine, engine->lease_rings->next))
		return;
	engine->now = now;
	engine->now_tick = div64_u64(now, engine->settings.tick_ns);
	do
		tw_leases_run_out(engine, S32_MAX);
	while (engine->lease_rings->due.first);
}

static void plan_for(const struct tw_engine *engine, const struct tw_rings *rings,
		     struct tw_plan *plan)
{
	plan->when = min(plan->when, tw_engine_time_of(engine, rings->next));
	plan->deadline = min(plan->deadline, tw_engine_time_of(engine, rings->urgent));
}

struct tw_plan tw_engine_plan(struct tw_engine *engine)
{
	struct tw_plan plan = { S64_MAX, S64_MAX, S64_MAX };

	plan_for(engine, engine->rings, &plan);
	if (engine->lease_rings) {
		plan_for(engine, engine->lease_rings, &plan);
		if (engine->lease_rings->due.first)
			plan = (struct tw_plan){ engine->now, engine->now, S64_MAX };
	}
	if (engine->wall)
		tw_wall_plan(engine, &plan);
	if (engine->throttle) {
		s64 change = tw_throttle_next_change(engine);

		plan.when = min(plan.when, change);
		plan.deadline = min(plan.deadline, change);
	}
	if (engine->compact_at != S64_MAX) {
		plan.when = min(plan.when, engine->compact_at);
		plan.deadline = min_t(s64, plan.deadline,
				      max(engine->compact_at, engine->now) + COMPACT_WITHIN_NS);
	}
	engine->rings->sooner = false;
	return plan;
}
