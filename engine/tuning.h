/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* TIMEWHEEL_IOC_TUNE: changing the settings of a wheel that holds timers. */
#ifndef TIMEWHEEL_TUNING_H
#define TIMEWHEEL_TUNING_H

#include "throttle.h"

#define TW_TUNE_LIMITS	(TIMEWHEEL_TUNE_MAX | TIMEWHEEL_TUNE_MAX_BYTES)

/* If so, the host brings the memory for one. */
static inline bool tw_tuning_may_throttle(const struct timewheel_tuning *tuning)
{
	return tuning->change & (TIMEWHEEL_TUNE_RATE | TIMEWHEEL_TUNE_MAX_RUNNING);
}

/* If it takes *@spare, it leaves NULL there. */
int tw_tune(struct tw_engine *engine, s64 caller_offset, struct timewheel_tuning *tuning,
	    struct tw_throttle **spare);

/* A limit of 0 stays as it is, but both cannot. */
static inline struct timewheel_tuning tw_tuning_for_limits(u64 max, u64 max_bytes)
{
	return (struct timewheel_tuning){
		.change = (max || !max_bytes ? TIMEWHEEL_TUNE_MAX : 0) |
			  (max_bytes ? TIMEWHEEL_TUNE_MAX_BYTES : 0),
		.max = max,
		.max_bytes = max_bytes,
	};
}

#endif
