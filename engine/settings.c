// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "settings.h"
#include "wheel.h"
#include "words.h"

#define DEFAULT_TICK_NS	NSEC_PER_MSEC
#define DEFAULT_MAX	BIT(24)
#define DEFAULT_MAX_BYTES	BIT(30)
#define DEFAULT_BACKOFF_MAX_NS	(3600ULL * NSEC_PER_SEC)
/* The least whose round is time enough to drain a million timers. */
#define DEFAULT_SLOTS	256

/* Fills in the defaults and rounds the slots, or returns -EINVAL. */
int tw_settings_complete(struct timewheel_settings *settings)
{
	settings->tick_ns = settings->tick_ns ?: DEFAULT_TICK_NS;
	settings->max = settings->max ?: DEFAULT_MAX;
	settings->slots = settings->slots ?: DEFAULT_SLOTS;
	settings->max_bytes = settings->max_bytes ?: DEFAULT_MAX_BYTES;
	settings->backoff_max_ns = settings->backoff_max_ns ?: DEFAULT_BACKOFF_MAX_NS;

	if (settings->tick_ns < TIMEWHEEL_TICK_MIN_NS ||
	    settings->tick_ns > TIMEWHEEL_TICK_MAX_NS ||
	    (settings->lease_ns && settings->lease_ns < settings->tick_ns) ||
	    settings->lease_ns > TIMEWHEEL_HORIZON_NS ||
	    settings->max > TIMEWHEEL_TIMERS_MAX ||
	    settings->slots > TIMEWHEEL_SLOTS_MAX ||
	    settings->clock >= TW_NR_CLOCKS ||
	    settings->max_bytes > TIMEWHEEL_BYTES_MAX ||
	    max(settings->backoff_ns, settings->backoff_max_ns) > TIMEWHEEL_HORIZON_NS ||
	    ((settings->attempts || settings->backoff_ns) && !settings->lease_ns) ||
	    memchr_inv(settings->reserved, 0, sizeof(settings->reserved)))
		return -EINVAL;

	settings->slots = roundup_pow_of_two(max_t(u32, settings->slots, TW_MIN_SLOTS));
	return 0;
}

struct timewheel_tuning tw_settings_first_tuning(const struct timewheel_settings *settings)
{
	return (struct timewheel_tuning){
		.attempts = settings->attempts,
		.lease_ns = settings->lease_ns,
		.backoff_ns = settings->backoff_ns,
		.backoff_max_ns = settings->backoff_max_ns,
		.max = settings->max,
		.max_bytes = settings->max_bytes,
		.history_ns = TIMEWHEEL_DEFAULT_HISTORY_NS,
		.history_rows = TIMEWHEEL_DEFAULT_HISTORY_ROWS,
	};
}

/* Checks all of @tuning, and takes from it those fields that complete @settings have too. */
int tw_settings_tune(struct timewheel_settings *settings, const struct timewheel_tuning *tuning)
{
	if (!tuning->max || !tuning->max_bytes || (tuning->rate && !tuning->rate_ns) ||
	    max(tuning->rate_ns, tuning->history_ns) > TIMEWHEEL_HORIZON_NS ||
	    tuning->history_rows > TIMEWHEEL_TIMERS_MAX)
		return -EINVAL;
	settings->lease_ns = tuning->lease_ns;
	settings->attempts = tuning->attempts;
	settings->backoff_ns = tuning->backoff_ns;
	settings->backoff_max_ns = tuning->backoff_max_ns;
	settings->max = tuning->max;
	settings->max_bytes = tuning->max_bytes;
	return tw_settings_complete(settings);
}

/* Any reader of a shared wheel may ask for a lease. A private one keeps its timers small. */
struct tw_lease_terms tw_terms_for(u32 kind, const struct timewheel_settings *settings)
{
	if (settings->lease_ns || kind == TIMEWHEEL_KIND_PRIVATE)
		return (struct tw_lease_terms){
			settings->lease_ns, settings->backoff_ns, settings->attempts
		};
	return (struct tw_lease_terms){
		max_t(u64, TIMEWHEEL_DEFAULT_LEASE_NS, settings->tick_ns),
		TIMEWHEEL_DEFAULT_BACKOFF_NS, TIMEWHEEL_DEFAULT_ATTEMPTS
	};
}
