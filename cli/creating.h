/* SPDX-License-Identifier: MIT */
/* What create, restore and keep share: making a named wheel as the options say. */
#ifndef CLI_CREATING_H
#define CLI_CREATING_H

#include <stdbool.h>
#include <timewheel.h>

#include "cli/options.h"
#include "cli/tuning.h"
#include "store/store.h"

/* For a command's .takes */
#define TAKES_LIVE_SETTINGS \
	[OPTION_MAX] = true, [OPTION_MAX_BYTES] = true, [OPTION_LEASE] = true, \
	[OPTION_ATTEMPTS] = true, [OPTION_BACKOFF] = true, [OPTION_BACKOFF_MAX] = true, TAKES_TUNING
#define TAKES_SETTINGS \
	[OPTION_TICK] = true, [OPTION_SLOTS] = true, [OPTION_CLOCK] = true, [OPTION_OWNER] = true, \
	[OPTION_GROUP] = true, [OPTION_MODE] = true, TAKES_LIVE_SETTINGS

bool names_a_setting(const struct invocation *call);
/* Changes what the options name, and ends the program if the result is no valid wheel. */
void apply_options(struct timewheel_create *plan, const struct invocation *call);
/* The same from the defaults, with which no job is lost or tried for ever. */
struct timewheel_create plan_new_wheel(const struct invocation *call);
/* One or the other, by whether @store records a wheel. */
struct timewheel_create plan_kept_wheel(const struct invocation *call, const struct store *store);
/* Says which options replace a setting that config may have given to the @stored wheel. */
void note_replaced_settings(const struct invocation *call, const struct stored_wheel *stored);
/* Ends the program if the wheel exists and an option names a setting that it does not have. */
void check_options_hold(const struct invocation *call, const char *name, const char *remedy);
/* False if the wheel exists already. Any other failure ends the program. */
bool create_wheel(const char *name, const struct timewheel_create *plan);

#endif
