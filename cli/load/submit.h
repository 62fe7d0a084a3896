/* SPDX-License-Identifier: MIT */
/* Setting a schedule's timers. */
#ifndef CLI_LOAD_SUBMIT_H
#define CLI_LOAD_SUBMIT_H

#include "cli/load/schedule.h"
#include "cli/options.h"

/* In order, if the wheel has room for all, and waits for the disk. A failure ends the program. */
void submit_schedule(const struct invocation *call, struct schedule *schedule);

#endif
