/* SPDX-License-Identifier: MIT */
/*
 * Makes a connection that listens. Only libpq's blocking call gives up on one host for the
 * next, so a thread does it while the relay looks after its wheel.
 */
#ifndef POSTGRES_DIALER_H
#define POSTGRES_DIALER_H

#include <stdbool.h>

#include "postgres/database.h"

struct dialer {
	const char *queue;
	bool has_tried;
	GThread *thread;	/* while it dials */
	int done;		/* readable once it has finished */

	/* After dialer_finish(), for the caller to take: one of these two. */
	PGconn *connection;
	char *error;
	bool hopeless;		/* trying again would not mend the error */
	bool deaf;		/* notifications do not arrive */
};

void dialer_init(struct dialer *dialer, const char *queue);
void dialer_start(struct dialer *dialer);
void dialer_finish(struct dialer *dialer);

#endif
