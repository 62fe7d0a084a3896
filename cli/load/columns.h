/* SPDX-License-Identifier: MIT */
/* Which column of a table means what. */
#ifndef CLI_LOAD_COLUMNS_H
#define CLI_LOAD_COLUMNS_H

#include "cli/load/rows.h"

#define NO_COLUMN	ROW_MAX_CELLS

/* In the order of their places. From the payload on they have none: any column would pass. */
enum role {
	ROLE_ID, ROLE_WHEN, ROLE_EVERY, ROLE_DATA, ROLE_PAYLOAD, ROLE_CRON, ROLE_ZONE, ROLE_TIME,
	NR_ROLES
};

#define NR_PLACES	ROLE_PAYLOAD

/* The user's name or number for each role's column: NULL for the usual, "" for no column. */
struct column_choices {
	const char *names[NR_ROLES];
};

struct columns {
	unsigned int of[NR_ROLES];
	bool by_name;			/* there is a header */
	unsigned int width;		/* a column before this that has no role is ignored */
	char names[ROW_MAX_CELLS][64];	/* cut short, for messages */
	bool filled[ROW_MAX_CELLS];	/* a row had a value there */
};

/* Its option is --NAME-column. */
const char *role_name(enum role role);
/* Returns NR_ROLES for a column that is left over. */
enum role role_of(const struct columns *columns, unsigned int column);

static inline bool role_has_name(const struct columns *columns, enum role role, const char *name)
{
	return columns->of[role] != NO_COLUMN &&
	       g_ascii_strcasecmp(columns->names[columns->of[role]], name) == 0;
}

bool choices_need_a_header(const struct column_choices *choices);

/* Returns false, and leaves @columns alone, unless @header gives the id, and a time or rule. */
bool columns_by_name(struct columns *columns, const struct row *header,
		     const struct column_choices *choices);
/* Refuses a @header in which two columns have a name of one role. */
bool columns_are_distinct(const struct columns *columns, const struct row *header,
			  const struct column_choices *choices, struct fault *fault);
/* For a file with no header. Places count from column @first. */
void columns_by_place(struct columns *columns, unsigned int first,
		      const struct column_choices *choices);

#endif
