// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "directory.h"

void tw_directory_init(struct tw_directory *directory)
{
	*directory = (struct tw_directory){ directory->small, .capacity = TW_DIRECTORY_SMALL };
}

/* Takes the larger array that it needs. The caller then calls tw_directory_catch_up(). */
void tw_directory_give(struct tw_directory *directory, void *memory)
{
	directory->larger = memory;
	directory->copied = 0;
}

static struct tw_array switch_to(struct tw_directory *directory, unsigned long *words, u32 capacity)
{
	struct tw_array old = { directory->words };

	if (!tw_directory_is_small(directory))
		old.bytes = directory->capacity * sizeof(long);
	directory->words = words;
	directory->capacity = capacity;
	return old;
}

/* Takes a step in filling the larger array. The last one returns the array before it. */
struct tw_array tw_directory_catch_up(struct tw_directory *directory)
{
	u32 count = min(directory->capacity - directory->copied, TW_DIRECTORY_STEP);
	unsigned long *larger = directory->larger;

	if (!larger)
		return (struct tw_array){};
	memcpy(larger + directory->copied, directory->words + directory->copied,
	       count * sizeof(long));
	directory->copied += count;
	if (directory->copied < directory->capacity)
		return (struct tw_array){};
	directory->larger = NULL;
	return switch_to(directory, larger, tw_directory_next_capacity(directory));
}

/* For a size that fits the small array. Each call returns one more of the others. */
struct tw_array tw_directory_shrink(struct tw_directory *directory)
{
	size_t larger_bytes = tw_directory_next_capacity(directory) * sizeof(long);
	struct tw_array unfinished = { directory->larger, larger_bytes };

	directory->larger = NULL;
	if (unfinished.memory)
		return unfinished;
	if (!tw_directory_is_small(directory))
		memcpy(directory->small, directory->words, sizeof(directory->small));
	return switch_to(directory, directory->small, TW_DIRECTORY_SMALL);
}
