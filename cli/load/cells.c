// SPDX-License-Identifier: MIT
#include <errno.h>

#include "cli/clock.h"
#include "cli/load/cells.h"
#include "lib/vocabulary.h"

/* The request that a row is becoming, and what that points to. */
struct draft {
	struct timewheel_job_request request;
	struct words id;
	struct timewheel_calendar *calendar;
	struct time_rules times_in_zone;	/* if the row has a zone for its time */
};

/*
 * A column that passed through floating point or DECIMAL ends in ".0" or ".00";
 * under 10^15 nothing was lost. But 1.000 is a thousand in much of the world.
 */
static const char *parse_cell_number(const char *text, uint64_t *value)
{
	size_t digits = strspn(text, DIGITS);
	size_t zeros = text[digits] == '.' ? strspn(text + digits + 1, "0") : 0;
	char whole[16];

	if (!digits || digits >= sizeof(whole) || !zeros || text[digits + 1 + zeros])
		return parse_number(text, value);
	if (zeros == 3 && digits <= 3 && *text != '0')
		return "is ambiguous, as the point may group thousands; write plain digits";
	g_strlcpy(whole, text, digits + 1);
	return parse_number(whole, value);
}

/* 1.2E+17, 1001.50, 1,001, 1 001 or -5; or what is left where a spreadsheet had no number. */
static bool looks_mangled(const char *text)
{
	static const char pattern[] =
		"^(?:[-+]?[0-9]+(?:(?:[.,' ]|\xc2\xa0|\xe2\x80[\xaf\x99])[0-9]{3})*+"
		"(?:[0-9]*[.,]?[0-9]+)?(?:[eE][-+][0-9]+)?|[0-9][.,][0-9]+[eE][0-9]+|"
		"##+|#N/A|#[A-Z/0]+[!?]|NaN|nan)$";
	static GRegex *regex;

	regex = regex ?: g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	return text[strspn(text, DIGITS)] && g_regex_match(regex, text, 0, NULL);
}

static const char *parse_key(const char *text, bool as_text, struct draft *draft)
{
	static char advice[160];
	const char *fault;
	uint64_t id;

	draft->request.key = as_text ? text : without_leading_zeros(text);
	fault = tw_fault_of_key(draft->request.key);
	if (fault || as_text || !looks_mangled(text))
		return fault;
	fault = parse_cell_number(text, &id);
	if (fault) {
		g_snprintf(advice, sizeof(advice), "%s; or if it is a key, use --text-key", fault);
		return advice;
	}
	draft->id = format_number(id);
	draft->request.key = draft->id.text;
	return NULL;
}

/* Returns NULL, or what is wrong, in words that follow the value. */
static const char *parse_cell(struct sheet *sheet, enum role role, const char *text,
			      struct draft *draft)
{
	struct time_rules *times = draft->times_in_zone.zone ? &draft->times_in_zone :
							       &sheet->times;
	struct timewheel_job_request *request = &draft->request;

	if (!*text)
		return "is missing";
	switch (role) {
	case ROLE_ID:
		return parse_key(text, sheet->text_keys, draft);
	case ROLE_WHEN:
		return parse_when(text, times, &request->when_ns, &request->flags);
	case ROLE_EVERY:
		return parse_duration(text, &request->period_ns);
	case ROLE_DATA:
		return parse_cell_number(text, &request->data);
	default:
		request->payload = text;
		request->payload_size = strlen(text);
		return request->payload_size > TIMEWHEEL_PAYLOAD_MAX ?
		       "is longer than 65536 bytes" : NULL;
	}
}

/* For the @err and @reason of a call that reads a zone. */
static const char *why_not(int err, char *reason)
{
	if (err && err != -EINVAL)
		g_snprintf(reason, TIMEWHEEL_REASON_SIZE, "zone: cannot read it: %s",
			   strerror(-err));
	return err ? reason : NULL;
}

static const char *parse_rule(const char *cron, const char *zone, struct draft *draft, char *reason)
{
	int err = timewheel_calendar_new(&draft->calendar, cron, zone, reason);
	int64_t first;

	if (err)
		return why_not(err, reason);
	first = timewheel_calendar_next(draft->calendar, wall_clock_now());
	draft->request.cron = timewheel_calendar_rule(draft->calendar);
	draft->request.zone = timewheel_calendar_zone(draft->calendar);
	draft->request.when_ns = first;
	draft->request.flags = TIMEWHEEL_WALL_CLOCK;
	return first < 0 ? "rule: it does not occur again" : NULL;
}

/* Reads the row's rule, or else the zone for its time. */
static bool parse_calendar(struct sheet *sheet, const struct row *row, struct draft *draft,
			   struct fault *fault)
{
	const unsigned int *of = sheet->columns.of;
	const char *cron = row_value(row, of[ROLE_CRON]), *zone = row_value(row, of[ROLE_ZONE]);
	bool has_time = *row_value(row, of[ROLE_WHEN]);
	char reason[TIMEWHEEL_REASON_SIZE];
	const char *cause = NULL;

