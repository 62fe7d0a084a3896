/* SPDX-License-Identifier: MIT */
/*
 * Which row has a key. This is in memory, since an index in the file would have a commit
 * write a whole page for each job with a random key.
 */
#ifndef STORE_KEYS_H
#define STORE_KEYS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* All zero is empty. */
struct row_keys {
	GHashTable *set;
	GArray *undo;	/* NULL unless changes can be undone */
};

/* No row has this number. */
#define NO_ROW	INT64_MIN

int64_t keys_find(const struct row_keys *keys, const char *key);
/* Returns NO_ROW if the key was new. If not, it returns its row, and changes nothing. */
int64_t keys_add(struct row_keys *keys, const char *key, int64_t number);
/* Returns the row that it had. */
int64_t keys_remove(struct row_keys *keys, const char *key);
size_t keys_count(const struct row_keys *keys);

/* What they are now is what a roll-back returns to. Before the first, none can be undone. */
void keys_commit(struct row_keys *keys);
void keys_roll_back(struct row_keys *keys);
void keys_free(struct row_keys *keys);

#endif
