/* SPDX-License-Identifier: MIT */
/* The options: one table, from which they are parsed, explained and completed. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <stddef.h>

enum option_name {
	OPTION_WHEEL,
	OPTION_JSON,
	OPTION_EVERY,
	OPTION_CRON,
	OPTION_DATA,
	OPTION_PAYLOAD,
	OPTION_PAYLOAD_FILE,
	OPTION_TEXT_KEY,
	OPTION_NEW,
	OPTION_EXISTING,
	OPTION_ERROR,
	OPTION_ALL,
	OPTION_SYNC,
	OPTION_NO_SYNC,
	OPTION_PREFIX,
	OPTION_STATE,
	OPTION_FOLLOW,
	OPTION_SINCE,
	OPTION_ZONE,
	OPTION_TIME_UNIT,
	OPTION_DATE_ORDER,
	OPTION_ID_COLUMN,
	OPTION_WHEN_COLUMN,
	OPTION_EVERY_COLUMN,
	OPTION_DATA_COLUMN,
	OPTION_PAYLOAD_COLUMN,
	OPTION_CRON_COLUMN,
	OPTION_ZONE_COLUMN,
	OPTION_TIME_COLUMN,
	OPTION_AFTER,
	OPTION_SKIP_LINES,
	OPTION_BACKSLASH,
	OPTION_SPACES,
	OPTION_NULL,
	OPTION_PAYLOAD_FORMAT,
	OPTION_ALLOW_EMPTY,
	OPTION_STRICT,
	OPTION_DRY_RUN,
	OPTION_COUNT,
	OPTION_HANDLER,
	OPTION_JOBS,
	OPTION_TIMEOUT,
	OPTION_GRACE,
	OPTION_TICK,
	OPTION_SLOTS,
	OPTION_CLOCK,
	OPTION_MAX,
	OPTION_MAX_BYTES,
	OPTION_LEASE,
	OPTION_ATTEMPTS,
	OPTION_BACKOFF,
	OPTION_BACKOFF_MAX,
	OPTION_RATE,
	OPTION_MAX_RUNNING,
	OPTION_HISTORY,
	OPTION_HISTORY_ROWS,
	OPTION_OWNER,
	OPTION_GROUP,
	OPTION_MODE,
	OPTION_TRANSIENT,
	OPTION_RELAYED,
	OPTION_TAKE_OVER,
	OPTION_NO_TIMERS,
	OPTION_FORCE,
	OPTION_SALVAGE,
	OPTION_UNLOAD,
	OPTION_USER,
	OPTION_HELP,
	OPTION_VERSION,
	NR_OPTIONS
};

struct option_spec {
	const char *name;
	const char *value;	/* what the help calls it; NULL for a switch */
	const char *purpose;
	const char *by_default;	/* NULL for a switch */
	const char *choices;	/* for completion, with spaces between; NULL for any value */
	char letter;
};

extern const struct option_spec option_specs[NR_OPTIONS];

struct invocation {
	const char *options[NR_OPTIONS];	/* NULL if not given; "" for a switch */
	char **operands;			/* after the command's name; ends in NULL */
	const char **handlers;			/* every --handler, for g_free() */
	size_t nr_handlers;
};

/* Returns the words that are not options, which it gathers at the start of @argv. */
char **read_options(int argc, char **argv, struct invocation *call);

#endif
