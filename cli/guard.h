/* SPDX-License-Identifier: MIT */
/*
 * The process between watch and one program. A watch that is killed can do nothing more, so
 * the guard kills the program for it, and all that the program started. To the program it
 * stands for watch: "kill $PPID" stops watch, and "kill -9 $PPID" kills it.
 */
#ifndef CLI_GUARD_H
#define CLI_GUARD_H

#include <signal.h>
#include <stdnoreturn.h>
#include <sys/types.h>

#include "cli/error_output.h"

/* Has the guard do that. The kernel sends it when the guard's owner dies. */
#define GUARD_KILL_SIGNAL	SIGRTMIN

/* For a new child of @owner, before it starts the program. It then leads a session. */
void prepare_guard(pid_t owner);

/* Or whoever kills watch by its name or its arguments would kill the guards with it. */
void take_guards_name(void);

/*
 * Ends as @program does, which leads a session too. A SIGTERM from @owner goes to its process
 * group, and the guard then waits for all its descendants. In any case it waits until
 * @copier has passed on what the program wrote.
 */
noreturn void guard_program(pid_t program, pid_t owner, struct copier *copier);

/* For the owner: the program's wait status from its guard's. If that was killed, so are we. */
int status_of_guarded(int guard_status);

#endif
