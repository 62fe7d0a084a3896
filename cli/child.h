/* SPDX-License-Identifier: MIT */
/* Starting the user's program. */
#ifndef CLI_CHILD_H
#define CLI_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct child_plan {
	char **arguments, **environment;
	const sigset_t *signal_mask;
	const void *input;
	size_t input_size;	/* 0 to inherit standard input */
	/* Makes it a process group's leader that can still read an inherited terminal. */
	bool own_session;
};

/* Returns 0, or an error number. */
int start_child(pid_t *child, const struct child_plan *plan);

#endif
