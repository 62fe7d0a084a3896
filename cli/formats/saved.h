/* SPDX-License-Identifier: MIT */
/* The file of a saved wheel. docs/command.md gives the format. */
#ifndef CLI_FORMATS_SAVED_H
#define CLI_FORMATS_SAVED_H

#include <stdio.h>

#include "cli/formats/batch.h"

struct saved {
	struct timewheel_settings settings;
	uint32_t uid, gid, mode;
	struct batch batch;	/* with wall-clock deadlines */
};

void saved_write(FILE *file, const struct saved *saved);
bool saved_read(FILE *file, struct saved *saved, struct fault *fault);

#endif
