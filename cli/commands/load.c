// SPDX-License-Identifier: MIT
/* load: set timers from a table. cli/load/ reads it; this says what was found. */
#include <errno.h>

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/formats/printable.h"
#include "cli/formats/report.h"
#include "cli/load/reading.h"
#include "cli/load/submit.h"
#include "cli/load/text.h"
#include "cli/sending.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

static const struct {
	enum option_name option;
	const char *meaning;
} roles[NR_ROLES] = {
	[ROLE_ID] = { OPTION_ID_COLUMN, "the timer's id" },
	[ROLE_WHEN] = { OPTION_WHEN_COLUMN, "when the timer is due" },
	[ROLE_EVERY] = { OPTION_EVERY_COLUMN, "every, so the timer repeats with that period" },
	[ROLE_DATA] = { OPTION_DATA_COLUMN, "the timer's data" },
	[ROLE_PAYLOAD] = { OPTION_PAYLOAD_COLUMN, "the timer's payload" },
	[ROLE_CRON] = { OPTION_CRON_COLUMN, "the rule by which the timer repeats" },
	[ROLE_ZONE] = { OPTION_ZONE_COLUMN, "the time zone" },
	[ROLE_TIME] = { OPTION_TIME_COLUMN, "the time of day" },
};

static bool exists(const struct columns *columns, unsigned int column)
{
	return column != NO_COLUMN && (*columns->names[column] || columns->filled[column]);
}

static void note_roles(const struct columns *columns)
{
	for (enum role role = 0; role < NR_ROLES; role++) {
		unsigned int column = columns->of[role];
		const char *name = exists(columns, column) ? columns->names[column] : NULL;

		if (name)
			note("column %u%s%s%s is read as %s", column + 1, *name ? " '" : "", name,
			     *name ? "'" : "", roles[role].meaning);
	}
}

static void read_file(const struct invocation *call, struct sheet *sheet)
{
	const char *path = call->operands[0];
	FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
	const char *ignored = sheet->found.ignored;
	struct fault fault;
	bool sound;

	if (!file)
		fail(EXIT_BAD_INPUT, "cannot open '%s': %s", path, strerror(errno));
	sound = read_sheet(file, sheet, &fault);
	if (file != stdin)
		fclose(file);

	if (sound && *ignored && call->options[OPTION_STRICT])
		sound = fault_at(&fault, 0, "--strict allows no column to be ignored, and these "
				 "would be: %.200s; name each with an option such as "
				 "--payload-column, or leave out --strict", ignored);
	if (!sound && fault.line)
		fail(EXIT_BAD_INPUT, "%s: line %u: %s. Nothing was set.", path, fault.line,
		     fault.cause);
	if (!sound)
		fail(EXIT_BAD_INPUT, "%s: %s. Nothing was set.", path, fault.cause);
	if (call->options[OPTION_DRY_RUN] && timers_in(sheet) && !sheet->found.is_json)
		note_roles(&sheet->found.columns);
	if (*ignored)
		note("ignored columns: %s", ignored);
}

static void print_total(const char *verb, const struct sheet *sheet)
{
	size_t count = timers_in(sheet);

	printf("%s %zu timer%s", verb, count, plural(count));
	if (sheet->found.heading_rows)
		printf(", skipping %u heading row%s", sheet->found.heading_rows,
		       plural(sheet->found.heading_rows));
	putchar('\n');
}

static void report_total(const struct sheet *sheet)
{
	struct json_object *report = report_new();

	report_number(report, "timers", timers_in(sheet));
	report_number(report, "heading_rows", sheet->found.heading_rows);
	report_print(report);
}

static void print_request(const struct timewheel_job_request *request, bool has_payloads)
{
	g_autofree char *key = printable_key(request->key);
	g_autofree char *payload = printable(request->payload ?: "-", request->payload_size ?: 1);
	struct words when = request->flags & TIMEWHEEL_WALL_CLOCK ?
		format_time((int64_t)request->when_ns) : format_duration(request->when_ns);

	printf("%-12s %-24s %-10s %-*s", key, when.text,
	       request->period_ns ? format_duration(request->period_ns).text : "-",
	       request->payload || request->cron ? 4 : 0, format_number(request->data).text);
	if (request->payload || (request->cron && has_payloads))
		printf(" %s", payload);
	if (request->cron)
		printf(" %s %s", request->zone, request->cron);
	putchar('\n');
}

static void print_timers(const struct sheet *sheet)
{
	bool has_payloads = sheet->found.has_role[ROLE_PAYLOAD];

	printf("%-12s %-24s %-10s %s%s%s\n", "ID", "WHEN", "EVERY", "DATA",
	       has_payloads ? " PAYLOAD" : "",
	       sheet->found.has_role[ROLE_CRON] ? " ZONE CRON" : "");
	for (size_t i = 0; i < timers_in(sheet); i++)
		print_request(schedule_at(&sheet->found.schedule, i), has_payloads);
	print_total("would set", sheet);
}

static struct json_object *request_report(const struct timewheel_job_request *request)
{
	struct json_object *report = report_new();
	uint64_t id;

