/* SPDX-License-Identifier: GPL-2.0 */
/* Making a wheel, giving it new settings, and ending it. */
#ifndef TIMEWHEEL_LIFETIME_H
#define TIMEWHEEL_LIFETIME_H

#include "kernel_wheel.h"

struct tw_wheel *tw_wheel_create(u32 kind, const struct timewheel_settings *settings,
				 bool unlimited);
void tw_wheel_put(struct tw_wheel *wheel);
int tw_wheel_configure(struct tw_wheel *wheel, const struct timewheel_settings *settings,
		       bool unlimited);
bool tw_wheel_in_use(struct tw_wheel *wheel);
bool tw_wheel_in_use_but_for_keeper(struct tw_wheel *wheel);
void tw_wheel_shut_down(struct tw_wheel *wheel);

#endif
