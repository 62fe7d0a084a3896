/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A wheel's settings: their defaults and ranges. */
#ifndef TIMEWHEEL_SETTINGS_H
#define TIMEWHEEL_SETTINGS_H

#include "base.h"

/* What leases go by: the wheel's settings, or the defaults for a reader who asks for one. */
struct tw_lease_terms {
	u64 lease_ns;		/* 0 if the timers have no room for a receipt */
	u64 backoff_ns;
	u32 attempts;
};

int tw_settings_complete(struct timewheel_settings *settings);
struct timewheel_tuning tw_settings_first_tuning(const struct timewheel_settings *settings);
int tw_settings_tune(struct timewheel_settings *settings, const struct timewheel_tuning *tuning);
struct tw_lease_terms tw_terms_for(u32 kind, const struct timewheel_settings *settings);

#endif
