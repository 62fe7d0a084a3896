/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the draining of all wheels together to about half of each CPU. A budget
 * for each callback is not enough, as one user can open many wheels.
 */
#ifndef TIMEWHEEL_PACE_H
#define TIMEWHEEL_PACE_H

#include <linux/types.h>

bool tw_pace_is_crowded(s64 now);
void tw_pace_charge(s64 start, bool will_pause);
s64 tw_pace_pause(void);

#endif
