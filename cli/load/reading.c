// SPDX-License-Identifier: MIT
#include "cli/load/cells.h"
#include "cli/load/looks.h"
#include "cli/load/reading.h"
#include "cli/load/text.h"
#include "program/messages.h"

#define MAX_HEADING_ROWS	20

static size_t timers_in(const struct sheet *sheet)
{
	return schedule_count(&sheet->schedule);
}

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
				 "a valid row of id,when; --skip-lines %u leaves it out", text,
				 row->line);
	} else if (row->count > first + 1) {
		fault_at(&suspicions->header, row->line, "'%.40s', '%.40s'%s is neither a timer nor "
			 "a header with id and when; name the columns with --id-column and "
			 "--when-column, and any others with --every-column, --data-column and "
			 "--payload-column; or if it is a title, use --skip-lines %u", text,
			 row->cells[first + 1].text, row->count > first + 2 ? ", ..." : "",
			 row->line);
	}
}

static bool check_choices(const struct sheet *sheet, uint32_t line, struct fault *fault)
{
	const struct columns *columns = &sheet->columns;

	for (enum role role = 0; role < NR_ROLES; role++) {
		const char *name = sheet->choices.names[role];

		if (name && *name && columns->of[role] == NO_COLUMN)
			return fault_at(fault, line, "the header has no column '%.60s'", name);
	}
	return true;
}

static bool fault_for_no_rows(const struct sheet *sheet, struct fault *fault)
{
	const char *const *names = sheet->choices.names;
	bool wants_rules = (names[ROLE_CRON] && *names[ROLE_CRON]) ||
			   (names[ROLE_WHEN] && !*names[ROLE_WHEN]);
	enum role role = wants_rules ? ROLE_CRON : ROLE_WHEN;
	const char *time = names[role];

	if (!choices_need_a_header(&sheet->choices))
		return fault_at(fault, 0, "no rows of id,when[,every[,data]] were found");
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
	if (!timers_in(sheet) && !has_digits(row))
		fault_add(fault, "; if the line is a heading, use --skip-lines %u", row->line);
	return false;
}

/* The row has just named the columns. */
static bool take_header(struct sheet *sheet, struct rows *rows, const struct row *row,
			struct fault *fault)
{
	uint32_t above = sheet->schedule.first_line;

	/* Free text that begins a row may hold any separator. */
	if ((*row->cells[0].text && role_of(&sheet->columns, 0) >= ROLE_PAYLOAD) ||
	    g_ascii_strcasecmp(row->cells[0].text, "key") == 0)
		rows->separator_is_known = true;
	if (above)
		return fault_at(fault, above, "it could be a timer, but is above the header; if it "
				"is a title, use --skip-lines 1-%u", row->line - 1);
	return check_choices(sheet, row->line, fault);
}

/*
 * Reads up to the header; or if there is none, the first rows of data too. "Exported,2027-01-31"
 * is a sound row, so after a key that is a word, the search for a header goes on.
 */
static bool read_heading(struct rows *rows, struct sheet *sheet, struct fault *fault)
{
	struct suspicions suspicions = {};
	struct row row;

	for (unsigned int seen = 0; seen <= MAX_HEADING_ROWS; seen++) {
		if (!timers_in(sheet))
			sheet->heading_rows = seen;
		if (!rows_next(rows, &row, fault)) {
			is_clear(&suspicions, fault);
			return false;
		}
		if (!row.count && !seen)
			return true;
		if (!row.count)
			break;
		if (columns_by_name(&sheet->columns, &row, &sheet->choices)) {
			sheet->heading_rows++;
			return take_header(sheet, rows, &row, fault);
		}
		if (is_ruled_line(&row) || choices_need_a_header(&sheet->choices))
			continue;
		if (!timers_in(sheet))
			columns_by_place(&sheet->columns, row_first_column(&row), &sheet->choices);
		if (!timers_in(sheet) && !looks_like_data(&sheet->columns, &row)) {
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
	uint32_t first = sheet->schedule.first_line;

	if (!sheet->words || sheet->columns.by_name)
		return true;
	if (sheet->words < timers_in(sheet) && !sheet->text_keys)
		return fault_at(fault, sheet->first_word_line, "the id is no number, though others "
				"are; if it is a key, use --text-key, and if the line is no timer, "
				"--skip-lines %u", sheet->first_word_line);
	if (sheet->heading_rows)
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

bool read_sheet(FILE *file, struct sheet *sheet, struct fault *fault)
{
	g_autofree char *text = text_read(file, fault);
	struct rows rows;
	bool sound;

	schedule_init(&sheet->schedule);
	if (!text)
		return false;
	if (sheet->skipped_lines)
		text_skip_lines(text, sheet->skipped_lines);
	rows_open(&rows, text);
	sound = read_heading(&rows, sheet, fault) && read_body(&rows, sheet, text, fault);
	rows_close(&rows);
	end_progress();
	return sound;
}
