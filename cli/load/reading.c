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

static void take_title_or_header(struct sheet *sheet, const struct row *row,
				 struct suspicions *suspicions)
{
	struct columns *columns = &sheet->columns;
	unsigned int first = row_first_column(row);

	if (!columns->by_name && looks_like_bad_data(row, columns->width)) {
		if (!suspicions->weak.line)
			fault_at(&suspicions->weak, row->line, "'%.60s' begins neither a title nor "
				 "a valid row of id,when", row->cells[first].text);
	} else if (!columns->by_name && row->count > first + 1) {
		columns_by_place(columns, row, first);
		suspicions->weak.line = 0;
		sheet->skipped_line = 0;
	} else if (columns->width && !sheet->skipped_line) {
		sheet->skipped_line = row->line;
	}
}

static bool has_chosen_columns(const struct sheet *sheet, uint32_t line, struct fault *fault)
{
	for (enum role role = 0; role < NR_ROLES; role++) {
		const char *name = sheet->choices.names[role];

		if (name && *name && sheet->columns.of[role] == NO_COLUMN)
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

	if (!any_column_is_chosen(&sheet->choices) || sheet->columns.by_name)
		return fault_at(fault, 0, "no rows of id,when[,every[,data]] were found");
	return fault_at(fault, 0, "no header has both '%.60s' and '%.60s'; check --id-column and "
			"--%s-column", names[ROLE_ID] ?: role_name(ROLE_ID),
			time ?: role_name(role), role_name(role));
}

static bool take_body_row(struct sheet *sheet, const struct row *row, struct fault *fault)
{
	int count;

	if (!is_footer(row, &count))
		return is_ruled_line(row) || add_row(sheet, row, fault);
	return count == timers_in(sheet) ||
	       fault_at(fault, row->line, "the footer counts %d, not %zu", count,
			timers_in(sheet));
}

/* The row has just named the columns. */
static void take_named_header(struct sheet *sheet, struct rows *rows, const struct row *row)
{
	const struct columns *columns = &sheet->columns;

	memset(sheet->doubts, 0, sizeof(sheet->doubts));
	if (timers_in(sheet))
		doubt(sheet, DOUBT_TITLE, sheet->schedule.first_line,
		      "it could be a timer, but is above the header and is skipped as a title");
	schedule_free(&sheet->schedule);
	schedule_init(&sheet->schedule);
	sheet->keys = 0;
	sheet->first_key_line = 0;
	sheet->skipped_line = 0;
	/* Free text that begins a row may hold any separator. */
	if ((*row->cells[0].text && role_of(columns, 0) >= ROLE_PAYLOAD) ||
	    g_ascii_strcasecmp(row->cells[0].text, "key") == 0)
		rows->separator_is_known = true;
}

/*
 * Leaves the first rows of data in the schedule, if there are any. "Exported,2027-01-31" is
 * a sound row too, so after a key that is a word, the search for a header goes on.
 */
static bool read_heading(struct rows *rows, struct row *row, struct sheet *sheet,
			 struct fault *fault)
{
	bool needs_names = any_column_is_chosen(&sheet->choices);
	struct columns *columns = &sheet->columns;
	struct suspicions suspicions = {};
	int count;

	for (unsigned int seen = 0; seen <= MAX_HEADING_ROWS; seen++) {
		if (!timers_in(sheet))
			sheet->heading_rows = seen;
		if (!rows_next(rows, row, fault)) {
			is_clear(&suspicions, fault);
			return false;
		}
		if (!row->count && (columns->width || !seen))
			return is_clear(&suspicions, fault);
		if (!row->count)
			break;
		if (!timers_in(sheet) &&
		    (is_ruled_line(row) || (is_footer(row, &count) && !count)))
			continue;

		if (columns_by_name(columns, row, &sheet->choices)) {
			if (!has_chosen_columns(sheet, row->line, fault))
				return false;
			suspicions = (struct suspicions){};
			take_named_header(sheet, rows, row);
		} else if (needs_names && !columns->by_name) {
			continue;
		} else if (!timers_in(sheet) && !looks_like_data(columns, row)) {
			take_title_or_header(sheet, row, &suspicions);
		} else {
			if (!columns->width && !timers_in(sheet))
				columns_by_place(columns, NULL, row_first_column(row));
			if (!suspicions.strong.line)
				take_body_row(sheet, row, &suspicions.strong);
			if (columns->by_name ||
			    begins_like_a_value(row->cells[row_first_column(row)].text))
				break;
		}
	}
	return is_clear(&suspicions, fault) &&
	       (timers_in(sheet) || fault_for_no_rows(sheet, fault));
}

/* Almost anything is a key, so a title or a typing error may be taken for one, or the reverse. */
static void weigh_keys(struct sheet *sheet)
{
	const struct columns *columns = &sheet->columns;
	size_t keys = sheet->keys;

	if (!keys && sheet->doubts[DOUBT_ZEROS].line &&
	    g_ascii_strcasecmp(columns->names[columns->of[ROLE_ID]], "key") != 0)
		sheet->doubts[DOUBT_ZEROS].line = 0;
	if (keys && keys < timers_in(sheet) && !columns->by_name && !sheet->text_keys)
		doubt(sheet, DOUBT_KEY_AMONG_NUMBERS, sheet->first_key_line,
		      "the id is read as a key, though others are numbers; a header of key,when "
		      "says that this is meant");
	if (keys && !columns->width && sheet->heading_rows)
		doubt(sheet, DOUBT_TITLE, sheet->schedule.first_line, "the timers begin here, and "
		      "what is above is skipped as a title; a header of key,when says so");
}

static bool read_body(struct rows *rows, struct sheet *sheet, const char *text, struct fault *fault)
{
	size_t shown = 0;
	struct row row;

	rows->separator_is_known = true;
	do {
		if ((size_t)(rows->next - text) >> 20 > shown)
			show_progress("checked", ++shown, "MiB");
		if (!rows_next(rows, &row, fault) ||
		    (row.count && !take_body_row(sheet, &row, fault)))
			return false;
	} while (row.count);
	weigh_keys(sheet);
	return true;
}

bool read_sheet(FILE *file, struct sheet *sheet, struct fault *fault)
{
	g_autofree char *text = text_read(file, fault);
	struct rows rows;
	struct row row;
	bool sound;

	schedule_init(&sheet->schedule);
	if (!text)
		return false;
	rows_open(&rows, text);
	sound = read_heading(&rows, &row, sheet, fault) && read_body(&rows, sheet, text, fault);
	rows_close(&rows);
	end_progress();
	return sound;
}
