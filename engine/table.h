/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * An array with a word for each block. It is flat, so that finding a block takes
 * one load. When it is nearly full the owner supplies a larger one, which is
 * filled a step at a time and then takes over.
 */
#ifndef TIMEWHEEL_TABLE_H
#define TIMEWHEEL_TABLE_H

#include "base.h"

#define TW_BLOCK_BYTES	4096
#define TW_TABLE_SMALL	8
/* Words copied at once. */
#define TW_TABLE_STEP	((u32)(TW_BLOCK_BYTES / sizeof(long)))

struct tw_table {
	unsigned long *words;
	u32 size;		/* words in use */
	u32 capacity;
	unsigned long *larger;	/* or NULL */
	u32 copied;		/* to that */
	unsigned long small[TW_TABLE_SMALL];
};

/* Memory for the owner to free, if @bytes is not 0. */
struct tw_array {
	void *memory;
	size_t bytes;
};

void tw_table_init(struct tw_table *table);
void tw_table_give(struct tw_table *table, void *memory);
struct tw_array tw_table_catch_up(struct tw_table *table);
struct tw_array tw_table_shrink(struct tw_table *table);

static inline u32 tw_table_next_capacity(const struct tw_table *table)
{
	return max(2 * table->capacity, TW_TABLE_STEP);
}

/* If not 0, tw_table_give() must bring that many bytes before the size grows. */
static inline size_t tw_table_need(const struct tw_table *table)
{
	if (table->larger || table->size + 2 * table->capacity / TW_TABLE_STEP < table->capacity)
		return 0;
	return tw_table_next_capacity(table) * sizeof(long);
}

static inline void tw_table_set(struct tw_table *table, u32 number, unsigned long word)
{
	table->words[number] = word;
	if (table->larger)
		table->larger[number] = word;
}

/* tw_table_catch_up() must follow. */
static inline void tw_table_append(struct tw_table *table, unsigned long word)
{
	tw_table_set(table, table->size++, word);
}

static inline bool tw_table_is_small(const struct tw_table *table)
{
	return table->capacity == TW_TABLE_SMALL;
}

#endif
