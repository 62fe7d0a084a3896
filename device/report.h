/* SPDX-License-Identifier: GPL-2.0 */
/* Settings and counters as text, under the same names in sysfs and fdinfo. */
#ifndef TIMEWHEEL_REPORT_H
#define TIMEWHEEL_REPORT_H

#include <linux/seq_file.h>
#include <linux/sysfs.h>

#include "core.h"

/* For a device whose driver data is its wheel. */
extern const struct attribute_group *tw_report_groups[];

void tw_report_init(void);
void tw_report_fdinfo(struct seq_file *seq, struct tw_wheel *wheel);

#endif
