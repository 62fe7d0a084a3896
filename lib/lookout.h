/* SPDX-License-Identifier: MIT */
/*
 * Inside the library: the descriptor of a served wheel. A socket would not do, since it must
 * outlast the server. So it is an eventfd. Each reply says whether an event waits, and while
 * none does, a thread waits for one at the server. That thread also reconnects.
 */
#ifndef LIB_LOOKOUT_H
#define LIB_LOOKOUT_H

#include <pthread.h>
#include <stdatomic.h>

#include "connection.h"

struct tw_lookout {
	int fd;
	struct tw_address address;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	atomic_bool sees_event;	/* and if it is watched, the descriptor is readable */
	atomic_bool is_watched;	/* someone has asked for the descriptor */
	atomic_bool has_thread;
	bool has_later_news;	/* a call has had a reply since the thread asked */
	bool server_was_away, quitting;

	pthread_t thread;
	int quit;
	struct tw_connection connection;
};

/* Returns the descriptor, or -errno. */
int tw_lookout_open(struct tw_lookout *lookout, const struct tw_address *address, bool nonblock);
void tw_lookout_close(struct tw_lookout *lookout);

/* From now on the descriptor is kept true. If this fails, that is readable. */
int tw_lookout_watch(struct tw_lookout *lookout);
void tw_lookout_note(struct tw_lookout *lookout, bool sees_event);
/* As with no event; but the descriptor turns readable once the server is back. */
void tw_lookout_note_absence(struct tw_lookout *lookout);
/* In the child of a fork(). The descriptor is readable, so that a take starts a new thread. */
void tw_lookout_start_afresh(struct tw_lookout *lookout);

#endif
