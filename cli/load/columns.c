// SPDX-License-Identifier: MIT
#include <glib.h>
#include <strings.h>

#include "cli/load/columns.h"
#include "lib/vocabulary.h"

static const char *const usual_names[NR_ROLES][5] = {
	[ROLE_ID] = { "id", "key" },
	[ROLE_WHEN] = { "when" },
	[ROLE_EVERY] = { "every", "period", "interval", "repeat" },
	[ROLE_DATA] = { "data" },
	[ROLE_PAYLOAD] = { "payload" },
	[ROLE_CRON] = { "cron" },
	[ROLE_ZONE] = { "zone" },
};

const char *role_name(enum role role)
{
	return usual_names[role][0];
}

enum role role_of(const struct columns *columns, unsigned int column)
{
	enum role role = 0;

	while (role < NR_ROLES && columns->of[role] != column)
		role++;
	return role;
}

/* Users count from 1. */
static unsigned int column_numbered(const char *choice)
{
	uint64_t number;

	if (!choice || !tw_read_number(choice, &number) || !number || number > ROW_MAX_CELLS)
		return NO_COLUMN;
	return number - 1;
}

bool choices_need_a_header(const struct column_choices *choices)
{
	for (enum role role = 0; role < NR_ROLES; role++) {
		const char *choice = choices->names[role];

		if (choice && *choice && column_numbered(choice) == NO_COLUMN)
			return true;
	}
	return false;
}

static unsigned int column_named(const struct row *header, const char *name)
{
	for (unsigned int column = 0; *name && column < header->count; column++)
		if (strcasecmp(header->cells[column].text, name) == 0)
			return column;
	return NO_COLUMN;
}

static void take_numbers(struct columns *columns, const struct column_choices *choices)
{
	*columns = (struct columns){};
	for (enum role role = 0; role < NR_ROLES; role++) {
		columns->of[role] = column_numbered(choices->names[role]);
		if (columns->of[role] != NO_COLUMN)
			columns->width = MAX(columns->width, columns->of[role] + 1);
	}
}

/* Does nothing if the role or the column is taken. */
static void offer(struct columns *columns, enum role role, unsigned int column)
{
	if (column < NO_COLUMN && columns->of[role] == NO_COLUMN &&
	    role_of(columns, column) == NR_ROLES)
		columns->of[role] = column;
}

/* Numbers alone would make a header of any row. */
static bool is_a_header(const struct columns *found, const struct column_choices *choices)
{
	bool has_a_name = false;

	for (enum role role = 0; role < NR_ROLES; role++)
		if (found->of[role] != NO_COLUMN &&
		    column_numbered(choices->names[role]) == NO_COLUMN)
			has_a_name |= choices->names[role] || role <= ROLE_WHEN || role == ROLE_CRON;
	return has_a_name && found->of[ROLE_ID] != NO_COLUMN &&
	       (found->of[ROLE_WHEN] != NO_COLUMN || found->of[ROLE_CRON] != NO_COLUMN);
}

bool columns_by_name(struct columns *columns, const struct row *header,
		     const struct column_choices *choices)
{
	struct columns found;

	take_numbers(&found, choices);
	for (enum role role = 0; role < NR_ROLES; role++)
		if (choices->names[role] && found.of[role] == NO_COLUMN)
			found.of[role] = column_named(header, choices->names[role]);
	for (enum role role = 0; role < NR_ROLES; role++)
		for (const char *const *name = usual_names[role]; *name; name++)
			if (!choices->names[role])
				offer(&found, role, column_named(header, *name));
	if (!is_a_header(&found, choices))
		return false;
	/* Without rules, a column 'zone' may mean anything, such as a delivery area. */
	if (found.of[ROLE_CRON] == NO_COLUMN && !choices->names[ROLE_ZONE])
		found.of[ROLE_ZONE] = NO_COLUMN;

	for (unsigned int column = 0; column < header->count; column++)
		g_strlcpy(found.names[column], header->cells[column].text, sizeof(*found.names));
	found.width = MAX(found.width, header->count);
	found.by_name = true;
	*columns = found;
	return true;
}

void columns_by_place(struct columns *columns, unsigned int first,
		      const struct column_choices *choices)
{
	enum role places;

	take_numbers(columns, choices);
	/* Once columns are numbered, the third and fourth may be anything. */
	places = columns->width ? ROLE_EVERY : NR_PLACES;
	for (enum role role = 0; role < NR_PLACES && first + role < NO_COLUMN; role++) {
		if (!choices->names[role] && role < places)
			offer(columns, role, first + role);
		else if (choices->names[role] && !*choices->names[role])
			columns->width = MAX(columns->width, first + role + 1);
	}
}
