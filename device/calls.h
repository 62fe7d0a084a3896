/* SPDX-License-Identifier: GPL-2.0 */
/* Whole calls on a wheel, in as many holds of its lock as they take. Any may give -ENODEV. */
#ifndef TIMEWHEEL_CALLS_H
#define TIMEWHEEL_CALLS_H

#include "core.h"
#include "engine/request.h"

int tw_wheel_apply(struct tw_wheel *wheel, const struct tw_opener *opener,
		   struct tw_request *request, bool may_sleep);
void tw_wheel_count_refusal(struct tw_wheel *wheel, int err);
int tw_wheel_clear(struct tw_wheel *wheel);
int tw_wheel_set_limits(struct tw_wheel *wheel, u64 max, u64 max_bytes);
int tw_wheel_wait_for_event(struct tw_wheel *wheel);

int tw_wheel_status(struct tw_wheel *wheel, struct timewheel_status *status);
int tw_wheel_lateness(struct tw_wheel *wheel, struct tw_lateness *lateness);
int tw_wheel_get_timer(struct tw_wheel *wheel, const struct tw_opener *opener,
		       struct timewheel_timer *out);
int tw_wheel_list(struct tw_wheel *wheel, const struct tw_opener *opener,
		  struct timewheel_list *list);

#endif
