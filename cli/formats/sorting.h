/* SPDX-License-Identifier: MIT */
/* Overdue timers come out in the order they are set, so the oldest are set first. */
#ifndef CLI_FORMATS_SORTING_H
#define CLI_FORMATS_SORTING_H

#include "cli/formats/batch.h"

/* Equal ones go by their lines. Returns 0 or -ENOMEM. */
int sort_by_due_time(struct batch *batch);

#endif
