// SPDX-License-Identifier: GPL-2.0
#include <linux/device.h>

#include "calls.h"
#include "engine/figures.h"
#include "sysfs.h"

/* In the order of tw_figures. */
static struct device_attribute figure_attributes[TW_NR_FIGURES];

static ssize_t figure_show(struct device *device, struct device_attribute *attribute, char *buffer)
{
	struct timewheel_status status;
	char value[TW_FIGURE_SIZE];
	int err = tw_wheel_status(dev_get_drvdata(device), &status);

	if (err)
		return err;
	tw_figure_format(&tw_figures[attribute - figure_attributes], &status, value);
	return sysfs_emit(buffer, "%s\n", value);
}

/* One file, so that a reader gets the histogram of one moment. */
static ssize_t lateness_show(struct device *device, struct device_attribute *attribute,
			     char *buffer)
{
	char text[TW_LATENESS_TEXT_SIZE];
	struct tw_lateness lateness;
	int err = tw_wheel_lateness(dev_get_drvdata(device), &lateness);

	if (err)
		return err;
	tw_lateness_format(&lateness, text);
	return sysfs_emit(buffer, "%s\n", text);
}
static DEVICE_ATTR_RO(lateness);

static struct attribute *attributes[1 + TW_NR_FIGURES + 1] = { &dev_attr_lateness.attr };
static const struct attribute_group group = { .attrs = attributes };
const struct attribute_group *tw_sysfs_groups[] = { &group, NULL };

void tw_sysfs_init(void)
{
	size_t i;

	for (i = 0; i < TW_NR_FIGURES; i++) {
		figure_attributes[i] = (struct device_attribute){
			.attr = { .name = tw_figures[i].name, .mode = 0444 },
			.show = figure_show,
		};
		attributes[1 + i] = &figure_attributes[i].attr;
	}
}

/* A destroyed wheel shows nothing. */
void tw_show_fdinfo(struct seq_file *seq, struct tw_wheel *wheel)
{
	struct timewheel_status status;
	char value[TW_FIGURE_SIZE];
	size_t i;

	if (tw_wheel_status(wheel, &status))
		return;
	for (i = 0; i < TW_NR_FIGURES; i++) {
		tw_figure_format(&tw_figures[i], &status, value);
		seq_printf(seq, "%s:\t%s\n", tw_figures[i].name, value);
	}
}
