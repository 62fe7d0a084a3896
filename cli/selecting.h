/* SPDX-License-Identifier: MIT */
/* --prefix and --state, and what "cancel --all" and "revive --all" share. */
#ifndef CLI_SELECTING_H
#define CLI_SELECTING_H

#include <stdbool.h>
#include <timewheel.h>

#include "cli/options.h"

/* For a command's .takes */
#define TAKES_SELECTION \
	[OPTION_PREFIX] = true, [OPTION_STATE] = true
#define TAKES_ALL \
	[OPTION_ALL] = true, [OPTION_DRY_RUN] = true, [OPTION_JSON] = true, TAKES_SELECTION

struct bulk_change {
	const char *verb, *past_tense;
	unsigned int open_flags;
	int (*apply)(struct timewheel *wheel, const struct timewheel_selection *selection,
		     uint64_t *count);
};

struct timewheel_selection selection_from(const struct invocation *call);
/* Whether @call has --all in place of keys. A mix of the two forms ends the program. */
bool is_for_all(const struct invocation *call, const char *verb);
/* Makes the change, or with --dry-run only counts. Returns how many timers that was. */
uint64_t change_all(const struct invocation *call, const struct bulk_change *change,
		    const struct timewheel_selection *selection);
void report_all(const struct invocation *call, const struct bulk_change *change, uint64_t count);

#endif
