/* SPDX-License-Identifier: MIT */
/* Servers for a test, run by the "timewheel" that is first in PATH. */
#ifndef SERVERS_H
#define SERVERS_H

#include "../harness/common.h"

enum durability { KEPT, TRANSIENT };

/*
 * In TIMEWHEEL_DIR. It returns when the server answers, or -EINVAL for bad settings.
 * The test fails unless the server ends well, which one with a sanitizer's report does not.
 */
int start_server(const char *name, const struct timewheel_settings *settings,
		 enum durability durability);
/* The same for any command that serves the wheel @name. */
void spawn_server(const char *name, char *const words[]);
void stop_servers(void);

#endif
