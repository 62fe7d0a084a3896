// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "table.h"

void tw_table_init(struct tw_table *table)
{
	*table = (struct tw_table){ table->small, .capacity = TW_TABLE_SMALL };
}

/* tw_table_catch_up() must follow. */
void tw_table_give(struct tw_table *table, void *memory)
{
	table->larger = memory;
	table->copied = 0;
}

static struct tw_array switch_to(struct tw_table *table, unsigned long *words, u32 capacity)
{
	struct tw_array old = { table->words };

	if (!tw_table_is_small(table))
		old.bytes = table->capacity * sizeof(long);
	table->words = words;
	table->capacity = capacity;
	return old;
}

/* Takes a step in filling the larger array. The last one returns the array before it. */
struct tw_array tw_table_catch_up(struct tw_table *table)
{
	u32 count = min(table->capacity - table->copied, TW_TABLE_STEP);
	unsigned long *larger = table->larger;

	if (!larger)
		return (struct tw_array){};
	memcpy(larger + table->copied, table->words + table->copied, count * sizeof(long));
	table->copied += count;
	if (table->copied < table->capacity)
		return (struct tw_array){};
	table->larger = NULL;
	return switch_to(table, larger, tw_table_next_capacity(table));
}

/* For a size that fits the small array. Each call returns one more of the others. */
struct tw_array tw_table_shrink(struct tw_table *table)
{
	size_t larger_bytes = tw_table_next_capacity(table) * sizeof(long);
	struct tw_array unfinished = { table->larger, larger_bytes };

	table->larger = NULL;
	if (unfinished.memory)
		return unfinished;
	if (!tw_table_is_small(table))
		memcpy(table->small, table->words, sizeof(table->small));
	return switch_to(table, table->small, TW_TABLE_SMALL);
}
