/* SPDX-License-Identifier: MIT */
/* Wheels whose jobs are in PostgreSQL, and whether their figures can be believed. */
#ifndef CLI_RELAYED_H
#define CLI_RELAYED_H

#include <stdbool.h>
#include <timewheel.h>

enum relay_state {
	RELAY_NONE,		/* the wheel is not relayed */
	RELAY_CURRENT,		/* it has just counted the queue */
	RELAY_UNASKED,		/* it runs, but the caller may not open the wheel */
	RELAY_NO_DATABASE,
	RELAY_SILENT,
	RELAY_GONE,
	NR_RELAY_STATES
};

/* This needs no access to the wheel, and no relay that runs. @name is NULL for a user wheel. */
bool is_relayed(const char *name);
/* Has the relay count the queue and publish that on the wheel. It waits a few seconds at most. */
enum relay_state ask_relay(const char *name);

const char *relay_state_name(enum relay_state state);
/* As in "its relay is not running"; NULL if nothing is wrong with it. */
const char *relay_trouble(enum relay_state state);

/* Each ends the program if the wheel is relayed. */
void refuse_if_relayed(const char *name, const char *action);
void refuse_limits_if_relayed(const char *name);

#endif
