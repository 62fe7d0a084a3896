/* SPDX-License-Identifier: MIT */
/*
 * Inside the library: a served wheel's handle. Each call has a connection to itself, so that one
 * which waits holds up no other thread. A child of fork() makes its own.
 */
#ifndef LIB_CLIENT_H
#define LIB_CLIENT_H

#include "backend.h"
#include "lookout.h"

struct tw_channel {
	struct tw_connection connection;
	LIST_ENTRY(tw_channel) link;
};

LIST_HEAD(tw_channels, tw_channel);

struct tw_client {
	struct timewheel wheel;
	struct tw_address address;
	struct tw_lookout lookout;

	/* Under the lock of all clients. */
	struct tw_channels idle, busy;
	unsigned int nr_idle;
	LIST_ENTRY(tw_client) link;
};

/* Takes over the path of @address, and connects. */
int tw_client_new(struct tw_client **client, const struct tw_address *address, bool nonblock);
void tw_client_free(struct tw_client *client);

/* NULL if there is no memory. */
struct tw_channel *tw_client_take_channel(struct tw_client *client);
void tw_client_return_channel(struct tw_client *client, struct tw_channel *channel);

#endif
