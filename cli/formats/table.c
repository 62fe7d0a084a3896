// SPDX-License-Identifier: MIT
#include "cli/formats/cells.h"
#include "cli/formats/numbers.h"
#include "cli/formats/scan.h"
#include "cli/formats/table.h"

#define MAX_HEADING_ROWS	20

static void doubt(struct table *table, enum doubt kind, uint32_t line, const char *cause)
{
	if (!table->doubts[kind].line)
		fault_at(&table->doubts[kind], line, "%s", cause);
}

static inline const char *parse_cell(const struct table *table, const struct time_rules *times,
				     enum role role, const char *text, struct batch_timer *timer)
{
	const char *fault;
	uint64_t ns = 0;

	if (!*text)
		return "is missing";
	switch (role) {
	case ROLE_ID:
		return parse_cell_key(text, table->text_keys, timer);
	case ROLE_WHEN:
		fault = parse_when(text, times, &ns, &timer->flags);
		timer->when_ns = ns;
		return fault;
	case ROLE_EVERY:
		fault = parse_duration(text, &ns);
		timer->period_ns = ns;
		return fault;
	case ROLE_DATA:
		return parse_cell_number(text, &timer->data);
	default:
		timer->job->payload = text;
		timer->job->payload_size = strlen(text);
		return timer->job->payload_size > TIMEWHEEL_PAYLOAD_MAX ?
		       "is longer than 65536 bytes" : NULL;
	}
}

/* In "1,2027-01-31,09:00:00", only a header can say that the third is a period. */
static bool splits_date_and_time(const struct columns *columns, const struct row *row)
{
	const char *when = row_cell(row, columns->of[ROLE_WHEN]);

	return (!columns->width || columns->guessed[ROLE_EVERY]) &&
	       strchr(row_cell(row, columns->of[ROLE_EVERY]), ':') &&
	       !strchr(when, ':') && strpbrk(when, "-/ ");
}

static bool has_bit(uint64_t bits, unsigned int column)
{
	return column < ROW_MAX_FIELDS && bits >> column & 1;
}

/* Reads the row's rule into @timer, or else its zone into @times. */
static bool parse_calendar(struct table *table, const struct row *row, struct time_rules *times,
			   struct batch_timer *timer, struct fault *fault)
{
	static struct tw_stored_series room;
	const unsigned int *of = table->columns.of;
	const char *cron = row_cell(row, of[ROLE_CRON]), *zone = row_cell(row, of[ROLE_ZONE]);
	bool has_time = *row_cell(row, of[ROLE_WHEN]);
	const char *cause = NULL;

	/* The first release loaded such rows, and ignored both columns. */
	if (*cron && has_time && !table->choices.names[ROLE_CRON]) {
		doubt(table, DOUBT_TIME_AND_RULE, row->line, "a row that has a time is set for "
		      "that, and its rule is ignored; --when-column '' takes the rules instead");
		if (!table->choices.names[ROLE_ZONE])
			return true;
		cron = "";
	}
	if (*zone)
		times->zone = zone;
	if (*cron && (has_time || *row_cell(row, of[ROLE_EVERY]) || times->after_ns))
		cause = "a row with a rule takes no time, no period and no --after";
	else if (*cron)
		cause = parse_cell_rule(cron, times->zone, &room, timer);
	else if (!has_time && of[ROLE_CRON] != NO_COLUMN)
		cause = "the row has neither a time nor a rule";
	else if (*zone)
		cause = check_cell_zone(zone);
	return !cause || fault_at(fault, row->line, "%s", cause);
}

static bool parse_cells(struct table *table, const struct rows *rows, const struct row *row,
			struct batch_timer *timer, struct fault *fault)
{
	struct time_rules times = table->times;

