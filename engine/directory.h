/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * An array with a word for each block. It is flat, so that finding a block takes
 * one load. When it is nearly full the owner supplies a larger one, which is
 * filled a step at a time and then takes over.
 */
#ifndef TIMEWHEEL_DIRECTORY_H
#define TIMEWHEEL_DIRECTORY_H

#include "base.h"

#define TW_BLOCK_BYTES	4096
#define TW_DIRECTORY_SMALL	8
/* Words copied at once. */
#define TW_DIRECTORY_STEP	((u32)(TW_BLOCK_BYTES / sizeof(long)))

struct tw_directory {
	unsigned long *words;
	u32 size;		/* words in use */
	u32 capacity;
	unsigned long *larger;	/* or NULL */
	u32 copied;		/* to that */
	unsigned long small[TW_DIRECTORY_SMALL];
};

/* Memory for the owner to free, if @bytes is not 0. */
struct tw_array {
	void *memory;
	size_t bytes;
};

void tw_directory_init(struct tw_directory *directory);
void tw_directory_give(struct tw_directory *directory, void *memory);
struct tw_array tw_directory_catch_up(struct tw_directory *directory);
struct tw_array tw_directory_shrink(struct tw_directory *directory);

static inline u32 tw_directory_next_capacity(const struct tw_directory *directory)
{
	return max(2 * directory->capacity, TW_DIRECTORY_STEP);
}

/* If not 0, tw_directory_give() must bring that many bytes before the size grows. */
static inline size_t tw_directory_need(const struct tw_directory *directory)
{
	u32 steps_to_copy = 2 * directory->capacity / TW_DIRECTORY_STEP;

	if (directory->larger || directory->size + steps_to_copy < directory->capacity)
		return 0;
	return tw_directory_next_capacity(directory) * sizeof(long);
}

static inline void tw_directory_set(struct tw_directory *directory, u32 number, unsigned long word)
{
	directory->words[number] = word;
	if (directory->larger)
		directory->larger[number] = word;
}

/* The caller then calls tw_directory_catch_up(), so that a larger array is ready in time. */
static inline void tw_directory_append(struct tw_directory *directory, unsigned long word)
{
	tw_directory_set(directory, directory->size++, word);
}

static inline bool tw_directory_is_small(const struct tw_directory *directory)
{
	return directory->capacity == TW_DIRECTORY_SMALL;
}

#endif
