/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Timers name each other by 32-bit references, which are the number of a block
 * and a place in it. That makes their three links half the size of pointers.
 */
#ifndef TIMEWHEEL_REFS_H
#define TIMEWHEEL_REFS_H

#include "directory.h"

#define TW_PLACE_BITS	7
#define TW_PLACES	((u32)BIT(TW_PLACE_BITS))
/* No block has the number 0, so no timer has this reference. */
#define TW_NONE		0

struct tw_refs {
	size_t stride;		/* from one place to the next */
	/* For each block, its address less its first reference's offset; or a free number. */
	struct tw_directory directory;
	u32 free_number;
};

static inline void tw_refs_init(struct tw_refs *refs, size_t stride)
{
	refs->stride = stride;
	refs->free_number = 0;
	tw_directory_init(&refs->directory);
	tw_directory_append(&refs->directory, 0);
}

static __always_inline void *tw_deref(const struct tw_refs *refs, u32 ref)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer could not lie outside its block */
	return (void *)(refs->directory.words[ref >> TW_PLACE_BITS] + ref * refs->stride);
}

static inline bool tw_refs_are_used_up(const struct tw_refs *refs)
{
	return !refs->free_number && refs->directory.size > U32_MAX / TW_PLACES;
}

/* Numbers a block whose places begin at @first, and returns the reference to that. */
static inline u32 tw_refs_add_block(struct tw_refs *refs, void *first)
{
	u32 number = refs->free_number ?: refs->directory.size++, ref = number * TW_PLACES;

	if (refs->free_number)
		refs->free_number = refs->directory.words[number];
	tw_directory_set(&refs->directory, number, (unsigned long)first - ref * refs->stride);
	return ref;
}

static inline void tw_refs_remove_block(struct tw_refs *refs, u32 ref)
{
	tw_directory_set(&refs->directory, ref / TW_PLACES, refs->free_number);
	refs->free_number = ref / TW_PLACES;
}

#endif
