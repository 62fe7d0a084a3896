// SPDX-License-Identifier: MIT
#include <glib.h>
#include <strings.h>

#include "cli/load/columns.h"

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

bool any_column_is_chosen(const struct column_choices *choices)
{
	for (enum role role = 0; role < NR_ROLES; role++)
		if (choices->names[role])
			return true;
	return false;
}

static unsigned int column_named(const struct row *header, const char *name)
{
	for (unsigned int column = 0; header && *name && column < header->count; column++)
		if (strcasecmp(header->cells[column].text, name) == 0)
			return column;
	return NO_COLUMN;
}

static bool is_usual_name(const char *name, enum role role)
{
	for (const char *const *usual = usual_names[role]; *usual; usual++)
		if (strcasecmp(name, *usual) == 0)
			return true;
	return false;
}

static void begin(struct columns *columns, const struct row *header)
{
	*columns = (struct columns){ .width = header ? header->count : 0 };
	for (enum role role = 0; role < NR_ROLES; role++)
		columns->of[role] = NO_COLUMN;
	for (unsigned int column = 0; column < columns->width; column++)
		g_strlcpy(columns->names[column], header->cells[column].text,
			  sizeof(*columns->names));
}

/* Does nothing if the role or the column is taken. */
static void offer(struct columns *columns, enum role role, unsigned int column)
{
	if (column >= NO_COLUMN || columns->of[role] != NO_COLUMN ||
	    role_of(columns, column) != NR_ROLES)
		return;
	columns->of[role] = column;
	columns->guessed[role] = columns->width && !is_usual_name(columns->names[column], role);
}

bool columns_by_name(struct columns *columns, const struct row *header,
		     const struct column_choices *choices)
{
	unsigned int first = row_first_column(header);
	struct columns found;
	bool has_rules, may_go_on;

	begin(&found, header);
	for (enum role role = 0; role < NR_ROLES; role++)
		if (choices->names[role])
			found.of[role] = column_named(header, choices->names[role]);
	for (enum role role = 0; role < NR_ROLES; role++)
		for (const char *const *name = usual_names[role]; *name; name++)
			if (!choices->names[role])
				offer(&found, role, column_named(header, *name));
	has_rules = found.of[ROLE_CRON] != NO_COLUMN;
	if (found.of[ROLE_ID] == NO_COLUMN || (found.of[ROLE_WHEN] == NO_COLUMN && !has_rules))
		return false;
	/* Without rules, a column 'zone' may mean anything, such as a delivery area. */
	if (!has_rules && !choices->names[ROLE_ZONE])
		found.of[ROLE_ZONE] = NO_COLUMN;

	/* Rows of id,when,every,data may stand under a header of only id,when. */
	may_go_on = !any_column_is_chosen(choices) && found.of[ROLE_PAYLOAD] == NO_COLUMN &&
		    !has_rules;
	for (enum role role = 0; role < NR_PLACES && may_go_on; role++)
		if (!*row_value(header, first + role))
			offer(&found, role, first + role);
	found.by_name = true;
	*columns = found;
	return true;
}

void columns_by_place(struct columns *columns, const struct row *header, unsigned int first)
{
	begin(columns, header);
	for (enum role role = 0; role < NR_PLACES; role++)
		offer(columns, role, column_named(header, role_name(role)));
	for (enum role role = 0; role < NR_PLACES; role++)
		offer(columns, role, first + role);

	/* In "due_at,id" and "when,order", the two have changed places. */
	offer(columns, ROLE_WHEN, first + ROLE_ID);
	offer(columns, ROLE_ID, first + ROLE_WHEN);
}
