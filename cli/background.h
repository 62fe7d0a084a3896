/* SPDX-License-Identifier: MIT */
/* Running this command again as a process that outlives this one. */
#ifndef CLI_BACKGROUND_H
#define CLI_BACKGROUND_H

#include <glib.h>

#define BACKGROUND_POLL_US	10000

/* @words end in NULL. Returns its process id, or says why there is none and returns 0. */
GPid start_in_background(char *const *words, const char *log);
void show_log(const char *log);

#endif
