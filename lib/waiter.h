/* SPDX-License-Identifier: MIT */
/* Inside the library: a waiter whose descriptor also tells of other things than events. */
#ifndef TIMEWHEEL_WAITER_H
#define TIMEWHEEL_WAITER_H

#include <stdbool.h>

#include "timewheel.h"

/* Unlike timewheel_waiter_new(), it gives one that can be rung on any kind of wheel. */
int tw_waiter_with_bell(struct timewheel_waiter **waiter, struct timewheel *wheel);
void tw_waiter_ring(struct timewheel_waiter *waiter);
void tw_waiter_ring_unless_armed(struct timewheel_waiter *waiter);
void tw_waiter_silence(struct timewheel_waiter *waiter);
/* Arms or disarms it, and leaves the descriptor as it is. */
void tw_waiter_want_event(struct timewheel_waiter *waiter, bool wanted);

#endif
