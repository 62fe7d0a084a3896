/* SPDX-License-Identifier: MIT */
/* The blocks that the engine of an in-process wheel lives on. The owner keeps calls apart. */
#ifndef TIMEWHEEL_BLOCKS_H
#define TIMEWHEEL_BLOCKS_H

#include "engine/pool.h"

/* So many come from malloc's heap, so that a small wheel needs no mapping. */
#define TW_HEAP_BLOCKS		16
/* Free blocks keep their memory while they outnumber those in use by no more than this. */
#define TW_SPARE_BLOCKS		64

struct tw_region;

/* A free block is "spare" while it has memory behind it. */
struct tw_blocks {
	struct list_head with_spare, with_room;	/* regions; a full one is on neither */
	struct tw_region *empty;		/* one stays, for a wheel that hovers there */
	size_t used, spare;			/* blocks in regions */
	unsigned int nr_from_heap;
	void *from_heap[TW_HEAP_BLOCKS];
};

void tw_blocks_init(struct tw_blocks *blocks);
/* TW_BLOCK_BYTES long and aligned to that, or NULL. */
void *tw_blocks_alloc(struct tw_blocks *blocks);
void tw_blocks_free(struct tw_blocks *blocks, void *block);
/* Once every block is free. */
void tw_blocks_destroy(struct tw_blocks *blocks);

#endif
