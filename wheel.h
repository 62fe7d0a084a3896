/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The rings of a timing wheel; docs/design.md has a drawing. Time is an
 * argument, in ticks. There are no locks, clocks or allocations here.
 */
#ifndef TIMEWHEEL_WHEEL_H
#define TIMEWHEEL_WHEEL_H

#include "engine/list.h"

#define TW_MIN_SLOTS	8
#define TW_MAX_RINGS	17	/* enough for 2^50 ticks on 8 slots */
#define TW_NEVER	U64_MAX

struct tw_entry {
	struct tw_link link;
	union {
		struct {
			u64 flags : 9;	/* the owner's */
			u64 ring : 5;	/* 0 when due */
			u64 tick : 50;
		};
		u64 word;	/* compilers do sums on this far better */
	};
};

#define TW_WORD(...)	(((struct tw_entry){ __VA_ARGS__ }).word)

/* Two rounds of slots: the one the hand is in, and the next. */
struct tw_ring {
	u64 end;		/* the first tick beyond both rounds */
	struct tw_list *slots;
	unsigned long *occupied;
	u32 mask;		/* slots in both rounds, less one */
	u8 shift;		/* a slot is 1 << shift ticks wide */
	u8 level;
};

struct tw_rings {
	u64 hand;		/* entries up to this tick are due */
	u64 next;		/* turning has nothing to do before this tick */
	u64 urgent;		/* and what it has to do makes nothing late before this */
	/* The same for the outer rings alone, to spare most turns a look at them. */
	u64 outer_next, outer_urgent;
	struct tw_list due;
	u32 due_count;
	/* Both are set here, and cleared by the owner. */
	bool newly_due;
	bool sooner;		/* adding has lowered next or urgent */
	unsigned int nr_rings;
	/* The entries in each slot of ring 0, so that expiry walks no list. */
	u32 *tallies;
	const struct tw_refs *refs;
	struct tw_ring ring[TW_MAX_RINGS];
	unsigned long bitmaps[];
};

size_t tw_rings_bytes(unsigned int slots, u64 last_tick);
void tw_rings_init(struct tw_rings *rings, const struct tw_refs *refs, unsigned int slots,
		   u64 last_tick, u64 hand);
size_t tw_rings_slot_bytes(unsigned int slots, u64 last_tick);
void tw_rings_give_slots(struct tw_rings *rings, void *zeroed);
size_t tw_rings_whole_bytes(unsigned int slots, u64 last_tick);
void tw_rings_init_whole(struct tw_rings *rings, const struct tw_refs *refs, unsigned int slots,
			 u64 last_tick);
void tw_rings_occupy(struct tw_rings *rings, struct tw_ring *ring, u64 tick);
void tw_rings_del_end(struct tw_rings *rings, const struct tw_entry *entry);
void tw_rings_turn(struct tw_rings *rings, u64 now, int budget);
void tw_rings_rewind(struct tw_rings *rings, u64 hand, struct tw_list *entries);
void tw_rings_locate(const struct tw_rings *rings, const struct tw_entry *entry,
		     u32 *slot, u64 *rounds);

static inline bool tw_rings_is_due(const struct tw_rings *rings, const struct tw_entry *entry)
{
	return entry->tick <= rings->hand;
}

static inline u32 tw_rings_due_count(const struct tw_rings *rings)
{
	return rings->due_count;
}

static inline unsigned int tw_slot_index(const struct tw_ring *ring, u64 tick)
{
	return (tick >> ring->shift) & ring->mask;
}

static inline bool tw_rings_have_slots(const struct tw_rings *rings)
{
	return rings->tallies;
}

static inline struct tw_list *tw_rings_list_of(struct tw_rings *rings, const struct tw_entry *entry)
{
	const struct tw_ring *ring = &rings->ring[entry->ring];

	if (tw_rings_is_due(rings, entry))
		return &rings->due;
	return &ring->slots[tw_slot_index(ring, entry->tick)];
}

/*
 * An entry whose tick the hand has passed goes to the end of the due list. Here
 * and below @refs are the rings' own, which the caller has closer to hand.
 */
static __always_inline void tw_rings_add(struct tw_rings *rings, const struct tw_refs *refs,
					 struct tw_entry *entry, u32 ref, u64 tick,
					 unsigned int flags)
{
	struct tw_ring *ring = rings->ring;
	struct tw_list *list = &rings->due;

	if (unlikely(tick <= rings->hand)) {
		rings->due_count++;
		rings->newly_due = true;
	} else {
		if (tick < ring->end)
			rings->tallies[tick & ring->mask]++;
		while (tick >= ring->end)
			ring++;
		list = &ring->slots[tw_slot_index(ring, tick)];
		if (unlikely(!list->last))
			tw_rings_occupy(rings, ring, tick);
	}
	tw_list_add_tail(refs, list, &entry->link, ref);
	entry->word = flags * TW_WORD(.flags = 1) + ring->level * TW_WORD(.ring = 1) +
		      tick * TW_WORD(.tick = 1);
}

/* Leaves rings->next alone: a needless turn costs less than a search here. */
static __always_inline void tw_rings_del(struct tw_rings *rings, const struct tw_refs *refs,
					 const struct tw_entry *entry)
{
	struct tw_link link = entry->link;

	if (!entry->ring) {
		if (tw_rings_is_due(rings, entry))
			rings->due_count--;
		else
			rings->tallies[entry->tick & rings->ring->mask]--;
	}
	if (unlikely(!link.next))
		tw_rings_del_end(rings, entry);
	else if (link.prev)
		tw_list_join(refs, NULL, link.prev, link.next);
	else
		tw_list_join(refs, tw_rings_list_of(rings, entry), TW_NONE, link.next);
}

/* The same for @count due entries, from the first up to before @next. */
static inline void tw_rings_del_first_due(struct tw_rings *rings, unsigned int count, u32 next)
{
	rings->due_count -= count;
	tw_list_join(rings->refs, &rings->due, TW_NONE, next);
}

#endif
