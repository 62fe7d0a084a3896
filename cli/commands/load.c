// SPDX-License-Identifier: MIT
/* load: set timers from a table. */
#include <glib.h>

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/formats/printable.h"
#include "cli/formats/report.h"
#include "cli/formats/sorting.h"
#include "cli/formats/table.h"
#include "cli/formats/timer.h"
#include "cli/loading.h"
#include "program/messages.h"
#include "cli/syncing.h"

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
};

static bool exists(const struct columns *columns, unsigned int column)
{
	return column != NO_COLUMN && (*columns->names[column] || columns->filled[column]);
}

static void note_role(const struct columns *columns, enum role role)
{
	unsigned int column = columns->of[role];
	const char *name = columns->names[column];

	note("%scolumn %u%s%s%s is read%s as %s", columns->guessed[role] ? "warning: " : "",
	     column + 1, *name ? " '" : "", name, *name ? "'" : "",
	     columns->guessed[role] ? ", by its place," : "", roles[role].meaning);
}

/* Notes the roles that were guessed, or @all. Returns whether any was guessed. */
static bool note_roles(const struct columns *columns, bool all)
{
	bool any_guessed = false;

	for (enum role role = 0; role < NR_ROLES; role++) {
		if (!(all || columns->guessed[role]) || !exists(columns, columns->of[role]))
			continue;
		note_role(columns, role);
		any_guessed |= columns->guessed[role];
	}
	if (any_guessed)
		note("say what the columns mean with --id-column, --when-column, --every-column, "
		     "--data-column and --payload-column; the others are then ignored");
	return any_guessed;
}

static void note_ignored(const struct columns *columns)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (unsigned int column = 0; columns->by_name && column < columns->width; column++) {
		if (!exists(columns, column) || role_of(columns, column) != NR_ROLES)
			continue;
		g_string_append_printf(list, "%s%u", list->len ? ", " : "", column + 1);
		if (*columns->names[column])
			g_string_append_printf(list, " '%s'", columns->names[column]);
	}
	if (list->len)
		note("ignored columns: %s", list->str);
}

/* Returns whether there was any. */
static bool note_doubts(const struct table *table)
{
	bool any = false;

	for (enum doubt kind = 0; kind < NR_DOUBTS; kind++) {
		const struct fault *doubt = &table->doubts[kind];

		if (doubt->line)
			note("warning: line %u: %s", doubt->line, doubt->cause);
		any |= doubt->line != 0;
	}
	return any;
}

static void read_file(const struct invocation *call, struct table *table)
{
	struct fault fault;
	struct input input;
	bool sound, guessed;

	input_open(&input, call->operands[0]);
	sound = table_read(input.file, table, &fault);
	end_progress();

	/* A wrong guess is often the cause of a fault, so this comes first. */
	guessed = note_roles(&table->columns, call->options[OPTION_DRY_RUN] && sound);
	note_ignored(&table->columns);
	if (table->skipped_line)
		note("warning: line %u is under the header, but is skipped as part of it",
		     table->skipped_line);
	guessed |= sound && note_doubts(table);
	if (sound && call->options[OPTION_STRICT] && (guessed || table->skipped_line))
		sound = fault_at(&fault, 0, "--strict allows no guess");
	input_close(&input, sound, &fault);
}

static void print_total(const char *verb, const struct table *table)
{
	printf("%s %zu timer%s", verb, table->batch.count, plural(table->batch.count));
	if (table->heading_rows)
		printf(", skipping %u heading row%s", table->heading_rows,
		       plural(table->heading_rows));
	putchar('\n');
}

static void report_total(const struct table *table)
{
	struct json_object *report = report_new();

	report_number(report, "timers", table->batch.count);
	report_number(report, "heading_rows", table->heading_rows);
	report_print(report);
}

static size_t payload_size_of(const struct batch_timer *timer)
{
	return timer->job ? timer->job->payload_size : 0;
}

