/* SPDX-License-Identifier: MIT */
/* Inside the library: how workers hear of the calls that others make on their wheel. */
#ifndef TIMEWHEEL_OBSERVERS_H
#define TIMEWHEEL_OBSERVERS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

enum tw_call {
	TW_CALL_ANSWER,		/* this receipt is about to be used up */
	TW_CALL_ADVANCE,	/* a manual clock is about to move this far; 0 once it has */
};

struct tw_observer {
	void (*hear)(void *context, enum tw_call call, uint64_t value);
	void *context;

	LIST_ENTRY(tw_observer) link;
};

LIST_HEAD(tw_observer_list, tw_observer);

/* All zero at first. */
struct tw_observers {
	pthread_rwlock_t lock;
	struct tw_observer_list list;
};

static inline void tw_observers_add(struct tw_observers *observers, struct tw_observer *observer)
{
	pthread_rwlock_wrlock(&observers->lock);
	LIST_INSERT_HEAD(&observers->list, observer, link);
	pthread_rwlock_unlock(&observers->lock);
}

static inline void tw_observers_remove(struct tw_observers *observers, struct tw_observer *observer)
{
	pthread_rwlock_wrlock(&observers->lock);
	LIST_REMOVE(observer, link);
	pthread_rwlock_unlock(&observers->lock);
}

static inline bool tw_observers_are_there(struct tw_observers *observers)
{
	bool are_there;

	pthread_rwlock_rdlock(&observers->lock);
	are_there = !LIST_EMPTY(&observers->list);
	pthread_rwlock_unlock(&observers->lock);
	return are_there;
}

static inline void tw_observers_tell(struct tw_observers *observers, enum tw_call call,
				     uint64_t value)
{
	struct tw_observer *observer;

	pthread_rwlock_rdlock(&observers->lock);
	LIST_FOREACH(observer, &observers->list, link)
		observer->hear(observer->context, call, value);
	pthread_rwlock_unlock(&observers->lock);
}

#endif
