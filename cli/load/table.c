// SPDX-License-Identifier: MIT
#include "cli/load/cells.h"
#include "cli/load/looks.h"
#include "cli/load/table.h"
#include "program/messages.h"

#define MAX_HEADING_ROWS	20

/* Bad rows are forgiven if a header follows: they were titles, as "Exported by,Ann" is. */
struct suspicions {
	struct fault header;	/* a row of names, but not of those that are needed */
	struct fault row;
};

static bool is_clear(const struct suspicions *suspicions, struct fault *fault)
{
	const struct fault *held = suspicions->header.line ? &suspicions->header : &suspicions->row;

	if (held->line)
		*fault = *held;
	return !held->line;
}

static void suspect_title(const struct row *row, struct suspicions *suspicions)
{
	unsigned int first = row_first_column(row);
	const char *text = row->cells[first].text;

	if (looks_like_bad_data(row)) {
		if (!suspicions->row.line)
			fault_at(&suspicions->row, row->line, "'%.60s' begins neither a title nor "
				 "a valid row of id,when; separate cells with commas, or leave "
				 "the line out with --skip-lines %u", text, row->line);
	} else if (row->count > first + 1) {
		fault_at(&suspicions->header, row->line, "'%.40s', '%.40s'%s is neither a timer "
			 "nor a header with id and when; name the columns with --id-column and "
			 "--when-column, and any others with --every-column, --data-column and "
			 "--payload-column; or if it is a title, use --skip-lines %u", text,
			 row->cells[first + 1].text, row->count > first + 2 ? ", ..." : "",
			 row->line);
	}
}

static bool fault_for_no_rows(const struct sheet *sheet, struct fault *fault)
{
	const char *const *names = sheet->choices.names;
	bool wants_rules = (names[ROLE_CRON] && *names[ROLE_CRON]) ||
			   (names[ROLE_WHEN] && !*names[ROLE_WHEN]);
	enum role role = wants_rules ? ROLE_CRON : ROLE_WHEN;
	const char *time = names[role];

	if (!choices_need_a_header(&sheet->choices))
		return fault_at(fault, 0, "no rows of id,when[,every[,data]] were found; export "
				"the table as CSV or JSON");
	return fault_at(fault, 0, "no header has both '%.60s' and '%.60s'; check --id-column and "
			"--%s-column", names[ROLE_ID] ?: role_name(ROLE_ID),
			time ?: role_name(role), role_name(role));
}

static bool take_body_row(struct sheet *sheet, const struct row *row, struct fault *fault)
{
	int count;

	if (is_footer(row, &count))
		return count == timers_in(sheet) ||
		       fault_at(fault, row->line, "the footer counts %d, not %zu", count,
				timers_in(sheet));
	if (is_ruled_line(row) || add_row(sheet, row, fault))
		return true;
	if (!timers_in(sheet) && !has_digits(row) && !strstr(fault->cause, "--skip-lines"))
		fault_add(fault, "; if the line is a heading, use --skip-lines %u", row->line);
	return false;
}

/* The row has just named the columns. */
static bool take_header(struct sheet *sheet, struct rows *rows, const struct row *row,
			struct fault *fault)
{
	const struct columns *columns = &sheet->found.columns;
	uint32_t above = sheet->found.schedule.first_line;

	/* Free text that begins a row may hold any separator. */
	if ((*row->cells[0].text && role_of(columns, 0) >= ROLE_PAYLOAD) ||
	    g_ascii_strcasecmp(row->cells[0].text, "key") == 0)
		rows->separator_is_known = true;
	if (above)
		return fault_at(fault, above, "it could be a timer, but is above the header; if it "
				"is a title, use --skip-lines 1-%u", row->line - 1);
	for (enum role role = 0; role < NR_ROLES; role++) {
		const char *name = sheet->choices.names[role];

		if (name && *name && columns->of[role] == NO_COLUMN)
			return fault_at(fault, row->line, "the header has no column '%.60s'", name);
	}
	return columns_are_distinct(columns, row, &sheet->choices, fault);
}

