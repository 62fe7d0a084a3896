/* SPDX-License-Identifier: MIT */
/* The named wheels' figures: from sysfs, which anyone may read, or from their servers. */
#ifndef CLI_FIGURES_H
#define CLI_FIGURES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "cli/relayed.h"

struct figures {
	char *name;
	GHashTable *files;	/* the text of each by its name, less the last newline */
	int err;		/* why its server gave none; it may still have "keeper" */
	enum relay_state relay;	/* only read_all_figures() asks relays */
};

/* Every wheel's name in order, and its figures. Each is for g_ptr_array_unref(). */
GPtrArray *list_wheels(void);
GPtrArray *read_all_figures(void);
/* NULL if there is no such wheel, or it is coming or going. */
struct figures *read_figures(const char *name);
void figures_free(void *pointer);

/* False if those of its jobs are missing, or are what a relay said before its trouble. */
bool has_job_figures(const struct figures *wheel);
/* For a file that is not there, these give NULL and 0. */
const char *figure_text(const struct figures *wheel, const char *file);
uint64_t figure_number(const struct figures *wheel, const char *file);
/* A TIMEWHEEL_KEEPER_*. */
uint32_t keeper_state_in(const struct figures *wheel);

/* Its node or its socket, for g_free(). */
char *node_of(const char *name);
bool wheel_exists(const char *name);
/* TIMEWHEEL_KEEPER_NONE also if there is no such wheel. */
uint32_t keeper_state_of(const char *name);

#endif
