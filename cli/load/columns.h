/* SPDX-License-Identifier: MIT */
/* Which column of a table means what. */
#ifndef CLI_LOAD_COLUMNS_H
#define CLI_LOAD_COLUMNS_H

#include "cli/load/rows.h"

#define NO_COLUMN	ROW_MAX_CELLS

/* In the order of their places. The last three have none: a stray column would pass for one. */
enum role {
	ROLE_ID, ROLE_WHEN, ROLE_EVERY, ROLE_DATA, ROLE_PAYLOAD, ROLE_CRON, ROLE_ZONE, NR_ROLES
};

#define NR_PLACES	ROLE_PAYLOAD

/* The user's name for each role's column: NULL for the usual ones, "" for no column. */
struct column_choices {
	const char *names[NR_ROLES];
};

struct columns {
	unsigned int of[NR_ROLES];
	bool guessed[NR_ROLES];		/* there is a header, and it does not say so */
	bool by_name;
	unsigned int width;		/* of the header; 0 without one */
	char names[ROW_MAX_CELLS][64];	/* cut short, for messages */
	bool filled[ROW_MAX_CELLS];	/* a row had a value there */
};

const char *role_name(enum role role);
/* Returns NR_ROLES for a column that is left over. */
enum role role_of(const struct columns *columns, unsigned int column);
bool any_column_is_chosen(const struct column_choices *choices);

/* Returns false, and leaves @columns alone, unless @header names the id, and a time or rule. */
bool columns_by_name(struct columns *columns, const struct row *header,
		     const struct column_choices *choices);
/* @header may be NULL. Places count from column @first. */
void columns_by_place(struct columns *columns, const struct row *header, unsigned int first);

#endif
