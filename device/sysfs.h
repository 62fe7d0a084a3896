/* SPDX-License-Identifier: GPL-2.0 */
/* Settings and counters as text, under the same names in sysfs and fdinfo. */
#ifndef TIMEWHEEL_SYSFS_H
#define TIMEWHEEL_SYSFS_H

#include <linux/seq_file.h>
#include <linux/sysfs.h>

#include "kernel_wheel.h"

/* For a device whose driver data is its wheel. */
extern const struct attribute_group *tw_sysfs_groups[];

void tw_sysfs_init(void);
void tw_show_fdinfo(struct seq_file *seq, struct tw_wheel *wheel);

#endif
