/* SPDX-License-Identifier: MIT */
/* A whole file's timers, held as set requests until all of it has been checked. */
#ifndef CLI_BATCH_H
#define CLI_BATCH_H

#include <stdbool.h>
#include <timewheel.h>

/* Each request keeps the line that it came from in its reserved field. */
struct batch {
	struct timewheel_request *requests;
	size_t count, capacity;
};

/* Why a file was refused. */
struct fault {
	uint32_t line;	/* 0 if it is the file as a whole */
	char cause[256];
};

/* Returns false, for the caller to pass on. */
bool fault_at(struct fault *fault, uint32_t line, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

bool batch_add(struct batch *batch, const struct timewheel_request *request, uint32_t line,
	       struct fault *fault);
bool batch_check_ids(struct batch *batch, struct fault *fault);
void batch_drop_repeats(struct batch *batch);
void batch_sort_by_deadline(struct batch *batch);
void batch_free(struct batch *batch);

#endif
