/* SPDX-License-Identifier: MIT */
/* Sending changes to a wheel, and waiting for the disk if --sync asks for that. */
#ifndef CLI_SENDING_H
#define CLI_SENDING_H

#include <timewheel.h>

#include "cli/options.h"

/* For a command's .takes */
#define TAKES_A_KEY \
	[OPTION_WHEEL] = true, [OPTION_TEXT_KEY] = true, [OPTION_EXISTING] = true, \
	[OPTION_SYNC] = true

/*
 * Sends @request for each of the first @count operands, with --new, --existing and --sync.
 * A refusal that is about one key is explained, and the rest are still sent. Any other
 * ends the program with "cannot @action". Returns the exit status.
 */
int send_for_keys(const struct invocation *call, size_t count,
		  struct timewheel_job_request request, const char *action);

/* Closes a wheel that was changed. With --sync it waits for the disk first, or ends the program. */
void finish_changes(const struct invocation *call, struct timewheel *wheel);

#endif
