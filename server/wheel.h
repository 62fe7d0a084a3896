/* SPDX-License-Identifier: MIT */
/*
 * The wheel that a server hosts. It does the part of device/: one lock around the engine, and
 * a handle for each client and for the keeper. Every hold ends with its changes in the spool.
 */
#ifndef SERVER_WHEEL_H
#define SERVER_WHEEL_H

#include <glib.h>

#include "engine/keeper_state.h"
#include "lib/process_wheel.h"
#include "store/spool.h"

/* An eventfd that is readable while it is raised. */
struct flag {
	int fd;
	bool is_raised;
};

struct served_wheel {
	struct process_wheel *host;

	/* The rest is for a wheel that is kept, and under the host's lock. */
	struct tw_keeper_state keeper;
	struct spool spool;
	uint64_t tail;		/* of the spool, as far as it has been wiped */
	uint64_t reports;
	struct flag unread, urgent;	/* for the keeper */
	struct flag reported;		/* for the loop, also of an answer or a request */
	struct flag asked;		/* for the keeper */
	GQueue unheard, heard;		/* questions */
	uint64_t last_question;

	/* The keeper's alone: where the changes begin that it has yet to read, and to report. */
	uint64_t unread_at, unreported_at;
};

/*
 * The library's calls work on it, and never wait. In place of that they give -EAGAIN for an
 * event, and -EINPROGRESS for the keeper: the same call then goes on after its next report.
 */
struct handle {
	struct timewheel wheel;
	struct served_wheel *served;
	s64 clock_offset;	/* TW_AS_HELD for the keeper */
	unsigned int access;	/* TIMEWHEEL_OPEN_READ and _WRITE */

	uint64_t spooled, since_report;	/* the bytes of its changes, since that report */
	u64 awaited;			/* by a sync that is under way */
	struct timewheel_sweep clearing;
	struct question *question;	/* that awaits the keeper */
};

/* A result of clearing, besides those: it has done some, and is to be called again. */
#define SERVED_MORE	1

/* Returns 0 or -errno. A wheel that is not kept has no @spool. */
int served_wheel_open(struct served_wheel *served, const struct timewheel_settings *settings,
		      const char *spool);
void served_wheel_close(struct served_wheel *served);

/* One hold. Leaving returns @result, for the caller to pass on. */
struct tw_engine *served_enter(struct served_wheel *served);
int served_leave(struct served_wheel *served, int result);
/* In a hold: whether there is room in the spool for a request with this @op, or for a take. */
int served_admit(struct handle *handle, unsigned int op);
/* In a hold: spools what @handle has changed, and counts that against it. */
void served_spool_changes(struct handle *handle);

/* For the loop. The descriptor of the host is readable when a turn is due. */
void served_turn(struct served_wheel *served);
/* How many events could be taken. The second also sets that descriptor for the next turn. */
uint32_t served_events(struct served_wheel *served);
uint32_t served_plan(struct served_wheel *served);

void flag_set(struct flag *flag, bool is_raised);

#endif
