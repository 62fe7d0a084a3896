/* SPDX-License-Identifier: MIT */
/*
 * Inside the library: what each place that a wheel can be in provides. Every call of
 * timewheel.h on an open wheel ends in one of these. They take only the structures of
 * <linux/timewheel.h>, and return what the system call would, with -errno for an error.
 */
#ifndef TIMEWHEEL_BACKEND_H
#define TIMEWHEEL_BACKEND_H

#include <stdbool.h>

#include "observers.h"
#include "served.h"
#include "timewheel.h"

/* Commands for control(), besides the ioctls. */
#define TW_CONTROL_SYNC		0	/* as fsync() */
#define TW_CONTROL_LATENESS	1	/* a server's struct tw_lateness */
#define TW_CONTROL_ASK		2	/* a struct tw_exchange, for the keeper to answer */
/* Most records in a call. The kernel cuts one short at 2 GiB, which is no whole number of them. */
#define TW_MOST_PER_CALL	((size_t)1 << 24)

struct tw_backend {
	/* Requests. Returns how many it applied before one failed, or that error if none. */
	int (*submit)(struct timewheel *wheel, const struct timewheel_keyed_request *requests,
		      size_t count);
	/* Records: @command is TIMEWHEEL_IOC_TAKE, _FIND or _WALK. */
	int (*fetch)(struct timewheel *wheel, unsigned int command, struct timewheel_fetch *fetch);
	/* The fast forms of those two, for plain timers. They count in records. */
	int (*write)(struct timewheel *wheel, const struct timewheel_request *requests,
		     size_t count);
	int (*read)(struct timewheel *wheel, struct timewheel_event *events, size_t most);
	/* Any other ioctl of a wheel. */
	int (*control)(struct timewheel *wheel, unsigned int command, void *argument);
	void (*close)(struct timewheel *wheel);
	/* Unless NULL: someone is about to poll the descriptor. */
	void (*watch)(const struct timewheel *wheel);
	/* It copies all that a request points to from another address space. */
	bool is_in_kernel;
};

/* The first member of each back end's own structure. */
struct timewheel {
	const struct tw_backend *backend;
	int fd;			/* to poll */
	bool has_manual_clock;	/* and so is an in-process wheel */
	bool is_served;
	/* An upgrade leaves the old module loaded until a reboot. That one lacks version 4. */
	bool has_old_module;
	/* Once that has been seen. Any thread may set it. */
	_Atomic bool is_relayed;
	/* One more than a shared wheel's clock, which never changes; or 0 if that is not known. */
	_Atomic unsigned int known_clock;
	_Atomic bool may_be_another;	/* since a server was dialled again */
	struct tw_observers observers;
};

/* As timewheel_submit_jobs(), but an answer for a relay may not be committed yet. */
int tw_submit_jobs_at_once(struct timewheel *wheel, const struct timewheel_job_request *requests,
			   size_t count, size_t *applied);
/* For a relayed wheel. If it cannot be done, the relay still has the answers, and tries later. */
void tw_await_commit(struct timewheel *wheel);

/* An address in one of the device's structures. */
static inline void *tw_pointer(uint64_t address)
{
	return (void *)(uintptr_t)address;	/* NOLINT(performance-no-int-to-ptr) */
}

#endif
