/* SPDX-License-Identifier: GPL-2.0 */
/* User wheels: one for each host UID, there while it is open or holds timers. */
#ifndef TIMEWHEEL_USER_H
#define TIMEWHEEL_USER_H

#include "kernel_wheel.h"

struct tw_wheel *tw_user_wheel_open(bool unlimited);
void tw_user_wheel_close(struct tw_wheel *wheel);
int tw_user_wheel_destroy(u32 uid, bool force);
int tw_user_wheel_next(struct timewheel_user *user);

#endif
