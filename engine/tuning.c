// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "feed.h"
#include "settings.h"
#include "tuning.h"

#define ALL_CHANGES	(2 * TIMEWHEEL_TUNE_RATE_USED - 1)

static struct timewheel_tuning tuning_of(const struct tw_engine *engine)
{
	struct timewheel_tuning tuning = tw_settings_first_tuning(&engine->settings);
	const struct tw_throttle *throttle = engine->throttle;

	tuning.history_ns = engine->history_ns;
	tuning.history_rows = engine->history_rows;
	if (throttle) {
		tuning.max_running = throttle->max_running;
		tuning.rate = throttle->rate;
		tuning.rate_ns = throttle->rate_ns;
		tuning.rate_used = throttle->used;
		tuning.rate_used_ago_ns = tw_throttle_idle_ns(engine);
	}
	return tuning;
}

static struct timewheel_tuning merge(const struct tw_engine *engine,
				     const struct timewheel_tuning *asked)
{
	struct timewheel_tuning tuning = tuning_of(engine);

	/* A wheel with no lease has the default terms, which are then right for its own. */
	if (asked->change & TIMEWHEEL_TUNE_LEASE) {
		tuning.lease_ns = asked->lease_ns;
		tuning.attempts = asked->lease_ns ? engine->terms.attempts : 0;
		tuning.backoff_ns = asked->lease_ns ? engine->terms.backoff_ns : 0;
	}
	if (asked->change & TIMEWHEEL_TUNE_ATTEMPTS)
		tuning.attempts = asked->attempts;
	if (asked->change & TIMEWHEEL_TUNE_BACKOFF)
		tuning.backoff_ns = asked->backoff_ns;
	if (asked->change & TIMEWHEEL_TUNE_BACKOFF_MAX)
		tuning.backoff_max_ns = asked->backoff_max_ns;
	if (asked->change & TIMEWHEEL_TUNE_MAX)
		tuning.max = asked->max;
	if (asked->change & TIMEWHEEL_TUNE_MAX_BYTES)
		tuning.max_bytes = asked->max_bytes;
	if (asked->change & TIMEWHEEL_TUNE_MAX_RUNNING)
		tuning.max_running = asked->max_running;
	if (asked->change & TIMEWHEEL_TUNE_RATE) {
		tuning.rate = asked->rate;
		tuning.rate_ns = asked->rate ? asked->rate_ns : 0;
	}
	if (asked->change & TIMEWHEEL_TUNE_HISTORY)
		tuning.history_ns = asked->history_ns;
	if (asked->change & TIMEWHEEL_TUNE_HISTORY_ROWS)
		tuning.history_rows = asked->history_rows;
	return tuning;
}

static void set_throttle(struct tw_engine *engine, const struct timewheel_tuning *tuning,
			 struct tw_throttle **spare)
{
	if (!tuning->rate && !tuning->max_running) {
		if (engine->throttle)
			tw_engine_spend(engine, engine->throttle, sizeof(*engine->throttle));
		engine->throttle = NULL;
		engine->is_throttled = false;
		tw_engine_repeat_news(engine);
		return;
	}
	if (!engine->throttle) {
		engine->throttle = memset(*spare, 0, sizeof(**spare));
		engine->counters.bytes += sizeof(**spare);
		*spare = NULL;
	}
	engine->throttle->max_running = tuning->max_running;
	engine->throttle->rate = tuning->rate;
	engine->throttle->rate_ns = tuning->rate_ns;
	engine->has_more_work = true;
	engine->rings->sooner = true;
	tw_throttle_update(engine);
}

static int change(struct tw_engine *engine, const struct timewheel_tuning *asked,
		  struct tw_throttle **spare)
{
	struct timewheel_tuning tuning = merge(engine, asked);
	struct timewheel_settings settings = engine->settings;
	int err;

	if (engine->kind == TIMEWHEEL_KIND_USER)
		return -EPERM;
	/* Its timers have room for a lease, or have none. */
	if (engine->kind == TIMEWHEEL_KIND_PRIVATE &&
	    (tuning.lease_ns ? !settings.lease_ns : settings.lease_ns || tuning.max_running))
		return -ENOLCK;
	err = tw_settings_tune(&settings, &tuning);
	if (err)
		return err;
	engine->settings = settings;
	engine->terms = tw_terms_for(engine->kind, &settings);
	engine->history_ns = tuning.history_ns;
	engine->history_rows = tuning.history_rows;
	set_throttle(engine, &tuning, spare);
	if (asked->change & TIMEWHEEL_TUNE_RATE_USED && asked->rate_used_ago_ns < tuning.rate_ns)
		tw_throttle_count(engine, asked->rate_used, engine->now - asked->rate_used_ago_ns);
	tw_feed_note(engine, TIMEWHEEL_CAUSE_LIMITS, TIMEWHEEL_CHANGE_OF_WHEEL, NULL);
	return 0;
}

int tw_tune(struct tw_engine *engine, s64 caller_offset, struct timewheel_tuning *tuning,
	    struct tw_throttle **spare)
{
	int err;

	if (tuning->change & ~ALL_CHANGES ||
	    memchr_inv(tuning->reserved, 0, sizeof(tuning->reserved)))
		return -EINVAL;
	if (tw_engine_is_remote_to(engine, caller_offset))
		return -EREMOTE;
	err = tuning->change ? change(engine, tuning, spare) : 0;
	if (!err)
		*tuning = tuning_of(engine);
	return err;
}
