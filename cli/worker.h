/* SPDX-License-Identifier: MIT */
/*
 * Running a command for events, and answering the wheel for it. Nothing here
 * waits, and no failure exits, since other commands may still be running.
 */
#ifndef CLI_WORKER_H
#define CLI_WORKER_H

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <timewheel.h>

struct worker {
	struct timewheel *wheel;
	const char *wheel_name;		/* NULL for the user wheel */
	struct timewheel_settings settings;
	char **command;
	sigset_t signal_mask;		/* for the command */
	int64_t timeout_ns;		/* 0 for none */

	GQueue runs;
	bool a_command_failed;
	int exit_status;		/* not 0 after a fault; start no more then */
};

/* Elapsed time, as the wheel's leases count it. */
int64_t now_of(const struct worker *worker);

/* Frees @job in the end. @taken_ns is now_of() from just before it was read. */
void start_run(struct worker *worker, struct timewheel_job *job, int64_t taken_ns);

/*
 * Answers for commands that have ended, renews leases and enforces the timeout.
 * Call it again after SIGCHLD, or in the milliseconds that it returns, unless -1.
 */
int tend_runs(struct worker *worker);

/* Passes on a signal from the terminal to the commands that are out of its reach. */
void forward_signal(struct worker *worker, int number);

/* Like check(), but it sets exit_status. */
void note_fault(struct worker *worker, int err, const char *action);

#endif
