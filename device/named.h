/* SPDX-License-Identifier: GPL-2.0 */
/* Named wheels: each a device of its own, at /dev/timewheels/NAME. */
#ifndef TIMEWHEEL_NAMED_H
#define TIMEWHEEL_NAMED_H

#include <linux/device.h>

#include "kernel_wheel.h"

/* Minor 0 is /dev/timewheel. */
#define TW_NAMED_FIRST_MINOR	1

void tw_named_init(struct class *class, unsigned int major);
void tw_named_exit(void);
struct tw_wheel *tw_named_open(unsigned int minor);

/* Names are whole fields of TIMEWHEEL_NAME_SIZE bytes, as the user sent them. */
int tw_named_create(const struct timewheel_create *create);
int tw_named_destroy(const char *name, u32 flags);
int tw_named_set_limits(const char *name, u64 max, u64 max_bytes);

#endif
