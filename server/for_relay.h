/* SPDX-License-Identifier: MIT */
/* A server inside a relay. Its loop has a thread, and the caller is the wheel's keeper. */
#ifndef SERVER_FOR_RELAY_H
#define SERVER_FOR_RELAY_H

#include <timewheel.h>

struct relay_server {
	struct timewheel *wheel;	/* the keeper's handle, which polls readable for changes */
	/* Readable when a sync waits, when a question does, and once the wheel is destroyed. */
	int urgency, questions, ended;
};

/* It makes the wheel @name in TIMEWHEEL_DIR. A failure ends the program. There can be only one. */
struct relay_server relay_server_open(const char *name, const struct timewheel_create *plan);
/* Clients are refused before the first, and after the second. */
void relay_server_begin(void);
void relay_server_end(void);

#endif
