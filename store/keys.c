// SPDX-License-Identifier: MIT
#include <string.h>

#include "lib/vocabulary.h"
#include "store/keys.h"

/* The set points to the text, so that any string can be looked up. */
struct entry {
	int64_t number;
	char key[];
};

struct undo {
	struct entry *entry;
	bool was_added;
};

static struct entry *entry_of(void *key)
{
	return key - offsetof(struct entry, key);
}

int64_t keys_find(const struct row_keys *keys, const char *key)
{
	void *found = keys->set ? g_hash_table_lookup(keys->set, key) : NULL;

	return found ? entry_of(found)->number : NO_ROW;
}

static void note_change(struct row_keys *keys, struct undo change)
{
	if (keys->undo)
		g_array_append_val(keys->undo, change);
	else if (!change.was_added)
		g_free(change.entry);
}

int64_t keys_add(struct row_keys *keys, const char *key, int64_t number)
{
	int64_t old = keys_find(keys, key);
	size_t size = strlen(key) + 1;
	struct entry *entry;

	if (old != NO_ROW)
		return old;
	if (!keys->set)
		keys->set = g_hash_table_new(tw_hash_key, g_str_equal);
	entry = g_malloc(sizeof(*entry) + size);
	entry->number = number;
	g_hash_table_add(keys->set, memcpy(entry->key, key, size));
	note_change(keys, (struct undo){ entry, true });
	return NO_ROW;
}

int64_t keys_remove(struct row_keys *keys, const char *key)
{
	int64_t number;
	void *found;

	if (!keys->set || !g_hash_table_steal_extended(keys->set, key, &found, NULL))
		return NO_ROW;
	number = entry_of(found)->number;
	note_change(keys, (struct undo){ entry_of(found), false });
	return number;
}

size_t keys_count(const struct row_keys *keys)
{
	return keys->set ? g_hash_table_size(keys->set) : 0;
}

void keys_commit(struct row_keys *keys)
{
	if (!keys->undo)
		keys->undo = g_array_new(false, false, sizeof(struct undo));
	for (size_t i = 0; i < keys->undo->len; i++) {
		struct undo *change = &g_array_index(keys->undo, struct undo, i);

		if (!change->was_added)
			g_free(change->entry);
	}
	g_array_set_size(keys->undo, 0);
}

void keys_roll_back(struct row_keys *keys)
{
	if (!keys->undo)
		return;
	for (size_t i = keys->undo->len; i--;) {
		struct undo *change = &g_array_index(keys->undo, struct undo, i);

		if (change->was_added) {
			g_hash_table_remove(keys->set, change->entry->key);
			g_free(change->entry);
		} else {
			g_hash_table_add(keys->set, change->entry->key);
		}
	}
	g_array_set_size(keys->undo, 0);
}

static void free_entry(void *key, void *value, void *unused)
{
	g_free(entry_of(key));
}

void keys_free(struct row_keys *keys)
{
	keys_commit(keys);
	g_array_unref(keys->undo);
	if (keys->set) {
		g_hash_table_foreach(keys->set, free_entry, NULL);
		g_hash_table_unref(keys->set);
	}
	*keys = (struct row_keys){};
}