	if (*cron && has_time && !sheet->choices.names[ROLE_CRON]) {
		doubt(sheet, DOUBT_TIME_AND_RULE, row->line, "a row that has a time is set for "
		      "that, and its rule is ignored; --when-column '' takes the rules instead");
		if (!sheet->choices.names[ROLE_ZONE])
			return true;
		cron = "";
	}
	draft->times_in_zone.unit_ns = sheet->times.unit_ns;
	draft->times_in_zone.after_ns = sheet->times.after_ns;
	if (*cron && (has_time || *row_value(row, of[ROLE_EVERY]) || sheet->times.after_ns))
		cause = "a row with a rule takes no time, no period and no --after";
	else if (*cron)
		cause = parse_rule(cron, *zone ? zone : sheet->zone_name, draft, reason);
	else if (!has_time && of[ROLE_CRON] != NO_COLUMN)
		cause = "the row has neither a time nor a rule";
	else if (*zone)
		cause = why_not(tw_zone_get(&draft->times_in_zone.zone, zone, reason), reason);
	return !cause || fault_at(fault, row->line, "%s", cause);
}

/* Any text passes for a key or a payload, so nothing else would catch a misreading. */
static const char *check_free_text(struct sheet *sheet, const struct row *row,
				   const struct cell *cell)
{
	if (row->separator == '\t' && !cell->quoted && strchr(cell->text, '\\'))
		doubt(sheet, DOUBT_BACKSLASH, row->line, "a backslash is read as it stands; if "
		      "the database escaped it, export CSV instead");
	return cell->overruns ? "goes on after its closing quote; quote all of it, and double "
				"the quotes inside" : NULL;
}

static bool parse_cells(struct sheet *sheet, const struct row *row, struct draft *draft,
			struct fault *fault)
{
	enum role last_needed = draft->request.cron ? ROLE_ID : ROLE_WHEN;

	for (enum role role = 0; role <= ROLE_PAYLOAD; role++) {
		unsigned int column = sheet->columns.of[role];
		const struct cell *cell = &row->cells[column];
		bool is_exact = role == ROLE_PAYLOAD && cell->quoted;
		const char *text = is_exact ? cell->quoted : row_value(row, column), *cause;

		if (!*text && role > last_needed)
			continue;
		cause = parse_cell(sheet, role, text, draft);
		if (!cause && (role == ROLE_PAYLOAD || role == ROLE_ID))
			cause = check_free_text(sheet, row, cell);
		if (cause)
			return fault_at(fault, row->line, "%s '%.60s' %s", role_name(role), text,
					cause);
	}
	return true;
}

/* In "1,2027-01-31,09:00:00", only a header can say that the third is a period. */
static bool splits_date_and_time(const struct columns *columns, const struct row *row)
{
	const char *when = row_value(row, columns->of[ROLE_WHEN]);

	return (!columns->width || columns->guessed[ROLE_EVERY]) &&
	       strchr(row_value(row, columns->of[ROLE_EVERY]), ':') &&
	       !strchr(when, ':') && strpbrk(when, "-/ ");
}

static bool check_columns(struct columns *columns, const struct row *row, bool has_date,
			  struct fault *fault)
{
	if (has_date && splits_date_and_time(columns, row))
		return fault_at(fault, row->line, "a date and its time of day seem to be in two "
				"columns; join them, or name the second 'every'");
	for (unsigned int column = 0; column < row->count; column++) {
		if (!*row_value(row, column))
			continue;
		columns->filled[column] = true;
		/* Past the header's end, a stray separator may have shifted the row. */
		if (role_of(columns, column) == NR_ROLES &&
		    !(columns->by_name && column < columns->width))
			return fault_at(fault, row->line, "'%.60s' in column %u is not id, when, "
					"every or data, and %s", row->cells[column].text,
					column + 1, columns->by_name ? "the header ends before it" :
					"no header names id and when");
	}
	return true;
}

static void count_key(struct sheet *sheet, const struct row *row, const char *key)
{
	const char *text = row_value(row, sheet->columns.of[ROLE_ID]);

	if (!tw_key_is_id(key, NULL)) {
		sheet->keys++;
		sheet->first_key_line = sheet->first_key_line ?: row->line;
	} else if (*text == '0' && g_ascii_isdigit(text[1])) {
		doubt(sheet, DOUBT_ZEROS, row->line, "the id is read as a number, without the "
		      "zeros in front; --text-key keeps them");
	}
}

bool add_row(struct sheet *sheet, const struct row *row, struct fault *fault)
{
	struct draft draft = { .request.op = TIMEWHEEL_OP_SET };
	bool sound = parse_calendar(sheet, row, &draft, fault) &&
		     parse_cells(sheet, row, &draft, fault) &&
		     check_columns(&sheet->columns, row, draft.request.flags, fault) &&
		     schedule_add(&sheet->schedule, draft.request, row->line, fault);

	if (sound)
		count_key(sheet, row, draft.request.key);
	timewheel_calendar_free(draft.calendar);
	tw_zone_put(draft.times_in_zone.zone);
	return sound;
}
