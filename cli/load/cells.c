// SPDX-License-Identifier: MIT
#include <errno.h>

#include "cli/clock.h"
#include "cli/load/cells.h"
#include "cli/load/free_text.h"
#include "lib/vocabulary.h"

/* The request that a row is becoming, and what that points to. */
struct draft {
	struct timewheel_job_request request;
	struct words id;
	char *key, *payload;			/* for g_free() */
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

	draft->request.key = text;
	fault = tw_fault_of_key(text);
	if (fault || as_text || !looks_mangled(text))
		return fault;
	fault = *text == '0' && g_ascii_isdigit(text[1]) ? "is not a number in plain digits" :
							   parse_cell_number(text, &id);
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
	if (first < 0)
		return "year: the rule does not occur again";
	return first > wall_clock_now() + TIMEWHEEL_HORIZON_NS ? "the rule " TOO_FAR : NULL;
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

	draft->times_in_zone.unit_ns = sheet->times.unit_ns;
	draft->times_in_zone.after_ns = sheet->times.after_ns;
	if (*cron && has_time)
		cause = "a row with a rule takes no time; --when-column '' takes the rules, and "
			"--cron-column '' the times";
	else if (*cron && (*row_value(row, of[ROLE_EVERY]) || sheet->times.after_ns))
		cause = "a row with a rule takes no period and no --after";
	else if (*cron)
		cause = parse_rule(cron, *zone ? zone : sheet->zone_name, draft, reason);
	else if (!has_time && of[ROLE_CRON] != NO_COLUMN)
		cause = "the row has neither a time nor a rule";
	else if (*zone)
		cause = why_not(tw_zone_get(&draft->times_in_zone.zone, zone, reason), reason);
	return !cause || fault_at(fault, row->line, "%s", cause);
}

static bool parse_cells(struct sheet *sheet, const struct row *row, struct draft *draft,
			struct fault *fault)
{
	enum role last_needed = draft->request.cron ? ROLE_ID : ROLE_WHEN;

	for (enum role role = 0; role <= ROLE_PAYLOAD; role++) {
		unsigned int column = sheet->columns.of[role];
		const char *text = row_value(row, column), *cause = NULL;

		if (role == ROLE_ID || role == ROLE_PAYLOAD) {
			char **copy = role == ROLE_ID ? &draft->key : &draft->payload;

			cause = read_free_text(sheet, row, column, copy);
			text = *copy ?: text;
		}
		if (!cause && (*text || role <= last_needed))
			cause = parse_cell(sheet, role, text, draft);
		if (!cause)
			continue;
		fault_at(fault, row->line, "%s '%.60s' %s", role_name(role), text, cause);
		if (!sheet->columns.by_name && role > ROLE_WHEN && !sheet->choices.names[role])
			fault_add(fault, "; with no header the columns are id,when,every,data, so "
				  "use --payload-column %u if this is the payload, or "
				  "--%s-column '' to ignore it", column + 1, role_name(role));
		return false;
	}
	return true;
}

/* In "1,2027-01-31,09:00:00", only a header or an option can say that the third is a period. */
static bool splits_date_and_time(const struct sheet *sheet, const struct row *row)
{
	const char *when = row_value(row, sheet->columns.of[ROLE_WHEN]);

	return !sheet->columns.by_name && !sheet->choices.names[ROLE_EVERY] &&
	       strchr(row_value(row, sheet->columns.of[ROLE_EVERY]), ':') &&
	       !strchr(when, ':') && strpbrk(when, "-/ ");
}

/* As the third is under "id,when,,data". The row numbers of pandas come before the id. */
static bool may_be_meant_by_place(const struct sheet *sheet, unsigned int column)
{
	return sheet->columns.by_name && !*sheet->columns.names[column] &&
	       column > sheet->columns.of[ROLE_ID] && !sheet->choices.names[ROLE_EVERY];
}

static bool check_columns(struct sheet *sheet, const struct row *row, bool has_date,
			  struct fault *fault)
{
	struct columns *columns = &sheet->columns;

	if (has_date && splits_date_and_time(sheet, row))
		return fault_at(fault, row->line, "a date and its time of day seem to be in two "
				"columns; join them, or use --every-column 3");
	for (unsigned int column = 0; column < row->count; column++) {
		if (!*row_value(row, column))
			continue;
		columns->filled[column] = true;
		if (role_of(columns, column) != NR_ROLES)
			continue;
		/* Past the header's end, a stray separator may have shifted the row. */
		if (column >= columns->width)
			return fault_at(fault, row->line, "'%.60s' in column %u has no meaning, as "
					"%s; quote a cell that holds a separator, or give that "
					"number to --every-column, --data-column or "
					"--payload-column", row->cells[column].text, column + 1,
					columns->by_name ? "the header ends before it" :
					"there is no header");
		if (may_be_meant_by_place(sheet, column))
			return fault_at(fault, row->line, "'%.60s' is in column %u, which has no "
					"name; give that number to --every-column or --data-column, "
					"or ignore it with --every-column ''",
					row->cells[column].text, column + 1);
	}
	return true;
}

static void count_key(struct sheet *sheet, const struct row *row, const char *key)
{
	if (key[strspn(key, DIGITS)]) {
		sheet->words++;
		sheet->first_word_line = sheet->first_word_line ?: row->line;
	}
}

bool add_row(struct sheet *sheet, const struct row *row, struct fault *fault)
{
	struct draft draft = { .request.op = TIMEWHEEL_OP_SET };
	bool sound = parse_calendar(sheet, row, &draft, fault) &&
		     parse_cells(sheet, row, &draft, fault) &&
		     check_columns(sheet, row, draft.request.flags, fault) &&
		     schedule_add(&sheet->schedule, draft.request, row->line, fault);

	if (sound)
		count_key(sheet, row, draft.request.key);
	g_free(draft.key);
	g_free(draft.payload);
	timewheel_calendar_free(draft.calendar);
	tw_zone_put(draft.times_in_zone.zone);
	return sound;
}
