/* SPDX-License-Identifier: GPL-2.0 */
/* Calls on a wheel as a whole, each with its own holds of the lock. Any may give -ENODEV. */
#ifndef TIMEWHEEL_CALLS_H
#define TIMEWHEEL_CALLS_H

#include "kernel_wheel.h"

int tw_wheel_clear(struct tw_wheel *wheel);
int tw_wheel_sweep(struct tw_wheel *wheel, struct timewheel_sweep *sweep);
int tw_wheel_tune(struct tw_wheel *wheel, const struct tw_opener *opener,
		  struct timewheel_tuning *tuning);
int tw_wheel_wait_for_event(struct tw_wheel *wheel);

int tw_wheel_status(struct tw_wheel *wheel, struct timewheel_status *status);
int tw_wheel_lateness(struct tw_wheel *wheel, struct tw_lateness *lateness);

#endif
