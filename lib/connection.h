/* SPDX-License-Identifier: MIT */
/* Inside the library: one connection to a server, on which one thread makes one call at a time. */
#ifndef LIB_CONNECTION_H
#define LIB_CONNECTION_H

#include "protocol.h"

#define TW_RECONNECT_NS	(100 * TIMEWHEEL_MILLISECOND)

struct tw_address {
	char *path;		/* absolute */
	unsigned int flags;	/* TIMEWHEEL_OPEN_READ and _WRITE */
	int patience_s;
};

struct tw_connection {
	int fd;			/* -1 until it is dialled, and after a failure */
	int64_t clock_offset;
};

/* Each returns 0 or -errno, and hangs up if it fails. A socket that is missing is -ENODEV. */

int tw_dial(struct tw_connection *connection, const struct tw_address *address);
/* The server applies no part of a frame, so one that could not be sent has had no effect. */
int tw_send(struct tw_connection *connection, uint32_t kind, const void *body, size_t size);
/* For a call that the server answers at once. No signal ends it. */
int tw_receive(struct tw_connection *connection, struct tw_reply *reply, void *body, size_t room);
/* For one that may take for ever. A signal can end it as it would a read of the device. */
int tw_await_reply(struct tw_connection *connection, const struct tw_address *address,
		   struct tw_reply *reply, bool ends_at_signal);
void tw_hang_up(struct tw_connection *connection);

#endif
