// SPDX-License-Identifier: MIT
/* wheels: named ones from sysfs, which anyone may read, and user ones by ioctl. */
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/formats/numbers.h"
#include "cli/formats/report.h"
#include "cli/formats/times.h"
#include "program/messages.h"
#include "cli/wheel.h"

#define COLUMNS	"%-5s %-16s %8s %8s "

static void print_wheel(const struct invocation *call, const char *name,
			const struct timewheel_status *status, struct report_stream *stream)
{
	const struct timewheel_settings *settings = &status->settings;
	const struct timewheel_counters *counters = &status->counters;
	struct json_object *report;

	if (!call->options[OPTION_JSON]) {
		printf(COLUMNS "%10llu %10llu %10llu %12llu %10llu %s\n", kind_of(status),
		       name, format_duration(settings->tick_ns).text,
		       format_duration(settings->lease_ns).text,
		       counters->pending, counters->due, counters->leased, counters->bytes,
		       counters->dead, counters->paused ? "yes" : "no");
		return;
	}
	report = report_new();
	report_text(report, "kind", kind_of(status));
	report_text(report, "name", name);
	report_number(report, "tick_ns", settings->tick_ns);
	report_number(report, "lease_ns", settings->lease_ns);
	report_number(report, "max", settings->max);
	report_number(report, "pending", counters->pending);
	report_number(report, "due", counters->due);
	report_number(report, "leased", counters->leased);
	report_number(report, "bytes", counters->bytes);
	report_number(report, "dead", counters->dead);
	report_number(report, "paused", counters->paused);
	report_number(report, "oldest_due_ns", counters->oldest_due_ns);
	report_number(report, "max_bytes", settings->max_bytes);
	report_number(report, "stored_bytes", counters->stored_bytes);
	report_stream_add(stream, report);
}

static bool read_attribute(const char *folder, const char *name, __u64 *value)
{
	char path[PATH_MAX], text[32] = "";
	uint64_t number = 0;
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	file = fopen(path, "re");
	if (!file)
		return false;
	if (fgets(text, sizeof(text), file))
		text[strcspn(text, "\n")] = '\0';
	fclose(file);
	if (parse_number(text, &number))
		return false;
	*value = number;
	return true;
}

/* False if the wheel went meanwhile. */
static bool read_status(const char *folder, struct timewheel_status *status)
{
	/* A module of interface version 1 lacks these, and they stay 0. */
	read_attribute(folder, "dead", &status->counters.dead);
	read_attribute(folder, "paused", &status->counters.paused);
	read_attribute(folder, "oldest_due_ns", &status->counters.oldest_due_ns);
	read_attribute(folder, "max_bytes", &status->settings.max_bytes);
	read_attribute(folder, "stored_bytes", &status->counters.stored_bytes);
	return read_attribute(folder, "tick_ns", &status->settings.tick_ns) &&
	       read_attribute(folder, "lease_ns", &status->settings.lease_ns) &&
	       read_attribute(folder, "max", &status->settings.max) &&
	       read_attribute(folder, "pending", &status->counters.pending) &&
	       read_attribute(folder, "due", &status->counters.due) &&
	       read_attribute(folder, "leased", &status->counters.leased) &&
	       read_attribute(folder, "bytes", &status->counters.bytes);
}

static int run_wheels(const struct invocation *call)
{
	struct timewheel_status named = { .kind = TIMEWHEEL_KIND_NAMED }, user;
	struct report_stream stream;
	glob_t folders = {};
	uint32_t uid = 0;
	char name[16];
	int err = timewheel_next_user(&uid, &user);

	if (err == -ENODEV)
		check_admin(err, "list", "wheels");
	if (call->options[OPTION_JSON])
		report_stream_begin(&stream);
	else
		printf(COLUMNS "%10s %10s %10s %12s %10s %s\n", "KIND", "NAME", "TICK", "LEASE",
		       "PENDING", "DUE", "LEASED", "BYTES", "DEAD", "PAUSED");

	glob(SYSFS_PREFIX "*", 0, NULL, &folders);
	for (size_t i = 0; i < folders.gl_pathc; i++)
		if (read_status(folders.gl_pathv[i], &named))
			print_wheel(call, folders.gl_pathv[i] + strlen(SYSFS_PREFIX), &named,
				    &stream);
	globfree(&folders);

	for (; !err; uid++, err = timewheel_next_user(&uid, &user)) {
		snprintf(name, sizeof(name), "%u", uid);
		print_wheel(call, name, &user, &stream);
	}
	if (call->options[OPTION_JSON])
		report_stream_end(&stream);
	if (err != -ENOENT && err != -EPERM && err != -EACCES)
		check(err, "list the user wheels");
	return 0;
}

const struct command wheels_command = {
	.name = "wheels",
	.purpose = "Show the named wheels, and to root the user wheels.",
	.example = "wheels",
	.takes = { [OPTION_JSON] = true },
	.run = run_wheels,
};
