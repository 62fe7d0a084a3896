/* SPDX-License-Identifier: MIT */
/* Starting and ending the user's program. */
#ifndef CLI_CHILD_H
#define CLI_CHILD_H

#include <signal.h>
#include <sys/types.h>

#include "cli/error_output.h"

struct child_plan {
	char **arguments, **environment;
	const sigset_t *signal_mask;
	const void *input;
	size_t input_size;	/* 0 to inherit standard input */
	struct error_tail *error_tail;
};

/*
 * Returns 0, or an error number. *@child is the program's guard; see guard.h.
 * If the calling thread dies first, the program and all that it started are killed.
 */
int start_child(pid_t *child, const struct child_plan *plan);

/* Sends SIGTERM. The child then ends only when all that the program started has. */
void stop_child(pid_t child);
void kill_child(pid_t child);

#endif