	if (!parse_calendar(table, row, &times, timer, fault))
		return false;
	/* Unrolled, each role has only its own tests. */
#pragma GCC unroll 5
	for (enum role role = 0; role <= ROLE_PAYLOAD; role++) {
		unsigned int column = table->columns.of[role];
		bool is_exact = role == ROLE_PAYLOAD && has_bit(row->quoted, column);
		const char *text = is_exact ? row->fields[column] : row_cell(row, column), *cause;

		if (!*text && role > (timer->job->series ? ROLE_ID : ROLE_WHEN))
			continue;
		cause = parse_cell(table, &times, role, text, timer);
		if (!cause && (role == ROLE_PAYLOAD || (role == ROLE_ID && timer->job->key))) {
			if (has_bit(row->overrun, column))
				cause = "goes on after its closing quote; quote all of it, and "
					"double the quotes inside";
			if (rows->separator == '\t' && !has_bit(row->quoted, column) &&
			    strchr(text, '\\'))
				doubt(table, DOUBT_BACKSLASH, row->line, "a backslash is read as "
				      "it stands; if the database escaped it, export CSV instead");
		}
		if (cause)
			return fault_at(fault, row->line, "%s '%.60s' %s", role_name(role), text,
					cause);
		if (role == ROLE_ID && !timer->job->key && *text == '0' && g_ascii_isdigit(text[1]))
			doubt(table, DOUBT_ZEROS, row->line, "the id is read as a number, without "
			      "the zeros in front; --text-key keeps them");
	}
	return true;
}

static bool add_row(struct table *table, const struct rows *rows, const struct row *row,
		    struct fault *fault)
{
	struct batch_job job = {};
	struct batch_timer timer = { .job = &job, .line = row->line };
	struct columns *columns = &table->columns;

	if (!parse_cells(table, rows, row, &timer, fault))
		return false;
	if (timer.flags && splits_date_and_time(columns, row))
		return fault_at(fault, row->line, "a date and its time of day seem to be in two "
				"columns; join them, or name the second 'every'");
	for (unsigned int column = 0; column < row->count; column++) {
		if (!*row_cell(row, column))
			continue;
		columns->filled[column] = true;
		/* Past the header's end, a stray separator may have shifted the row. */
		if (role_of(columns, column) == NR_ROLES &&
		    !(columns->by_name && column < columns->width))
			return fault_at(fault, row->line, "'%.60s' in column %u is not id, when, "
					"every or data, and %s", row->fields[column], column + 1,
					columns->by_name ? "the header ends before it" :
					"no header names id and when");
	}
	return batch_add(&table->batch, &timer, fault);
}

/* The "----+----" of psql, sqlite3 and mysql. */
static bool is_ruled_line(const struct row *row)
{
	if (g_ascii_isalnum(*row->fields[0]))
		return false;
	for (unsigned int column = 0; column < row->count; column++)
		if (row->fields[column][strspn(row->fields[column], "-+: ")])
			return false;
	return strstr(row->fields[row->count - 1], "--");
}

/* The "(2 rows)" of psql. */
static bool is_footer(const struct row *row, int *count)
{
	const char *text = row->fields[0];

	return row->count == 1 && skip(&text, "(") && take_field(&text, 1, 9, count) &&
	       (skip(&text, " rows)") || skip(&text, " row)")) && !*text;
}

static bool begins_like_a_value(const char *text)
{
	text += strspn(text, "@+-");
	return g_ascii_isdigit(*text);
}

static bool is_a_time(const char *text)
{
	uint16_t flags = 0;
	uint64_t ns;

	return !parse_when(text, &(struct time_rules){}, &ns, &flags);
}

/* Errs towards data: a mistyped first row must be a fault, not a title that is skipped. */
static bool looks_like_data(const struct row *row, bool under_names)
{
	unsigned int first = row_first_column(row);

	if (first + 1 == row->count && !under_names && strchr(row->fields[first], ' '))
		return false;
	for (unsigned int column = first; column < row->count; column++)
		if (under_names ? !!strpbrk(row->fields[column], DIGITS) :
				  begins_like_a_value(row->fields[column]))
			return true;
	return false;
}

/* "1000 30m" or "1000 2027-01-31 09:00", but not "2027 orders". */
static bool lacks_separator(const char *text)
{
	const char *rest = text + strspn(text, DIGITS);
	char word[64];

	if (rest == text || !skip_any(&rest, " |:"))
		return false;
	rest += strspn(rest, " |");
	g_strlcpy(word, rest, MIN(strcspn(rest, " ") + 1, sizeof(word)));
	return (strspn(word, DIGITS) == 4 && word[4] == '-') || strspn(word, DIGITS) >= 9 ||
	       is_a_time(word) || is_a_time(rest);
}

