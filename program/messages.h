/* SPDX-License-Identifier: MIT */
/* What the command says on standard error, and how it exits. */
#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include <stddef.h>
#include <stdnoreturn.h>

enum {
	EXIT_REFUSED = 1,
	EXIT_BAD_INPUT = 2,
	EXIT_NOT_FOUND = 3,
	EXIT_NO_DEVICE = 4,	/* or no server, relay or database */
};

void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
noreturn void fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

const char *explain(int err);
int exit_status_for(int err);
/* Fails with "cannot @action" if @err is negative. */
void check(int err, const char *action);
const char *plural(size_t count);

/* These write only to a terminal. */
void show_progress(const char *verb, size_t done, const char *unit);
void end_progress(void);

#endif
