// SPDX-License-Identifier: MIT
#include "cli/formats/numbers.h"
#include "cli/formats/scan.h"
#include "cli/formats/table.h"

#define MAX_HEADING_ROWS	20

/*
 * A column that passed through floating point or DECIMAL ends in ".0" or ".00";
 * under 10^15 nothing was lost. But 1.000 is a thousand in much of the world.
 */
static const char *parse_cell_number(const char *text, __u64 *value)
{
	size_t digits = strspn(text, DIGITS);
	size_t zeros = text[digits] == '.' ? strspn(text + digits + 1, "0") : 0;
	uint64_t number = 0;
	const char *fault;
	char whole[16];

	if (digits && digits < sizeof(whole) && zeros && !text[digits + 1 + zeros]) {
		if (zeros == 3 && digits <= 3 && *text != '0')
			return "is ambiguous, as the point may group thousands; write plain digits";
		g_strlcpy(whole, text, digits + 1);
		text = whole;
	}
	fault = parse_number(text, &number);
	*value = number;
	return fault;
}

static const char *parse_cell(const struct table *table, enum role role, const char *text,
			      struct batch_timer *timer)
{
	const char *fault;
	uint64_t ns = 0;

	if (!*text)
		return role <= ROLE_WHEN ? "is missing" : NULL;
	switch (role) {
	case ROLE_ID:
		return parse_cell_number(text, &timer->id);
	case ROLE_WHEN:
		fault = parse_when(text, &table->times, &ns, &timer->flags);
		timer->when_ns = ns;
		return fault;
	case ROLE_EVERY:
		fault = parse_duration(text, &ns);
		timer->period_ns = ns;
		return fault;
	default:
		return parse_cell_number(text, &timer->data);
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

static bool add_row(struct table *table, const struct row *row, struct fault *fault)
{
	struct batch_timer timer = { .line = row->line };
	struct columns *columns = &table->columns;

	for (enum role role = 0; role < NR_ROLES; role++) {
		const char *text = row_cell(row, columns->of[role]);
		const char *cause = parse_cell(table, role, text, &timer);

		if (cause)
			return fault_at(fault, row->line, "%s '%.60s' %s", role_name(role), text,
					cause);
	}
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
	uint16_t flags = 0;
	char word[64];
	uint64_t ns;

	if (rest == text || !skip_any(&rest, " |:"))
		return false;
	rest += strspn(rest, " |");
	g_strlcpy(word, rest, MIN(strcspn(rest, " ") + 1, sizeof(word)));
	return (strspn(word, DIGITS) == 4 && word[4] == '-') || strspn(word, DIGITS) >= 9 ||
	       !parse_when(word, &(struct time_rules){}, &ns, &flags) ||
	       !parse_when(rest, &(struct time_rules){}, &ns, &flags);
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

	if (!any_column_is_chosen(&table->choices) || table->columns.by_name)
		return fault_at(fault, 0, "no rows of id,when[,every[,data]] were found");
	return fault_at(fault, 0, "no header has both '%.60s' and '%.60s'; check --id-column and "
			"--when-column", names[ROLE_ID] ?: role_name(ROLE_ID),
			names[ROLE_WHEN] ?: role_name(ROLE_WHEN));
}

/* Leaves the first row of data in the batch, if there is one. */
static bool read_heading(struct rows *rows, struct row *row, struct table *table,
			 struct fault *fault)
{
	bool needs_names = any_column_is_chosen(&table->choices);
	struct columns *columns = &table->columns;
	struct suspicions suspicions = {};
	int count;

	for (; table->heading_rows <= MAX_HEADING_ROWS; table->heading_rows++) {
		if (!rows_next(rows, row, fault)) {
			is_clear(&suspicions, fault);
			return false;
		}
		if (!row->count && (columns->width || !table->heading_rows))
			return is_clear(&suspicions, fault);
		if (!row->count)
			break;
		if (is_ruled_line(row) || (is_footer(row, &count) && !count))
			continue;

		if (columns_by_name(columns, row, &table->choices)) {
			if (!has_chosen_columns(table, row->line, fault))
				return false;
			suspicions = (struct suspicions){};
			table->skipped_line = 0;
			/* Free text that begins a row may hold any separator. */
			if (*row->fields[0] && role_of(columns, 0) == NR_ROLES)
				rows->separator_is_known = true;
		} else if (needs_names && !columns->by_name) {
			continue;
		} else if (!looks_like_data(row, columns->by_name)) {
			take_title_or_header(table, row, &suspicions);
		} else {
			if (!columns->width)
				columns_by_place(columns, NULL, row_first_column(row));
			if (!suspicions.strong.line && add_row(table, row, &suspicions.strong))
				return is_clear(&suspicions, fault);
			if (columns->by_name ||
			    begins_like_a_value(row->fields[row_first_column(row)]))
				break;
		}
	}
	return is_clear(&suspicions, fault) && fault_for_no_rows(table, fault);
}

static bool read_table(struct rows *rows, struct table *table, struct fault *fault)
{
	struct row row;
	int count;

	if (!read_heading(rows, &row, table, fault))
		return false;
	rows->separator_is_known = true;
	for (;;) {
		if (!rows_next(rows, &row, fault))
			return false;
		if (!row.count)
			return batch_check_ids(&table->batch, fault);
		if (is_footer(&row, &count)) {
			if (count != table->batch.count)
				return fault_at(fault, row.line, "the footer counts %d, not %zu",
						count, table->batch.count);
		} else if (!is_ruled_line(&row) && !add_row(table, &row, fault)) {
			return false;
		}
	}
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
