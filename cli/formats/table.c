// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "cli/formats/numbers.h"
#include "cli/formats/rows.h"
#include "cli/formats/table.h"
#include "cli/formats/times.h"

#define MAX_HEADING_ROWS	20

enum role { ID, WHEN, EVERY, DATA, NR_ROLES };

static const char *const role_names[NR_ROLES] = { "id", "when", "every", "data" };

/* The column that each role is in; ROW_MAX_FIELDS for none. */
struct layout {
	unsigned int columns[NR_ROLES];
};

static const char *cell(const struct row *row, unsigned int column)
{
	const char *text = column < row->count ? row->fields[column] : "";

	return strcasecmp(text, "null") == 0 || strcmp(text, "\\N") == 0 ? "" : text;
}

static enum role role_of(const struct layout *layout, unsigned int column)
{
	enum role role = ID;

	while (role < NR_ROLES && layout->columns[role] != column)
		role++;
	return role;
}

static unsigned int first_column(const struct row *row)
{
	unsigned int column = 0;

	while (!*row->fields[column])
		column++;
	return column;
}

static unsigned int column_named(const struct row *header, enum role role)
{
	for (unsigned int column = 0; header && column < header->count; column++)
		if (strcasecmp(header->fields[column], role_names[role]) == 0)
			return column;
	return ROW_MAX_FIELDS;
}

static bool names_id_and_when(const struct row *header)
{
	return column_named(header, ID) < ROW_MAX_FIELDS &&
	       column_named(header, WHEN) < ROW_MAX_FIELDS;
}

/*
 * Columns called by a role's name have that role, and the others that of their
 * place. But in "id,when,grace" the third was not meant as a period.
 */
static struct layout layout_of(const struct row *header, unsigned int first)
{
	bool by_name = names_id_and_when(header);
	struct layout layout;

	for (enum role role = ID; role < NR_ROLES; role++)
		layout.columns[role] = column_named(header, role);
	for (enum role role = ID; role < NR_ROLES; role++)
		if (layout.columns[role] == ROW_MAX_FIELDS &&
		    role_of(&layout, first + role) == NR_ROLES &&
		    !(by_name && header && *cell(header, first + role)))
			layout.columns[role] = first + role;
	return layout;
}

/* A column that passed through floating point ends in ".0"; under 10^15 nothing was lost. */
static const char *parse_cell_number(const char *text, __u64 *value)
{
	size_t digits = strspn(text, DIGITS);
	uint64_t number = 0;
	const char *fault;
	char whole[16];

	if (digits && digits < sizeof(whole) && strcmp(text + digits, ".0") == 0) {
		snprintf(whole, sizeof(whole), "%.*s", (int)digits, text);
		text = whole;
	}
	fault = parse_number(text, &number);
	*value = number;
	return fault;
}

static const char *parse_cell(enum role role, const char *text, struct batch_timer *timer)
{
	const char *fault;
	uint64_t ns = 0;

	if (!*text)
		return role <= WHEN ? "is missing" : NULL;
	if (role == ID || role == DATA)
		return parse_cell_number(text, role == ID ? &timer->id : &timer->data);
	fault = role == WHEN ? parse_when(text, &ns, &timer->flags) : parse_duration(text, &ns);
	*(role == WHEN ? &timer->when_ns : &timer->period_ns) = ns;
	return fault;
}

static bool add_row(const struct row *row, const struct layout *layout, struct batch *batch,
		    struct fault *fault)
{
	struct batch_timer timer = { .line = row->line };

	for (enum role role = ID; role < NR_ROLES; role++) {
		const char *text = cell(row, layout->columns[role]);
		const char *cause = parse_cell(role, text, &timer);

		if (cause)
			return fault_at(fault, row->line, "%s '%.60s' %s", role_names[role], text,
					cause);
	}
	for (unsigned int column = 0; column < row->count; column++)
		if (*cell(row, column) && role_of(layout, column) == NR_ROLES)
			return fault_at(fault, row->line,
					"'%.60s' in column %u is not id, when, every or data",
					row->fields[column], column + 1);
	return batch_add(batch, &timer, fault);
}

static bool begins_like_a_value(const char *text)
{
	text += strspn(text, "@+-");
	return isdigit((unsigned char)*text);
}

/* Errs towards data: a mistyped first row must be a fault, not a title that is skipped. */
static bool looks_like_data(const struct row *row, bool under_header)
{
	unsigned int first = first_column(row);

	if (first + 1 == row->count && !under_header && strchr(row->fields[first], ' '))
		return false;
	for (unsigned int column = first; column < row->count; column++)
		if (under_header ? !!strpbrk(row->fields[column], DIGITS) :
				   begins_like_a_value(row->fields[column]))
			return true;
	return false;
}

/*
 * Leaves the first row of data in @batch, if there is one. A bad row is forgiven
 * if a header with id and when follows: it was "Exported,2027-01-31". Rows under
 * such a header are skipped only if they have no digit, as a row of units.
 */
static bool read_heading(struct rows *rows, struct row *row, struct layout *layout,
			 struct batch *batch, unsigned int *heading_rows, struct fault *fault)
{
	bool has_header = false, by_name = false, faulted = false;
	struct fault later;

	for (*heading_rows = 0; *heading_rows <= MAX_HEADING_ROWS; ++*heading_rows) {
		if (!rows_next(rows, row, faulted ? &later : fault))
			return false;
		if (!row->count && (has_header || faulted || !*heading_rows))
			return !faulted;
		if (!row->count)
			break;

		if (names_id_and_when(row)) {
			*layout = layout_of(row, first_column(row));
			has_header = true;
			by_name = true;
			faulted = false;
		} else if (looks_like_data(row, by_name)) {
			if (!has_header)
				*layout = layout_of(NULL, first_column(row));
			if (!faulted && add_row(row, layout, batch, fault))
				return true;
			if (by_name || begins_like_a_value(row->fields[first_column(row)]))
				return false;
			faulted = true;
		} else if (!by_name && row->count > first_column(row) + 1) {
			*layout = layout_of(row, first_column(row));
			has_header = true;
		}
	}
	return !faulted && fault_at(fault, 0, "no rows of id,when[,every[,data]] were found");
}

static bool read_table(struct rows *rows, struct batch *batch, unsigned int *heading_rows,
		       struct fault *fault)
{
	struct layout layout = {};
	struct row row;

	if (!read_heading(rows, &row, &layout, batch, heading_rows, fault))
		return false;
	rows->separator_is_known = true;
	for (;;) {
		if (!rows_next(rows, &row, fault))
			return false;
		if (!row.count)
			return batch_check_ids(batch, fault);
		if (!add_row(&row, &layout, batch, fault))
			return false;
	}
}

bool table_read(FILE *file, struct batch *batch, unsigned int *heading_rows, struct fault *fault)
{
	struct rows rows;
	bool sound;

	if (!rows_open(&rows, file, fault))
		return false;
	sound = read_table(&rows, batch, heading_rows, fault);
	rows_close(&rows);
	return sound;
}
