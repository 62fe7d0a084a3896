// SPDX-License-Identifier: MIT
#include <glib.h>
#include <strings.h>

#include "cli/load/columns.h"
#include "lib/vocabulary.h"

static const char *const usual_names[NR_ROLES][6] = {
	[ROLE_ID] = { "id", "key" },
	[ROLE_WHEN] = { "when" },
	[ROLE_EVERY] = { "every", "period", "interval", "repeat", "period_ns" },
	[ROLE_DATA] = { "data" },
	[ROLE_PAYLOAD] = { "payload", "payload_base64" },
	[ROLE_CRON] = { "cron" },
	[ROLE_ZONE] = { "zone", "timezone", "tz", "tzid", "utc_offset" },
	[ROLE_TIME] = { "time", "time_of_day" },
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

/* "Time Zone", "time_zone" and "timezone" are one name. */
static bool is_same_name(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, " _-");
		b += strspn(b, " _-");
		if (g_ascii_tolower(*a) != g_ascii_tolower(*b) || !*a)
			return *a == *b;
	}
}

/* A name that the user chose must be spelt as the header has it, but for case. */
static unsigned int column_named(const struct row *header, const char *name, bool is_chosen,
				 unsigned int from)
{
	for (unsigned int column = from; *name && column < header->count; column++)
		if (is_chosen ? strcasecmp(header->cells[column].text, name) == 0 :
				is_same_name(header->cells[column].text, name))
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
			has_a_name |= choices->names[role] || role <= ROLE_WHEN ||
				      role == ROLE_CRON;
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
			found.of[role] = column_named(header, choices->names[role], true, 0);
	for (enum role role = 0; role < NR_ROLES; role++)
		for (const char *const *name = usual_names[role]; *name; name++)
			if (!choices->names[role])
				offer(&found, role, column_named(header, *name, false, 0));
	if (!is_a_header(&found, choices))
		return false;

	for (unsigned int column = 0; column < header->count; column++)
		g_strlcpy(found.names[column], header->cells[column].text, sizeof(*found.names));
	found.width = MAX(found.width, header->count);
	found.by_name = true;
	*columns = found;
	return true;
}

/* A column that is left over, though it has a name of @role. A key beside an id is no rival. */
static unsigned int rival_for(enum role role, const struct columns *columns,
			      const struct row *header, const char *choice)
{
	unsigned int taken = columns->of[role], rival;

	if (taken >= header->count || column_numbered(choice) != NO_COLUMN)
		return NO_COLUMN;
	rival = column_named(header, header->cells[taken].text, choice, taken + 1);
	for (const char *const *name = usual_names[role]; *name; name++)
		if (!choice && role != ROLE_ID && (rival == NO_COLUMN || rival == taken))
			rival = column_named(header, *name, false, 0);
	return rival != NO_COLUMN && role_of(columns, rival) == NR_ROLES ? rival : NO_COLUMN;
}

bool columns_are_distinct(const struct columns *columns, const struct row *header,
			  const struct column_choices *choices, struct fault *fault)
{
	for (enum role role = 0; role < NR_ROLES; role++) {
		unsigned int taken = columns->of[role];
		unsigned int rival = rival_for(role, columns, header, choices->names[role]);

		if (rival != NO_COLUMN)
			return fault_at(fault, header->line, "columns %u '%s' and %u '%s' mean the "
					"same; choose one, as with --%s-column %u", taken + 1,
					columns->names[taken], rival + 1, columns->names[rival],
					role_name(role), taken + 1);
	}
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
