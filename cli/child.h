/* SPDX-License-Identifier: MIT */
/* Starting the user's program. */
#ifndef CLI_CHILD_H
#define CLI_CHILD_H

#include <signal.h>
#include <sys/types.h>

/* The file that @program names, by way of PATH; NULL if it cannot be run. For g_free(). */
char *find_program(const char *program);

/* Starts @arguments with the signal mask @mask. Returns 0, or an error number. */
int start_child(pid_t *child, char **arguments, char **environment, const sigset_t *mask);

#endif
