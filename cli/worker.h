/* SPDX-License-Identifier: MIT */
/*
 * A command as the handler of the library's worker. Nothing here waits, and no failure
 * exits, since other commands may still be running.
 */
#ifndef CLI_WORKER_H
#define CLI_WORKER_H

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <timewheel.h>

#include "cli/handlers.h"

struct worker {
	struct timewheel_worker *core;
	const char *wheel_name;		/* NULL for the user wheel */
	struct timewheel_settings settings;
	struct handlers handlers;
	sigset_t signal_mask;		/* for the command */
	uint64_t timeout_ns;		/* 0 for none */

	GQueue runs;
	bool was_signalled, a_command_failed;
	int exit_status;		/* not 0 after a fault */
};

/*
 * Answers for commands that have ended, and starts and stops others. False once the worker
 * has ended. Else call it again after SIGCHLD, or when the core's descriptor is readable.
 */
bool tend_runs(struct worker *worker);

/* For a signal. The second ends the grace. */
void stop_worker(struct worker *worker);

#endif
