/* SPDX-License-Identifier: MIT */
/* The settings that a wheel gets only by timewheel_tune(): its rate, max_running and history. */
#ifndef CLI_TUNING_H
#define CLI_TUNING_H

#include <stdbool.h>
#include <timewheel.h>

#include "cli/formats/numbers.h"
#include "cli/options.h"
#include "store/rows.h"

/* For a command's .takes */
#define TAKES_TUNING \
	[OPTION_RATE] = true, [OPTION_MAX_RUNNING] = true, [OPTION_HISTORY] = true, \
	[OPTION_HISTORY_ROWS] = true

/* Changes what the options name, and adds their flags. A bad value ends the program. */
void read_tuning_options(struct timewheel_tuning *tuning, const struct invocation *call);
/* Just what the options name. */
struct timewheel_tuning tuning_from(const struct invocation *call);
void tune_stored_wheel(struct stored_wheel *stored, const struct invocation *call);
/* Ends the program if the options ask for a history, which @why it cannot have. */
void refuse_history(const struct invocation *call, const char *why);

/* Those of a new wheel if the module is too old to have any; then max is 0. */
struct timewheel_tuning tuning_of(struct timewheel *wheel);
/* That, and the status with the other settings. */
struct timewheel_tuning look_at_settings(struct timewheel *wheel, struct timewheel_status *status);
bool is_same_tuning(const struct timewheel_tuning *a, const struct timewheel_tuning *b);
/* For a wheel that was just created. If that fails it is destroyed, and the program ends. */
void tune_new_wheel(const char *name, struct timewheel_tuning tuning);

/* As --rate takes it. */
struct words format_rate(const struct timewheel_tuning *tuning);

#endif
