/* SPDX-License-Identifier: MIT */
/* Bringing a store up to date from the spool that a killed server left beside it. */
#ifndef STORE_REPLAY_H
#define STORE_REPLAY_H

#include "store/store.h"

/* As store_claim(), for the wheel @name. The file then has what the spool had, and that is gone. */
int store_claim_whole(struct store *store, const char *path, const char *name, enum depth depth);

/* Whether @from, which is open to read and has no writer, lacks changes that its spool has. */
bool store_needs_replay(struct store *from);
/* Commits those to @to, which has the rows of @from. */
int store_replay(struct store *to, const struct store *from);

#endif
