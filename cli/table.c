// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "csv.h"
#include "parse.h"
#include "table.h"

#define MAX_HEADING_ROWS	20

enum role { ID, WHEN, EVERY, DATA, NR_ROLES };

static const char *const role_names[NR_ROLES] = { "id", "when", "every", "data" };

/* The column that each role is in; CSV_MAX_FIELDS for none. */
struct layout {
	unsigned int columns[NR_ROLES];
};

static const char *cell(const struct csv_row *row, unsigned int column)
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

static unsigned int first_column(const struct csv_row *row)
{
	unsigned int column = 0;

	while (!*row->fields[column])
		column++;
	return column;
}

/* Columns called by a role's name have that role, and the others that of their place. */
static struct layout layout_of(const struct csv_row *header, unsigned int first)
{
	struct layout layout;

	for (enum role role = ID; role < NR_ROLES; role++) {
		layout.columns[role] = CSV_MAX_FIELDS;
		for (unsigned int column = 0; header && column < header->count; column++)
			if (strcasecmp(header->fields[column], role_names[role]) == 0)
				layout.columns[role] = column;
	}
	for (enum role role = ID; role < NR_ROLES; role++)
		if (layout.columns[role] == CSV_MAX_FIELDS &&
		    role_of(&layout, first + role) == NR_ROLES)
			layout.columns[role] = first + role;
	return layout;
}

/* A column that passed through floating point ends in ".0"; under 10^15 nothing was lost. */
static const char *parse_cell_number(const char *text, __u64 *value)
{
	size_t digits = strspn(text, "0123456789");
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

static const char *parse_cell(enum role role, const char *text, struct timewheel_request *request)
{
	const char *fault;
	uint64_t ns = 0;

	if (!*text)
		return role <= WHEN ? "is missing" : NULL;
	if (role == ID || role == DATA)
		return parse_cell_number(text, role == ID ? &request->id : &request->data);
	fault = role == WHEN ? parse_when(text, &ns, &request->flags) : parse_duration(text, &ns);
	*(role == WHEN ? &request->when_ns : &request->period_ns) = ns;
	return fault;
}

static bool add_row(const struct csv_row *row, const struct layout *layout, struct batch *batch,
		    struct fault *fault)
{
	struct timewheel_request request = {};

	for (enum role role = ID; role < NR_ROLES; role++) {
		const char *text = cell(row, layout->columns[role]);
		const char *cause = parse_cell(role, text, &request);

		if (cause)
			return fault_at(fault, row->line, "%s '%.60s' %s", role_names[role], text,
					cause);
	}
	for (unsigned int column = 0; column < row->count; column++)
		if (*cell(row, column) && role_of(layout, column) == NR_ROLES)
			return fault_at(fault, row->line,
					"'%.60s' in column %u is none of id, when, every and data",
					row->fields[column], column + 1);
	return batch_add(batch, &request, row->line, fault);
}

static bool begins_like_a_value(const char *text)
{
	text += strspn(text, "@+-");
	return isdigit((unsigned char)*text);
}

/* Errs towards data: a mistyped first row must be a fault, not a title that is skipped. */
static bool looks_like_data(const struct csv_row *row)
{
	unsigned int first = first_column(row);
	const char *id = row->fields[first];

	if (first + 1 == row->count)
		return begins_like_a_value(id) && !id[strcspn(id, " ")];
	return begins_like_a_value(id) || begins_like_a_value(row->fields[first + 1]);
}

static bool names_a_role(const struct csv_row *row)
{
	for (unsigned int column = 0; column < row->count; column++)
		for (enum role role = ID; role < NR_ROLES; role++)
			if (strcasecmp(row->fields[column], role_names[role]) == 0)
				return true;
	return false;
}

/*
 * Leaves the first row of data in @row and in @batch, or no row if there is
 * none. A bad row is forgiven if a header follows: it was "Exported,2027-01-31".
 */
static bool read_heading(struct csv *csv, struct csv_row *row, struct layout *layout,
			 struct batch *batch, unsigned int *heading_rows, struct fault *fault)
{
	bool has_header = false, faulted = false;
	struct fault later;

	for (*heading_rows = 0; *heading_rows <= MAX_HEADING_ROWS; ++*heading_rows) {
		if (!csv_read_row(csv, row, faulted ? &later : fault))
			return false;
		if (!row->count && (has_header || faulted || !*heading_rows))
			return !faulted;
		if (!row->count)
			break;

		if (looks_like_data(row)) {
			if (!has_header)
				*layout = layout_of(NULL, first_column(row));
			if (!faulted && add_row(row, layout, batch, fault))
				return true;
			if (begins_like_a_value(row->fields[first_column(row)]))
				return false;
			faulted = true;
		} else if (row->count > first_column(row) + 1 && (!faulted || names_a_role(row))) {
			*layout = layout_of(row, first_column(row));
			has_header = names_a_role(row) ||
				     row->count <= first_column(row) + NR_ROLES;
			faulted = false;
		}
	}
	return !faulted && fault_at(fault, 0, "no rows of id,when[,every[,data]] were found");
}

bool table_read(FILE *file, struct batch *batch, unsigned int *heading_rows, struct fault *fault)
{
	struct layout layout = {};
	struct csv_row row;
	struct csv csv;

	csv_start(&csv, file);
	if (!read_heading(&csv, &row, &layout, batch, heading_rows, fault))
		return false;
	csv.separator_is_known = true;
	for (;;) {
		if (!csv_read_row(&csv, &row, fault))
			return false;
		if (!row.count)
			return batch_check_ids(batch, fault);
		if (!add_row(&row, &layout, batch, fault))
			return false;
	}
}
