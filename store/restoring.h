/* SPDX-License-Identifier: MIT */
/* Setting a database's timers in a wheel, a batch at a time. A failure ends the program. */
#ifndef STORE_RESTORING_H
#define STORE_RESTORING_H

#include "store/store.h"

struct restoring;

struct restoring *restoring_new(struct store *store, struct timewheel *wheel,
				const struct stored_wheel *stored);
void restoring_free(struct restoring *restoring);

/* Read all of the feed before each call. Returns false once every timer has been set. */
bool restore_some(struct restoring *restoring);
/* For a timer whose row has just been deleted, and which may be in the batch. */
void restoring_forget(struct restoring *restoring, const char *key);

#endif
