/* SPDX-License-Identifier: MIT */
/* A server's socket, and who may do what through it. A failure to make it ends the program. */
#ifndef SERVER_LISTENER_H
#define SERVER_LISTENER_H

#include <stdbool.h>
#include <timewheel.h>

struct listener {
	char *path;
	int fd;
	int node;	/* the socket's file */
	int spare;	/* given up to refuse a client when no descriptor is left */
};

struct rights {
	bool may_read, may_administer;
};

/* Takes the place of any stale socket. Clients are refused until listener_begin(). */
void listener_open(struct listener *listener, const char *path,
		   const struct timewheel_create *plan);
void listener_begin(struct listener *listener);
void listener_close(struct listener *listener);

/* Returns a client's descriptor, or -errno. Without @has_room it refuses the client. */
int listener_accept(struct listener *listener, bool has_room);
struct rights listener_rights_of(const struct listener *listener, int client);

#endif
