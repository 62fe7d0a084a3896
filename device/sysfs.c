// SPDX-License-Identifier: GPL-2.0
#include <linux/device.h>

#include "calls.h"
#include "engine/events.h"
#include "engine/words.h"
#include "sysfs.h"

#define VALUE_SIZE	24

struct field {
	struct device_attribute attribute;
	size_t offset;	/* in struct timewheel_status */
};

static void format(const struct field *field, const struct timewheel_status *status,
		   char value[VALUE_SIZE])
{
	static const char *const kinds[] = {
		[TIMEWHEEL_KIND_PRIVATE] = "private",
		[TIMEWHEEL_KIND_USER] = "user",
		[TIMEWHEEL_KIND_NAMED] = "named",
	};

	switch (field->offset) {
	case offsetof(struct timewheel_status, instance):
		snprintf(value, VALUE_SIZE, "%016llx", status->instance);
		break;
	case offsetof(struct timewheel_status, kind):
		snprintf(value, VALUE_SIZE, "%s", kinds[status->kind]);
		break;
	case offsetof(struct timewheel_status, settings.slots):
		snprintf(value, VALUE_SIZE, "%u", status->settings.slots);
		break;
	case offsetof(struct timewheel_status, settings.attempts):
		snprintf(value, VALUE_SIZE, "%u", status->settings.attempts);
		break;
	case offsetof(struct timewheel_status, settings.clock):
		snprintf(value, VALUE_SIZE, "%s", tw_clock_name(status->settings.clock));
		break;
	case offsetof(struct timewheel_status, counters.keeper):
		snprintf(value, VALUE_SIZE, "%s", tw_keeper_name(status->counters.keeper));
		break;
	case offsetof(struct timewheel_status, counters.keeper_error):
		snprintf(value, VALUE_SIZE, "%u", status->counters.keeper_error);
		break;
	case offsetof(struct timewheel_status, counters.unsaved):
		snprintf(value, VALUE_SIZE, "%u", status->counters.unsaved);
		break;
	default:
		snprintf(value, VALUE_SIZE, "%llu",
			 *(const u64 *)((const char *)status + field->offset));
	}
}

static ssize_t field_show(struct device *device, struct device_attribute *attribute, char *buffer)
{
	struct timewheel_status status;
	char value[VALUE_SIZE];
	int err = tw_wheel_status(dev_get_drvdata(device), &status);

	if (err)
		return err;
	format(container_of(attribute, struct field, attribute), &status, value);
	return sysfs_emit(buffer, "%s\n", value);
}

#define FIELD(name, member) \
	{ __ATTR(name, 0444, field_show, NULL), offsetof(struct timewheel_status, member) }

static struct field fields[] = {
	FIELD(instance, instance),
	FIELD(kind, kind),
	FIELD(tick_ns, settings.tick_ns),
	FIELD(slots, settings.slots),
	FIELD(clock, settings.clock),
	FIELD(max, settings.max),
	FIELD(lease_ns, settings.lease_ns),
	FIELD(pending, counters.pending),
	FIELD(due, counters.due),
	FIELD(leased, counters.leased),
	FIELD(bytes, counters.bytes),
	FIELD(set, counters.set),
	FIELD(replaced, counters.replaced),
	FIELD(cancelled, counters.cancelled),
	FIELD(delivered, counters.delivered),
	FIELD(redelivered, counters.redelivered),
	FIELD(acked, counters.acked),
	FIELD(refused, counters.refused),
	FIELD(callbacks, counters.callbacks),
	FIELD(behind, counters.behind),
	FIELD(max_bytes, settings.max_bytes),
	FIELD(attempts, settings.attempts),
	FIELD(backoff_ns, settings.backoff_ns),
	FIELD(backoff_max_ns, settings.backoff_max_ns),
	FIELD(dead, counters.dead),
	FIELD(paused, counters.paused),
	FIELD(retried, counters.retried),
	FIELD(abandoned, counters.abandoned),
	FIELD(oldest_due_ns, counters.oldest_due_ns),
	FIELD(stored_bytes, counters.stored_bytes),
	FIELD(keeper, counters.keeper),
	FIELD(keeper_error, counters.keeper_error),
	FIELD(unsaved, counters.unsaved),
	FIELD(unsaved_ns, counters.unsaved_ns),
};

/* One file, so that a reader gets the histogram of one moment. */
static ssize_t lateness_show(struct device *device, struct device_attribute *attribute,
			     char *buffer)
{
	struct tw_lateness lateness;
	int length = tw_wheel_lateness(dev_get_drvdata(device), &lateness), i;

	if (length)
		return length;
	for (i = 0; i < TW_LATENESS_BUCKETS - 1; i++)
		length += sysfs_emit_at(buffer, length, "%llu %llu\n", tw_lateness_bounds_ns[i],
					lateness.events[i]);
	return length + sysfs_emit_at(buffer, length, "inf %llu\nsum_us %llu\n", lateness.events[i],
				      lateness.sum_us);
}
static DEVICE_ATTR_RO(lateness);

static struct attribute *attributes[1 + ARRAY_SIZE(fields) + 1] = { &dev_attr_lateness.attr };
static const struct attribute_group group = { .attrs = attributes };
const struct attribute_group *tw_sysfs_groups[] = { &group, NULL };

void tw_sysfs_init(void)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(fields); i++)
		attributes[1 + i] = &fields[i].attribute.attr;
}

/* A destroyed wheel shows nothing. */
void tw_show_fdinfo(struct seq_file *seq, struct tw_wheel *wheel)
{
	struct timewheel_status status;
	char value[VALUE_SIZE];
	size_t i;

	if (tw_wheel_status(wheel, &status))
		return;
	for (i = 0; i < ARRAY_SIZE(fields); i++) {
		format(&fields[i], &status, value);
		seq_printf(seq, "%s:\t%s\n", fields[i].attribute.attr.name, value);
	}
}