/* What looks_like_data() misses: "1000 30m", "ORD-7,NULL", or "ORD-7,soon" under a header. */
static bool looks_like_bad_data(const struct row *row, bool under_header)
{
	unsigned int first = row_first_column(row);
	const char *id = row->fields[first];
	/* Without punctuation it may be a title or a name, as Sheet1 and col1 are. */
	bool only_id_has_digits = strpbrk(id, DIGITS) && strpbrk(id, "-#/:") && !strchr(id, ' ');

	for (unsigned int column = first; column < row->count; column++) {
		if (*row->fields[column] && !*row_cell(row, column))
			return true;
		if (column > first && strpbrk(row->fields[column], DIGITS))
			only_id_has_digits = false;
	}
	return (under_header && only_id_has_digits) || lacks_separator(id);
}

/* Bad rows are forgiven if a header follows: they were titles, as "Exported,2027-01-31" is. */
struct suspicions {
	struct fault strong;	/* only a header that names id and when lifts it */
	struct fault weak;
};

static bool is_clear(const struct suspicions *suspicions, struct fault *fault)
{
	const struct fault *held = suspicions->strong.line ? &suspicions->strong :
							     &suspicions->weak;

	if (held->line)
		*fault = *held;
	return !held->line;
}

static void take_title_or_header(struct table *table, const struct row *row,
				 struct suspicions *suspicions)
{
	struct columns *columns = &table->columns;
	unsigned int first = row_first_column(row);

	if (!columns->by_name && looks_like_bad_data(row, columns->width)) {
		if (!suspicions->weak.line)
			fault_at(&suspicions->weak, row->line, "'%.60s' begins neither a title nor "
				 "a valid row of id,when", row->fields[first]);
	} else if (!columns->by_name && row->count > first + 1) {
		columns_by_place(columns, row, first);
		suspicions->weak.line = 0;
		table->skipped_line = 0;
	} else if (columns->width && !table->skipped_line) {
		table->skipped_line = row->line;
	}
}

static bool has_chosen_columns(const struct table *table, uint32_t line, struct fault *fault)
{
	for (enum role role = 0; role < NR_ROLES; role++) {
		const char *name = table->choices.names[role];

		if (name && *name && table->columns.of[role] == NO_COLUMN)
			return fault_at(fault, line, "the header has no column '%.60s'", name);
	}
	return true;
}

static bool fault_for_no_rows(const struct table *table, struct fault *fault)
{
	const char *const *names = table->choices.names;
	bool wants_rules = (names[ROLE_CRON] && *names[ROLE_CRON]) ||
			   (names[ROLE_WHEN] && !*names[ROLE_WHEN]);
	enum role role = wants_rules ? ROLE_CRON : ROLE_WHEN;
	const char *time = names[role];

	if (!any_column_is_chosen(&table->choices) || table->columns.by_name)
		return fault_at(fault, 0, "no rows of id,when[,every[,data]] were found");
	return fault_at(fault, 0, "no header has both '%.60s' and '%.60s'; check --id-column and "
			"--%s-column", names[ROLE_ID] ?: role_name(ROLE_ID),
			time ?: role_name(role), role_name(role));
}

static bool take_body_row(struct table *table, const struct rows *rows, const struct row *row,
			  struct fault *fault)
{
	int count;

	if (!is_footer(row, &count))
		return is_ruled_line(row) || add_row(table, rows, row, fault);
	return count == table->batch.count ||
	       fault_at(fault, row->line, "the footer counts %d, not %zu", count,
			table->batch.count);
}

/* The row has just named the columns. */
static void take_named_header(struct table *table, struct rows *rows, const struct row *row)
{
	const struct columns *columns = &table->columns;

	memset(table->doubts, 0, sizeof(table->doubts));
	if (table->batch.count)
		doubt(table, DOUBT_TITLE, table->batch.timers->line,
		      "it could be a timer, but is above the header and is skipped as a title");
	batch_free(&table->batch);
	table->skipped_line = 0;
	rows->exact_column = columns->of[ROLE_PAYLOAD];
	/* Free text that begins a row may hold any separator. */
	if ((*row->fields[0] && role_of(columns, 0) >= ROLE_PAYLOAD) ||
	    g_ascii_strcasecmp(row->fields[0], "key") == 0)
		rows->separator_is_known = true;
}

