// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "query.h"

/* Descriptions are larger than requests, and share the stack's limit. */
#define LIST_CHUNK	(QUEUE_CHUNK / 2)

int query_status(struct queue *queue, struct timewheel_status *status)
{
	struct timewheel_counters *counters = &status->counters;
	int err = queue_enter(queue);

	if (!err) {
		*status = (struct timewheel_status){
			.instance = queue->instance,
			.kind = queue->kind,
			.settings = queue->settings,
			.counters = queue->counters,
		};
		counters->due = wheel_due_count(queue->wheel);
		counters->leased = queue->unacked - queue->wheel->due_tally.by_mark[true];
		counters->pending = queue->index.count - counters->due - counters->leased;
	}
	queue_leave(queue);
	return err;
}

static void describe(const struct queue *queue, const struct opener *opener,
		     const struct timer *timer, struct timewheel_timer *out)
{
	*out = (struct timewheel_timer){
		.id = timer->node.id,
		.data = timer->data,
		.deadline_ns = timer->deadline + queue_clock_offset(queue, opener),
		.period_ns = timer->period,
		.state = timer->entry.marked ? TIMEWHEEL_STATE_LEASED : TIMEWHEEL_STATE_PENDING,
		.attempt = timer->entry.marked ? timer->lease->attempt : 0,
	};
	if (wheel_is_due(queue->wheel, &timer->entry))
		out->state = TIMEWHEEL_STATE_DUE;
	wheel_locate(queue->wheel, &timer->entry, &out->slot, &out->rounds);
}

/* Fills in @out for the id that it holds. */
int query_timer(struct queue *queue, const struct opener *opener, struct timewheel_timer *out)
{
	int err = queue_enter(queue);

	if (!err) {
		struct index_node *node = *index_find(index_bucket(&queue->index, out->id),
						      out->id);

		if (node)
			describe(queue, opener, container_of(node, struct timer, node), out);
		else
			err = -ENOENT;
	}
	queue_leave(queue);
	return err;
}

/*
 * Goes by the pool, not the index. Ids in hash order would give away which of
 * them collide, and would all land in a few chains if set again in that order.
 */
int query_list(struct queue *queue, const struct opener *opener, struct timewheel_list *list)
{
	struct timewheel_timer __user *to = u64_to_user_ptr(list->timers);
	struct timewheel_timer described[LIST_CHUNK];
	void *timers[LIST_CHUNK];
	unsigned int found, i;
	int err;

	list->count = 0;
	do {
		unsigned int most = min_t(u32, list->capacity - list->count, LIST_CHUNK);

		if (fatal_signal_pending(current))
			return -EINTR;
		err = queue_enter(queue);
		found = err ? 0 : pool_walk(&queue->pool, &list->cursor, timers, most);
		for (i = 0; i < found; i++)
			describe(queue, opener, timers[i], &described[i]);
		queue_leave(queue);

		if (copy_to_user(to + list->count, described, found * sizeof(*to)))
			return -EFAULT;
		list->count += found;
		cond_resched();
	} while (found == LIST_CHUNK);
	return err;
}
