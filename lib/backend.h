/* SPDX-License-Identifier: MIT */
/* Inside the library: what the device and the in-process wheel each provide. */
#ifndef TIMEWHEEL_BACKEND_H
#define TIMEWHEEL_BACKEND_H

#include "timewheel.h"

/* Each is the public function of that name. Counts are at most TW_MOST_PER_CALL. */
struct tw_backend {
	void (*close)(struct timewheel *wheel);
	int (*submit)(struct timewheel *wheel, const struct timewheel_request *requests,
		      size_t count);	/* returns how many it applied, as write() does */
	int (*clear)(struct timewheel *wheel);
	int (*read)(struct timewheel *wheel, struct timewheel_event *events, size_t most);
	int (*configure)(struct timewheel *wheel, const struct timewheel_settings *settings);
	int (*get_version)(struct timewheel *wheel);
	int (*describe)(struct timewheel *wheel, struct timewheel_status *status);
	int (*get_timer)(struct timewheel *wheel, struct timewheel_timer *timer);
	int (*list_timers)(struct timewheel *wheel, uint64_t *cursor,
			   struct timewheel_timer *timers, size_t most);
	/* As the ioctls, and -ENOTTY as a module of interface version 1 gives it. */
	int (*submit_keyed)(struct timewheel *wheel, const struct timewheel_keyed_request *requests,
			    size_t count);
	int (*fetch)(struct timewheel *wheel, unsigned int command, struct timewheel_fetch *fetch);
	int64_t (*get_time)(struct timewheel *wheel);
	/* These may be NULL. */
	int (*sync)(struct timewheel *wheel);
	int (*advance)(struct timewheel *wheel, uint64_t ns);
	int64_t (*get_wall_time)(struct timewheel *wheel);
	int (*set_wall_time)(struct timewheel *wheel, int64_t ns);
};

/* The kernel cuts a call short at 2 GiB, which is no whole number of records. */
#define TW_MOST_PER_CALL	((size_t)1 << 24)

/* The first member of each back end's own structure. */
struct timewheel {
	const struct tw_backend *backend;
	int fd;		/* to poll */
};

/* An address in one of the device's structures. */
static inline void *tw_pointer(uint64_t address)
{
	return (void *)(uintptr_t)address;	/* NOLINT(performance-no-int-to-ptr) */
}

/* The buffer has room for as many plain records as are wanted. */
int tw_fetch_from_version_1(struct timewheel *wheel, unsigned int command,
			    struct timewheel_fetch *fetch);

#endif
