// SPDX-License-Identifier: MIT
/* wheels: named ones from their figures, and user ones by ioctl. */
#include <errno.h>
#include <stdio.h>

#include "cli/access.h"
#include "cli/command.h"
#include "cli/figures.h"
#include "cli/formats/report.h"
#include "cli/formats/times.h"
#include "program/messages.h"

#define COLUMNS	"%-5s %-16s %8s %8s "

static void print_wheel(const struct invocation *call, const char *name,
			const struct timewheel_status *status, struct report_stream *stream)
{
	const struct timewheel_settings *settings = &status->settings;
	const struct timewheel_counters *counters = &status->counters;
	bool is_queue = status->flags & TIMEWHEEL_STATUS_RELAYED;
	struct json_object *report;

	if (!call->options[OPTION_JSON]) {
		printf(COLUMNS "%10llu %10llu %10llu %12s %10llu %s\n",
		       is_queue ? "queue" : kind_of(status), name,
		       format_duration(settings->tick_ns).text,
		       format_duration(settings->lease_ns).text,
		       counters->pending, counters->due, counters->leased,
		       is_queue ? "-" : format_number(counters->bytes).text,
		       counters->dead, counters->paused ? "yes" : "no");
		return;
	}
	report = report_new();
	report_text(report, "kind", kind_of(status));
	report_text(report, "name", name);
	report_number(report, "tick_ns", settings->tick_ns);
	report_number(report, "lease_ns", settings->lease_ns);
	report_number(report, "pending", counters->pending);
	report_number(report, "due", counters->due);
	report_number(report, "leased", counters->leased);
	report_number(report, "dead", counters->dead);
	report_number(report, "paused", counters->paused);
	report_number(report, "oldest_due_ns", counters->oldest_due_ns);
	if (is_queue) {
		report_number(report, "relayed", 1);
	} else {
		report_number(report, "max", settings->max);
		report_number(report, "bytes", counters->bytes);
		report_number(report, "max_bytes", settings->max_bytes);
		report_number(report, "stored_bytes", counters->stored_bytes);
	}
	report_stream_add(stream, report);
}

static void print_unreachable(const struct invocation *call, const struct figures *wheel,
			      struct report_stream *stream)
{
	const char *why = relay_trouble(wheel->relay) ?:
			  wheel->err ? explain(wheel->err) : "its relay is catching up";
	struct json_object *report;

	if (!call->options[OPTION_JSON]) {
		printf("%-5s %-16s %s\n", wheel->relay ? "queue" : "named", wheel->name, why);
		return;
	}
	report = report_new();
	report_text(report, "kind", "named");
	report_text(report, "name", wheel->name);
	if (wheel->relay)
		report_number(report, "relayed", 1);
	report_text(report, "error", why);
	report_stream_add(stream, report);
}

static void print_named_wheel(const struct invocation *call, const struct figures *wheel,
			      struct report_stream *stream)
{
	const struct timewheel_status status = {
		.kind = TIMEWHEEL_KIND_NAMED,
		.flags = wheel->relay ? TIMEWHEEL_STATUS_RELAYED : 0,
		.settings.tick_ns = figure_number(wheel, "tick_ns"),
		.settings.lease_ns = figure_number(wheel, "lease_ns"),
		.settings.max = figure_number(wheel, "max"),
		.settings.max_bytes = figure_number(wheel, "max_bytes"),
		.counters.pending = figure_number(wheel, "pending"),
		.counters.due = figure_number(wheel, "due"),
		.counters.leased = figure_number(wheel, "leased"),
		.counters.dead = figure_number(wheel, "dead"),
		.counters.bytes = figure_number(wheel, "bytes"),
		.counters.stored_bytes = figure_number(wheel, "stored_bytes"),
		.counters.paused = figure_number(wheel, "paused"),
		.counters.oldest_due_ns = figure_number(wheel, "oldest_due_ns"),
	};

	if (!has_job_figures(wheel))
		print_unreachable(call, wheel, stream);
	else
		print_wheel(call, wheel->name, &status, stream);
}

static int run_wheels(const struct invocation *call)
{
	g_autoptr(GPtrArray) named = read_all_figures();
	struct timewheel_status user;
	struct report_stream stream;
	uint32_t uid = 0;
	char name[16];
	int err = timewheel_next_user(&uid, &user);

	if (err == -ENODEV || err == -EOPNOTSUPP)
		check_admin(err, "list", "wheels");
	if (call->options[OPTION_JSON])
		report_stream_begin(&stream);
	else
		printf(COLUMNS "%10s %10s %10s %12s %10s %s\n", "KIND", "NAME", "TICK", "LEASE",
		       "PENDING", "DUE", "LEASED", "BYTES", "DEAD", "PAUSED");

	for (size_t i = 0; i < named->len; i++)
		print_named_wheel(call, named->pdata[i], &stream);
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
