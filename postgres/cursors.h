/* SPDX-License-Identifier: MIT */
/* A listing goes on after a key, but its cursor is a number. These are the latest of both. */
#ifndef POSTGRES_CURSORS_H
#define POSTGRES_CURSORS_H

#include <stdint.h>

struct cursors *cursors_new(void);
/* A @key of NULL is the end. */
uint64_t cursors_add(struct cursors *cursors, const char *key);
/* Empty at the start; NULL if the cursor is too old, or another relay's. */
const char *cursors_key(const struct cursors *cursors, uint64_t cursor);

#endif
