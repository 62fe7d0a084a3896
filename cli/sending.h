/* SPDX-License-Identifier: MIT */
/* Sending changes to a wheel, and waiting for the disk if the wheel is kept. */
#ifndef CLI_SENDING_H
#define CLI_SENDING_H

#include <timewheel.h>

#include "cli/options.h"

/* For a command's .takes */
#define TAKES_SYNC \
	[OPTION_SYNC] = true, [OPTION_NO_SYNC] = true
#define TAKES_A_KEY \
	[OPTION_WHEEL] = true, [OPTION_TEXT_KEY] = true, [OPTION_EXISTING] = true, TAKES_SYNC

/*
 * Sends @request for each of the first @count operands, with --new and --existing.
 * A refusal that is about one key is explained, and the rest are still sent. Any other
 * ends the program with "cannot @action". Returns the exit status.
 * With --json, which is for one key, it reports whether the request was applied.
 */
int send_for_keys(const struct invocation *call, size_t count,
		  struct timewheel_job_request request, const char *action);

/* Closes a wheel that was changed. If it is kept, this waits for the disk or ends the program. */
void finish_changes(const struct invocation *call, struct timewheel *wheel);
/* The same after answers to events, which even a relayed wheel takes before they are stored. */
void finish_answers(const struct invocation *call, struct timewheel *wheel);
/* In words, for an error of timewheel_sync(). */
const char *why_sync_failed(const char *name, int err);

#endif
