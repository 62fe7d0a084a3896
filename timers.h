/* SPDX-License-Identifier: GPL-2.0 */
/* The rules for timers: set, cancel, ack, delivery, periods and leases. */
#ifndef TIMEWHEEL_TIMERS_H
#define TIMEWHEEL_TIMERS_H

#include "queue.h"

int timers_submit(struct queue *queue, const struct opener *opener,
		  const struct timewheel_request *requests, unsigned int count,
		  unsigned int *applied);
int timers_clear(struct queue *queue);

/* Both within one queue_enter(), so that nothing can come between them. */
unsigned int timers_peek(struct queue *queue, const struct opener *opener,
			 struct timewheel_event *events, unsigned int most);
void timers_deliver(struct queue *queue, unsigned int count);

#endif
