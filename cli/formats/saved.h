/* SPDX-License-Identifier: MIT */
/* The file of a saved wheel. docs/files.md gives the formats. */
#ifndef CLI_FORMATS_SAVED_H
#define CLI_FORMATS_SAVED_H

#include <stdio.h>

#include "cli/formats/batch.h"

#define SAVED_MAGIC	"timewheel-save"
/* A key, a rule and a payload with every byte encoded, and the other fields. */
#define SAVED_LINE_SIZE \
	(3 * (TIMEWHEEL_KEY_MAX + TIMEWHEEL_RULE_MAX + TIMEWHEEL_PAYLOAD_MAX) + 512)

struct saved {
	struct timewheel_settings settings;
	uint32_t uid, gid, mode;
	bool paused;
	struct batch batch;	/* with wall-clock times */
};

/* Whether format 1 can hold all but the timers. */
bool saved_settings_are_plain(const struct saved *saved);
/* In format 1 if that loses nothing. The caller checks the stream for errors. */
void saved_write(FILE *file, const struct saved *saved);
bool saved_read(FILE *file, struct saved *saved, struct fault *fault);

#endif