/*
 * Reads up to the header; or if there is none, the first rows of data too. "Exported,2027-01-31"
 * is a sound row, so after a key that is a word, the search for a header goes on.
 */
static bool read_heading(struct rows *rows, struct sheet *sheet, struct fault *fault)
{
	const struct date_orders before_titles = sheet->times.date_orders;
	struct columns *columns = &sheet->found.columns;
	struct suspicions suspicions = {};
	struct row row;

	for (unsigned int seen = 0; seen <= MAX_HEADING_ROWS; seen++) {
		if (!timers_in(sheet))
			sheet->found.heading_rows = seen;
		if (!rows_next(rows, &row, fault)) {
			is_clear(&suspicions, fault);
			return false;
		}
		if (!row.count && !seen)
			return true;
		if (!row.count)
			break;
		if (columns_by_name(columns, &row, &sheet->choices)) {
			sheet->found.heading_rows++;
			sheet->times.date_orders = before_titles;
			return take_header(sheet, rows, &row, fault);
		}
		if (is_ruled_line(&row) || choices_need_a_header(&sheet->choices))
			continue;
		if (!timers_in(sheet))
			columns_by_place(columns, row_first_column(&row), &sheet->choices);
		if (!timers_in(sheet) && !looks_like_data(columns, &row)) {
			suspect_title(&row, &suspicions);
			continue;
		}
		if (!suspicions.row.line)
			take_body_row(sheet, &row, &suspicions.row);
		if (begins_like_a_value(row.cells[row_first_column(&row)].text))
			break;
	}
	return is_clear(&suspicions, fault) &&
	       (timers_in(sheet) || fault_for_no_rows(sheet, fault));
}

/* Almost anything is a key, so with no header a title or a typing error may pass for one. */
static bool check_keys(const struct sheet *sheet, struct fault *fault)
{
	uint32_t first = sheet->found.schedule.first_line, word = sheet->found.first_word_line;

	if (!sheet->found.words || sheet->found.columns.by_name)
		return true;
	if (sheet->found.words < timers_in(sheet) && !sheet->text_keys)
		return fault_at(fault, word, "the id is no number, though others are; if it is a "
				"key, use --text-key, and if the line is no timer, --skip-lines %u",
				word);
	if (sheet->found.heading_rows)
		return fault_at(fault, first, "the timers begin here, and what is above may be a "
				"bad row; if it is a title, use --skip-lines 1-%u", first - 1);
	return true;
}

static bool read_body(struct rows *rows, struct sheet *sheet, const char *text, struct fault *fault)
{
	size_t shown = 0;
	struct row row;

	do {
		/* A header that was typed above an export may have another separator. */
		rows->separator_is_known |= timers_in(sheet) > 0;
		if ((size_t)(rows->next - text) >> 20 > shown)
			show_progress("checked", ++shown, "MiB");
		if (!rows_next(rows, &row, fault) ||
		    (row.count && !take_body_row(sheet, &row, fault)))
			return false;
	} while (row.count);
	return check_keys(sheet, fault);
}

static void note_columns(struct findings *found)
{
	const struct columns *columns = &found->columns;

	for (enum role role = 0; role < NR_ROLES; role++)
		found->has_role[role] = columns->of[role] != NO_COLUMN;
	for (unsigned int column = 0; column < columns->width; column++) {
		const char *name = columns->names[column];
		size_t used = strlen(found->ignored);

		if ((*name || columns->filled[column]) && role_of(columns, column) == NR_ROLES)
			g_snprintf(found->ignored + used, sizeof(found->ignored) - used,
				   *name ? "%s%u '%s'" : "%s%u%s", used ? ", " : "", column + 1,
				   name);
	}
}

bool read_table(const char *text, struct sheet *sheet, struct fault *fault)
{
	struct rows rows;
	bool sound;

	columns_by_place(&sheet->found.columns, 0, &sheet->choices);
	rows_open(&rows, text, sheet->null_word);
	sound = read_heading(&rows, sheet, fault) && read_body(&rows, sheet, text, fault);
	rows_close(&rows);
	note_columns(&sheet->found);
	return sound;
}
