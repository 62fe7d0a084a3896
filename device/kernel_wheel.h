/* SPDX-License-Identifier: GPL-2.0 */
/* A wheel in the kernel: an engine, with a lock, turns from a pacer and a lifetime. */
#ifndef TIMEWHEEL_KERNEL_WHEEL_H
#define TIMEWHEEL_KERNEL_WHEEL_H

#include <linux/kref.h>
#include <linux/spinlock.h>
#include <linux/uidgid.h>
#include <linux/wait.h>

#include "engine/engine.h"
#include "engine/words.h"
#include "quota.h"

/* What was true of the process that opened a file, at that moment. */
struct tw_opener {
	s64 clock_offset[TW_NR_CLOCKS];	/* see TW_AS_HELD */
	bool unlimited;			/* by max_user_bytes */
};

struct tw_wheel {
	/*
	 * Guards everything down to the turn, and only hold.[ch] touch it. It
	 * is taken in softirq context, and never held over an allocation, a free
	 * or a page fault.
	 */
	spinlock_t lock;
	bool dead;		/* the engine is not to be touched */
	/* epoll stays on the queue that it joined first, so a keeper may wait with the readers. */
	bool keeper_is_among_readers;
	/* That one, and files amid a long line. They would waste a wake-up, so news wakes all. */
	unsigned int busy_files;
	struct tw_engine engine;
	struct tw_turn turn;

	wait_queue_head_t readers;
	/* Files that cannot read wait apart, so as to take no reader's wake-up. */
	wait_queue_head_t writers;
	wait_queue_head_t keeper, syncers;
	/* One for each open file, and one for the table of user or named wheels. */
	struct kref refs;

	/* Constant. */
	struct tw_quota *share;		/* whose pacer turns it */
	struct tw_quota *quota;		/* the same, or NULL if its memory does not count */
	kuid_t owner;
};

static inline struct tw_wheel *tw_wheel_get(struct tw_wheel *wheel)
{
	kref_get(&wheel->refs);
	return wheel;
}

/* For calls that need no lock otherwise. It may die just after saying no. */
static inline bool tw_wheel_is_dead(const struct tw_wheel *wheel)
{
	return READ_ONCE(wheel->dead);
}

/* The wall clock less the wheel's; exact, unlike two readings of the clocks. */
static inline s64 tw_wheel_wall_offset(const struct tw_wheel *wheel)
{
	s64 offset = ktime_mono_to_real(0);

	if (wheel->engine.settings.clock == TIMEWHEEL_CLOCK_BOOTTIME)
		offset -= ktime_mono_to_any(0, TK_OFFS_BOOT);
	return offset;
}

static inline s64 tw_wheel_clock_offset(const struct tw_wheel *wheel,
					const struct tw_opener *opener)
{
	return opener->clock_offset[wheel->engine.settings.clock];
}

#endif
