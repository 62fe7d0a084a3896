/* SPDX-License-Identifier: GPL-2.0 */
/* Looking at a wheel and its timers. A destroyed wheel gives -ENODEV. */
#ifndef TIMEWHEEL_QUERY_H
#define TIMEWHEEL_QUERY_H

#include "queue.h"

int query_status(struct queue *queue, struct timewheel_status *status);
int query_timer(struct queue *queue, const struct opener *opener, struct timewheel_timer *out);
int query_list(struct queue *queue, const struct opener *opener, struct timewheel_list *list);

#endif
