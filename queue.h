/* SPDX-License-Identifier: GPL-2.0 */
/* One wheel in use: its rings, index and pool, its lock, and its hrtimer. */
#ifndef TIMEWHEEL_QUEUE_H
#define TIMEWHEEL_QUEUE_H

#include <linux/hrtimer.h>
#include <linux/kref.h>
#include <linux/spinlock.h>
#include <linux/timewheel.h>
#include <linux/wait.h>

#include "index.h"
#include "pool.h"
#include "quota.h"
#include "settings.h"
#include "wheel.h"

/* Most timers handled in one hold of the lock. Their records sit on the stack. */
#define QUEUE_CHUNK	(BITS_PER_LONG / 2)

/* Only on wheels with a lease, and only valid between delivery and ack. */
struct lease {
	u64 receipt;
	u64 periods;	/* in the occurrence delivered; does not saturate */
	u32 attempt;
};

struct timer {
	struct wheel_entry entry;	/* marked while it has a receipt */
	struct index_node node;
	s64 deadline;			/* on the host's clock */
	u64 period;
	u64 data;
	struct lease lease[];
} __aligned(8);

/* What was true of the process that opened a file, at that moment. */
struct opener {
	s64 clock_offset[NR_CLOCKS];	/* its time namespace less the host's */
	bool unlimited;			/* by max_user_bytes */
};

struct discarded;

struct queue {
	/*
	 * Guards everything down to the hrtimer. It is taken in softirq
	 * context, and never held over an allocation, a free or a page fault.
	 */
	spinlock_t lock;
	bool dead;		/* the rings, index and pool are not to be touched */
	bool changing_clock;	/* the hrtimer is not to be touched */
	bool lagging;		/* the last turn left the hand behind */
	s64 now;		/* when the lock was taken */
	u64 now_tick;		/* the last tick that had ended by then */
	u64 armed_tick;		/* the hrtimer runs no later than this */
	u64 last_receipt;	/* starts below 2^62, so it never wraps */
	u32 unacked;		/* timers with a receipt */
	struct discarded *discarded;
	struct timewheel_settings settings;
	struct timewheel_counters counters;	/* but pending, due and leased */
	struct wheel *wheel;
	struct pool pool;
	struct index index;
	struct hrtimer hrtimer;

	wait_queue_head_t readers;
	/* Files that cannot read wait apart, so as to take no reader's wake-up. */
	wait_queue_head_t writers;
	/* One for each open file, and one for the table of user or named wheels. */
	struct kref refs;

	/* Constant. */
	struct quota *quota;
	u64 instance;
	u32 kind;
	kuid_t owner;
};

struct queue *queue_create(u32 kind, const struct timewheel_settings *settings, bool unlimited);
void queue_put(struct queue *queue);
int queue_configure(struct queue *queue, const struct timewheel_settings *settings,
		    bool unlimited);
bool queue_in_use(struct queue *queue);
void queue_shut_down(struct queue *queue);

int queue_enter(struct queue *queue) __acquires(&queue->lock);
void queue_leave(struct queue *queue) __releases(&queue->lock);
int queue_grow(struct queue *queue, bool unlimited) __must_hold(&queue->lock);
void queue_discard(struct queue *queue, void *memory, size_t bytes);

static inline struct queue *queue_get(struct queue *queue)
{
	kref_get(&queue->refs);
	return queue;
}

/* For calls that need no lock otherwise. It may die just after saying no. */
static inline bool queue_is_dead(const struct queue *queue)
{
	return READ_ONCE(queue->dead);
}

/* Makes queue_leave() wake a reader if anything is still due. */
static inline void queue_pass_wake_up(struct queue *queue)
{
	lockdep_assert_held(&queue->lock);
	queue->wheel->newly_due = true;
}

static inline s64 queue_clock_offset(const struct queue *queue, const struct opener *opener)
{
	return opener->clock_offset[queue->settings.clock];
}

#endif
