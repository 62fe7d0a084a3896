/* SPDX-License-Identifier: MIT */
/* Which program watch runs for a key. */
#ifndef CLI_HANDLERS_H
#define CLI_HANDLERS_H

#include <glib.h>

#include "cli/options.h"

struct handlers {
	GPtrArray *prefixes;
	GPtrArray *commands;	/* for each of those, its words */
};

/* From --handler and the operands. A program that is missing ends ours. */
struct handlers handlers_from(const struct invocation *call);
/* NULL if there is none. */
char **command_for(const struct handlers *handlers, const char *key);
void handlers_free(struct handlers *handlers);

#endif