static void print_timers(const struct table *table)
{
	bool has_payloads = table->columns.of[ROLE_PAYLOAD] != NO_COLUMN;

	printf("%-12s %-24s %-10s %s%s%s\n", "ID", "WHEN", "EVERY", "DATA",
	       has_payloads ? " PAYLOAD" : "",
	       table->columns.of[ROLE_CRON] == NO_COLUMN ? "" : " ZONE CRON");
	for (size_t i = 0; i < table->batch.count; i++) {
		const struct batch_timer *timer = &table->batch.timers[i];
		struct words when = timer->flags & TIMEWHEEL_WALL_CLOCK ?
			format_time((int64_t)timer->when_ns) : format_duration(timer->when_ns);
		const struct timewheel_series *series = batch_series(timer);
		size_t size = payload_size_of(timer);
		char *key, *payload = printable(size ? timer->job->payload : "", size);
		struct id_digits digits;

		key = printable_key(batch_key(timer, &digits));
		printf("%-12s %-24s %-10s ", key, when.text,
		       timer->period_ns ? format_duration(timer->period_ns).text : "-");
		if (series)
			printf("%-4llu %s%s%s %s\n", timer->data,
			       has_payloads && !size ? "-" : payload, has_payloads ? " " : "",
			       tw_series_zone(series), tw_series_rule(series));
		else if (size)
			printf("%-4llu %s\n", timer->data, payload);
		else
			printf("%llu\n", timer->data);
		g_free(key);
		g_free(payload);
	}
	print_total("would set", table);
}

static void report_timers(const struct table *table)
{
	struct report_stream stream;

	report_stream_begin(&stream);
	for (size_t i = 0; i < table->batch.count; i++) {
		const struct batch_timer *timer = &table->batch.timers[i];
		struct json_object *report = report_new();
		struct id_digits digits;

		if (!batch_has_text_key(timer))
			report_number(report, "id", timer->id);
		report_text(report, "key", batch_key(timer, &digits));
		report_bytes(report, "payload", timer->job ? timer->job->payload : "",
			     payload_size_of(timer));
		if (timer->flags & TIMEWHEEL_WALL_CLOCK)
			report_text(report, "deadline", format_time((int64_t)timer->when_ns).text);
		else
			report_number(report, "in_ns", timer->when_ns);
		report_number(report, "period_ns", timer->period_ns);
		report_number(report, "data", timer->data);
		report_rule(report, batch_series(timer));
		report_stream_add(&stream, report);
	}
	report_stream_end(&stream);
}

static int run_load(const struct invocation *call)
{
	struct table table = {
		.times = time_rules_from(call),
		.text_keys = call->options[OPTION_TEXT_KEY],
	};
	bool json = call->options[OPTION_JSON];

	for (enum role role = 0; role < NR_ROLES; role++)
		table.choices.names[role] = call->options[roles[role].option];
	read_file(call, &table);
	check(sort_by_due_time(&table.batch), "sort the timers");

	if (call->options[OPTION_DRY_RUN]) {
		(json ? report_timers : print_timers)(&table);
	} else {
		finish_changes(call, set_all(call, &table.batch, false));
		if (json)
			report_total(&table);
		else
			print_total("set", &table);
	}
	batch_free(&table.batch);
	return 0;
}

const struct command load_command = {
	.name = "load",
	.usage = "FILE [OPTION...]",
	.purpose = "Set timers from rows of key,when and more; - is standard input.",
	.example = "load orders.csv --id-column order_no --when-column created_at --after 30m",
	.least_operands = 1,
	.most_operands = 1,
	.takes = {
		[OPTION_WHEEL] = true, [OPTION_JSON] = true, [OPTION_ZONE] = true,
		[OPTION_TIME_UNIT] = true, [OPTION_ID_COLUMN] = true, [OPTION_WHEN_COLUMN] = true,
		[OPTION_EVERY_COLUMN] = true, [OPTION_DATA_COLUMN] = true, [OPTION_AFTER] = true,
		[OPTION_STRICT] = true, [OPTION_DRY_RUN] = true, [OPTION_TEXT_KEY] = true,
		[OPTION_PAYLOAD_COLUMN] = true, [OPTION_CRON_COLUMN] = true,
		[OPTION_ZONE_COLUMN] = true, [OPTION_SYNC] = true,
	},
	.run = run_load,
};
