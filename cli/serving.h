/* SPDX-License-Identifier: MIT */
/* The server of a wheel in TIMEWHEEL_DIR: being it, starting it and ending it. */
#ifndef CLI_SERVING_H
#define CLI_SERVING_H

#include <stdbool.h>
#include <timewheel.h>

#include "cli/options.h"

/* Makes the owner and the group of @plan ones that this user can give to a socket. */
void settle_owner(const struct invocation *call, struct timewheel_create *plan);

/* These two return the exit status once it has stopped. */
int serve_kept(const struct invocation *call, const char *name, const char *database);
int serve_transient(const struct invocation *call, const char *name);

/*
 * Starts one in the background, with @options for "serve", which end in NULL. Returns 0 once it
 * answers. Else it shows what that said, and returns its exit status.
 */
int start_server(const char *name, char *const *options);
bool server_runs(const char *name);
/* Waits up to @seconds for it to end, and then removes all its files but the database. */
void clean_up_after_server(const char *name, int seconds);

#endif
