/* SPDX-License-Identifier: MIT */
/* --sync, and how a named wheel's keeper is doing. */
#ifndef CLI_SYNCING_H
#define CLI_SYNCING_H

#include <stdbool.h>
#include <timewheel.h>

#include "cli/options.h"

struct keeper_state {
	uint32_t state;		/* TIMEWHEEL_KEEPER_* */
	int error;
	uint64_t unsaved, unsaved_ns;
};

/* From sysfs, which needs no access to the wheel. False if that does not say. */
bool read_keeper_state(const char *name, struct keeper_state *keeper);

/* Closes a wheel that was changed. With --sync it waits for the disk first, or ends the program. */
void finish_changes(const struct invocation *call, struct timewheel *wheel);

#endif
