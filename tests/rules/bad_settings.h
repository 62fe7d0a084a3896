/* SPDX-License-Identifier: MIT */
/* Settings that no wheel takes. */
#ifndef BAD_SETTINGS_H
#define BAD_SETTINGS_H

#include "../harness/common.h"

static const struct timewheel_settings bad_settings[] = {
	{ .tick_ns = 10 * US - 1 }, { .tick_ns = HOUR + 1 }, { .slots = 4097 },
	{ .clock = 3 }, { .max = (1ULL << 31) + 1 }, { .lease_ns = MS - 1 },
	{ .lease_ns = TIMEWHEEL_HORIZON_NS + 1 }, { .reserved[0] = 1 },
	{ .attempts = 1 }, { .backoff_ns = 1 }, { .max_bytes = TIMEWHEEL_BYTES_MAX + 1 },
	{ .lease_ns = MS, .backoff_ns = TIMEWHEEL_HORIZON_NS + 1 },
	{ .lease_ns = HOUR, .backoff_ns = -1 },
	{ .backoff_max_ns = TIMEWHEEL_HORIZON_NS + 1 },
};

#endif