	if (tw_key_is_id(request->key, &id))
		report_number(report, "id", id);
	report_text(report, "key", request->key);
	report_bytes(report, "payload", request->payload ?: "", request->payload_size);
	if (request->flags & TIMEWHEEL_WALL_CLOCK)
		report_text(report, "deadline", format_time((int64_t)request->when_ns).text);
	else
		report_number(report, "in_ns", request->when_ns);
	report_number(report, "period_ns", request->period_ns);
	report_number(report, "data", request->data);
	if (request->cron) {
		report_text(report, "cron", request->cron);
		report_text(report, "zone", request->zone);
	}
	return report;
}

static void report_timers(const struct sheet *sheet)
{
	struct report_stream stream;

	report_stream_begin(&stream);
	for (size_t i = 0; i < timers_in(sheet); i++)
		report_stream_add(&stream, request_report(schedule_at(&sheet->found.schedule, i)));
	report_stream_end(&stream);
}

/* Of an option that is "keep" or @conversion. */
static enum treatment treatment_from(const struct invocation *call, enum option_name option,
				     const char *conversion)
{
	const char *word = call->options[option];

	if (!word)
		return UNSETTLED;
	if (strcmp(word, "keep") != 0 && strcmp(word, conversion) != 0)
		fail(EXIT_BAD_INPUT, "--%s '%s' is not keep or %s", option_specs[option].name, word,
		     conversion);
	return strcmp(word, "keep") == 0 ? KEEP : CONVERT;
}

static enum payload_format payload_format_from(const struct invocation *call)
{
	static const char *const names[] = {
		[PAYLOAD_TEXT] = "text", [PAYLOAD_HEX] = "hex", [PAYLOAD_BASE64] = "base64",
	};
	const char *name = call->options[OPTION_PAYLOAD_FORMAT];

	for (enum payload_format format = 0; format < G_N_ELEMENTS(names); format++)
		if (g_strcmp0(name, names[format]) == 0)
			return format;
	fail(EXIT_BAD_INPUT, "--payload-format '%s' is not text, hex or base64", name);
}

static int run_load(const struct invocation *call)
{
	struct sheet sheet = {
		.times = time_rules_from(call),
		.zone_name = zone_name_from(call),
		.text_keys = call->options[OPTION_TEXT_KEY],
		.skipped_lines = call->options[OPTION_SKIP_LINES],
		.backslashes = treatment_from(call, OPTION_BACKSLASH, "escape"),
		.spaces = treatment_from(call, OPTION_SPACES, "drop"),
		.null_word = call->options[OPTION_NULL],
		.payload_format = payload_format_from(call),
		.may_be_empty = call->options[OPTION_ALLOW_EMPTY],
	};
	bool json = call->options[OPTION_JSON];

	if (sheet.skipped_lines && !is_list_of_lines(sheet.skipped_lines))
		fail(EXIT_BAD_INPUT, "--skip-lines '%s' is not a rising list of lines, as 1-3,5 is",
		     sheet.skipped_lines);
	for (enum role role = 0; role < NR_ROLES; role++)
		sheet.choices.names[role] = call->options[roles[role].option];
	read_file(call, &sheet);
	schedule_sort(&sheet.found.schedule);

	if (call->options[OPTION_DRY_RUN]) {
		(json ? report_timers : print_timers)(&sheet);
	} else {
		submit_schedule(call, &sheet.found.schedule);
		if (json)
			report_total(&sheet);
		else
			print_total("set", &sheet);
	}
	schedule_free(&sheet.found.schedule);
	tw_zone_put(sheet.times.zone);
	return 0;
}

const struct command load_command = {
	.name = "load",
	.usage = "FILE [OPTION...]",
	.purpose = "Set timers from CSV or JSON with key, when and more; - is standard input.",
	.example = "load orders.csv --id-column order_no --when-column created_at --after 30m",
	.least_operands = 1,
	.most_operands = 1,
	.takes = {
		[OPTION_WHEEL] = true, [OPTION_JSON] = true, [OPTION_ZONE] = true,
		[OPTION_TIME_UNIT] = true, [OPTION_ID_COLUMN] = true, [OPTION_WHEN_COLUMN] = true,
		[OPTION_EVERY_COLUMN] = true, [OPTION_DATA_COLUMN] = true, [OPTION_AFTER] = true,
		[OPTION_STRICT] = true, [OPTION_DRY_RUN] = true, [OPTION_TEXT_KEY] = true,
		[OPTION_PAYLOAD_COLUMN] = true, [OPTION_CRON_COLUMN] = true,
		[OPTION_ZONE_COLUMN] = true, TAKES_SYNC,
		[OPTION_SKIP_LINES] = true, [OPTION_BACKSLASH] = true, [OPTION_SPACES] = true,
		[OPTION_NULL] = true, [OPTION_PAYLOAD_FORMAT] = true, [OPTION_TIME_COLUMN] = true,
		[OPTION_DATE_ORDER] = true, [OPTION_ALLOW_EMPTY] = true,
	},
	.run = run_load,
};
