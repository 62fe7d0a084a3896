/* SPDX-License-Identifier: GPL-2.0 */
/* Settings and counters as text, under the same names in sysfs and fdinfo. */
#ifndef TIMEWHEEL_REPORT_H
#define TIMEWHEEL_REPORT_H

#include <linux/seq_file.h>
#include <linux/sysfs.h>

#include "queue.h"

/* For a device whose driver data is its queue. */
extern const struct attribute_group *report_groups[];

void report_init(void);
void report_fdinfo(struct seq_file *seq, struct queue *queue);

#endif