/* "alice,PT30M", "bob,Jan 5 2027" and "cy,@daily", where nothing begins like a value. */
static bool looks_like_a_job(const struct columns *columns, const struct row *row)
{
	return is_a_time(row_cell(row, row_first_column(row) + 1)) ||
	       (columns->by_name && *row_cell(row, columns->of[ROLE_CRON]));
}

/*
 * Leaves the first rows of data in the batch, if there are any. "Exported,2027-01-31" is
 * a sound row too, so after a key that is a word, the search for a header goes on.
 */
static bool read_heading(struct rows *rows, struct row *row, struct table *table,
			 struct fault *fault)
{
	bool needs_names = any_column_is_chosen(&table->choices);
	struct columns *columns = &table->columns;
	struct suspicions suspicions = {};
	int count;

	for (unsigned int seen = 0; seen <= MAX_HEADING_ROWS; seen++) {
		if (!table->batch.count)
			table->heading_rows = seen;
		if (!rows_next(rows, row, fault)) {
			is_clear(&suspicions, fault);
			return false;
		}
		if (!row->count && (columns->width || !seen))
			return is_clear(&suspicions, fault);
		if (!row->count)
			break;
		if (!table->batch.count &&
		    (is_ruled_line(row) || (is_footer(row, &count) && !count)))
			continue;

		if (columns_by_name(columns, row, &table->choices)) {
			if (!has_chosen_columns(table, row->line, fault))
				return false;
			suspicions = (struct suspicions){};
			take_named_header(table, rows, row);
		} else if (needs_names && !columns->by_name) {
			continue;
		} else if (!table->batch.count && !looks_like_data(row, columns->by_name) &&
			   !looks_like_a_job(columns, row)) {
			take_title_or_header(table, row, &suspicions);
		} else {
			if (!columns->width && !table->batch.count)
				columns_by_place(columns, NULL, row_first_column(row));
			if (!suspicions.strong.line)
				take_body_row(table, rows, row, &suspicions.strong);
			if (columns->by_name ||
			    begins_like_a_value(row->fields[row_first_column(row)]))
				break;
		}
	}
	return is_clear(&suspicions, fault) &&
	       (table->batch.count || fault_for_no_rows(table, fault));
}

/* Almost anything is a key, so a title or a typing error may be taken for one, or the reverse. */
static void weigh_keys(struct table *table)
{
	const struct columns *columns = &table->columns;
	uint32_t first_key = 0;
	size_t keys = 0;

	for (size_t i = 0; i < table->batch.count; i++)
		if (batch_has_text_key(&table->batch.timers[i]) && !keys++)
			first_key = table->batch.timers[i].line;
	if (!keys && table->doubts[DOUBT_ZEROS].line &&
	    g_ascii_strcasecmp(columns->names[columns->of[ROLE_ID]], "key") != 0)
		table->doubts[DOUBT_ZEROS].line = 0;
	if (keys && keys < table->batch.count && !columns->by_name && !table->text_keys)
		doubt(table, DOUBT_KEY_AMONG_NUMBERS, first_key, "the id is read as a key, though "
		      "others are numbers; a header of key,when says that this is meant");
	if (keys && !columns->width && table->heading_rows)
		doubt(table, DOUBT_TITLE, table->batch.timers->line, "the timers begin here, and "
		      "what is above is skipped as a title; a header of key,when says so");
}

static bool read_table(struct rows *rows, struct table *table, struct fault *fault)
{
	static struct row row;

	if (!read_heading(rows, &row, table, fault))
		return false;
	rows->separator_is_known = true;
	do {
		if (!rows_next(rows, &row, fault) ||
		    (row.count && !take_body_row(table, rows, &row, fault)))
			return false;
	} while (row.count);
	weigh_keys(table);
	return batch_check_keys(&table->batch, fault);
}

bool table_read(FILE *file, struct table *table, struct fault *fault)
{
	struct rows rows;
	bool sound;

	if (!rows_open(&rows, file, fault))
		return false;
	sound = read_table(&rows, table, fault);
	rows_close(&rows);
	return sound;
}
