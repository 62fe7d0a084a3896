/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The rings of a timing wheel; docs/design.md has a drawing. Time is an
 * argument, in ticks. There are no locks, clocks or allocations here.
 */
#ifndef TIMEWHEEL_WHEEL_H
#define TIMEWHEEL_WHEEL_H

#include "engine/base.h"

#define TW_MIN_SLOTS	8
#define TW_MAX_RINGS	17	/* enough for 2^50 ticks on 8 slots */
#define TW_NEVER	U64_MAX

/* Due entries are counted by this flag. The others are the owner's alone. */
#define TW_HAS_RECEIPT	1

struct tw_entry {
	struct list_head link;
	u64 flags : 9;
	u64 ring : 5;	/* while not due */
	u64 tick : 50;
};

/* Two rounds of slots: the one the hand is in, and the next. */
struct tw_ring {
	u64 end;		/* the first tick beyond both rounds */
	struct list_head *slots;
	unsigned long *occupied;
	unsigned int shift;	/* a slot is 1 << shift ticks wide */
	unsigned int mask;	/* slots in both rounds, less one */
};

struct tw_tally {
	u32 by_receipt[2];
};

struct tw_rings {
	u64 hand;		/* entries up to this tick are due */
	u64 next;		/* turning has nothing to do before this tick */
	u64 urgent;		/* and what it has to do makes nothing late before this */
	struct list_head due;
	struct tw_tally due_tally;
	/* Both are set here, and cleared by the owner. */
	bool newly_due;
	bool sooner;		/* adding has lowered next or urgent */
	unsigned int nr_rings;
	/* One for each slot of ring 0, so that expiry walks no list. */
	struct tw_tally *tallies;
	struct tw_ring ring[TW_MAX_RINGS];
	struct list_head storage[];
};

size_t tw_rings_bytes(unsigned int slots, u64 last_tick);
void tw_rings_init(struct tw_rings *rings, unsigned int slots, u64 last_tick, u64 hand);
void tw_rings_occupy(struct tw_rings *rings, struct tw_ring *ring, u64 tick);
void tw_rings_turn(struct tw_rings *rings, u64 now, int budget);
void tw_rings_rewind(struct tw_rings *rings, u64 hand, struct list_head *entries);
void tw_rings_locate(const struct tw_rings *rings, const struct tw_entry *entry,
		     u32 *slot, u64 *rounds);

static inline bool tw_rings_is_due(const struct tw_rings *rings, const struct tw_entry *entry)
{
	return entry->tick <= rings->hand;
}

static inline u32 tw_rings_due_count(const struct tw_rings *rings)
{
	return rings->due_tally.by_receipt[0] + rings->due_tally.by_receipt[1];
}

static inline unsigned int tw_slot_index(const struct tw_ring *ring, u64 tick)
{
	return (tick >> ring->shift) & ring->mask;
}

/* An entry whose tick the hand has passed goes to the end of the due list. */
static __always_inline void tw_rings_add(struct tw_rings *rings, struct tw_entry *entry, u64 tick,
					 unsigned int flags)
{
	unsigned int has_receipt = flags & TW_HAS_RECEIPT;
	struct tw_ring *ring = rings->ring;
	struct list_head *list = &rings->due;
	unsigned int level = 0;

	if (tick <= rings->hand) {
		rings->due_tally.by_receipt[has_receipt]++;
		rings->newly_due = true;
	} else {
		for (; tick >= ring->end; ring++)
			level++;
		if (!level)
			rings->tallies[tick & ring->mask].by_receipt[has_receipt]++;
		list = &ring->slots[tw_slot_index(ring, tick)];
		if (list_empty(list))
			tw_rings_occupy(rings, ring, tick);
	}
	*entry = (struct tw_entry){ .flags = flags, .ring = level, .tick = tick };
	list_add_tail(&entry->link, list);
}

/* Leaves rings->next alone: a needless turn costs less than a search here. */
static __always_inline void tw_rings_del(struct tw_rings *rings, struct tw_entry *entry)
{
	unsigned int has_receipt = entry->flags & TW_HAS_RECEIPT;
	struct tw_ring *ring = &rings->ring[entry->ring];

	if (tw_rings_is_due(rings, entry)) {
		rings->due_tally.by_receipt[has_receipt]--;
	} else {
		if (!entry->ring)
			rings->tallies[entry->tick & ring->mask].by_receipt[has_receipt]--;
		if (entry->link.next == entry->link.prev)
			__clear_bit(tw_slot_index(ring, entry->tick), ring->occupied);
	}
	__list_del_entry(&entry->link);
}

/* For an owner that reads no tally. The entry may have been moved to a list of its own. */
static inline void tw_rings_del_uncounted(struct tw_rings *rings, struct tw_entry *entry)
{
	struct tw_ring *ring = &rings->ring[entry->ring];
	unsigned int index = tw_slot_index(ring, entry->tick);

	list_del(&entry->link);
	if (list_empty(&ring->slots[index]))
		__clear_bit(index, ring->occupied);
}

/* For an entry that has been copied to @entry. It keeps its place in the order. */
static inline void tw_rings_moved(struct tw_entry *entry)
{
	entry->link.prev->next = &entry->link;
	entry->link.next->prev = &entry->link;
}

#endif
