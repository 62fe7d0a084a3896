/* SPDX-License-Identifier: MIT */
/* Wheels that a server hosts. The shared library exports none of this. */
#ifndef LIB_SERVED_H
#define LIB_SERVED_H

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

#include "timewheel.h"

#define TW_SOCKET_SUFFIX	".sock"
/* How long a call waits for a server that is stopped or stuck. Syncs, clears and waits go on. */
#define TW_PATIENCE_S		TIMEWHEEL_PATIENCE_S

/* Where every named wheel is; NULL if they are the module's. */
static inline const char *tw_served_folder(void)
{
	const char *folder = secure_getenv("TIMEWHEEL_DIR");

	return folder && *folder ? folder : NULL;
}

/* As timewheel_open_named(), where there is such a folder. */
int tw_open_served(struct timewheel **wheel, const char *name, unsigned int flags, int patience_s);

/* Whether its requests and queries wait for another process: a server or a relay. */
bool tw_is_remote(const struct timewheel *wheel);
/* As timewheel_describe(), but for a relayed wheel it gives the figures that it has. */
int tw_describe_at_once(struct timewheel *wheel, struct timewheel_status *status);
/* Returns once the relay has counted its queue and published that, or with why it has not. */
int tw_refresh_figures(struct timewheel *wheel);

/* Whether no server runs. Then no lease runs out, since the next server renews each. */
static inline bool tw_server_is_down(int err)
{
	return err == -ECONNREFUSED || err == -ECONNRESET;
}

/* Whether a call that got @err from a server or a relay is worth making again later. */
static inline bool tw_server_is_away(int err)
{
	return tw_server_is_down(err) || err == -ETIMEDOUT || err == -EUSERS || err == -ENOBUFS ||
	       err == -ENOTCONN;
}

/* The cause and the remedy, for an error that only a served wheel gives; else NULL. */
const char *tw_explain_served(int err);

#endif
