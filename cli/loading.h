/* SPDX-License-Identifier: MIT */
/* What load and restore share: all of a file is checked, and then its timers are set. */
#ifndef CLI_LOADING_H
#define CLI_LOADING_H

#include <stdio.h>

#include "cli/formats/batch.h"
#include "cli/options.h"

struct input {
	const char *path;
	FILE *file;	/* to read from; it shows the progress */
	FILE *source;
	size_t bytes;
};

/* A @path of "-" is standard input. */
void input_open(struct input *input, const char *path);
/* Ends the program with @fault, unless the file was @sound. */
void input_close(struct input *input, bool sound, const struct fault *fault);

/* How much a wheel holds, or may hold. */
struct room {
	uint64_t timers, bytes;
};

struct room room_of_batch(const struct batch *batch);
/* What @wheel needs while @batch is set. It may be too high as long as it is within @limit. */
struct room room_needed(struct timewheel *wheel, const struct batch *batch, struct room limit);

/* Sets the timers in the batch's order, if the wheel has room for all. Returns it, open. */
struct timewheel *set_all(const struct invocation *call, const struct batch *batch,
			  bool pause_first);

#endif
