/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rings of a timing wheel; docs/design.md has a drawing. Time is an
 * argument, in ticks. There are no locks, clocks or allocations here.
 */
#ifndef TIMEWHEEL_WHEEL_H
#define TIMEWHEEL_WHEEL_H

#include <linux/bitops.h>
#include <linux/limits.h>
#include <linux/list.h>
#include <linux/types.h>

#define WHEEL_MIN_SLOTS	8
#define WHEEL_MAX_RINGS	17	/* enough for 2^52 ticks on 8 slots */
#define WHEEL_NEVER	U64_MAX

struct wheel_entry {
	struct list_head link;
	u64 ring : 7;	/* while not due */
	u64 marked : 1;	/* the owner's; due entries are counted by it */
	u64 tick : 56;
};

/* Two rounds of slots: the one the hand is in, and the next. */
struct wheel_ring {
	u64 end;		/* the first tick beyond both rounds */
	struct list_head *slots;
	unsigned long *occupied;
	unsigned int shift;	/* a slot is 1 << shift ticks wide */
	unsigned int mask;	/* slots in both rounds, less one */
};

struct wheel_tally {
	u32 by_mark[2];
};

struct wheel {
	u64 hand;		/* entries up to this tick are due */
	u64 next;		/* turning has nothing to do before this tick */
	struct list_head due;
	struct wheel_tally due_tally;
	bool newly_due;		/* set here, cleared by the owner */
	unsigned int nr_rings;
	/* One for each slot of ring 0, so that expiry walks no list. */
	struct wheel_tally *tallies;
	struct wheel_ring rings[WHEEL_MAX_RINGS];
	struct list_head storage[];
};

size_t wheel_bytes(unsigned int slots, u64 last_tick);
void wheel_init(struct wheel *wheel, unsigned int slots, u64 last_tick, u64 hand);
void wheel_occupy(struct wheel *wheel, struct wheel_ring *ring, u64 tick);
void wheel_turn(struct wheel *wheel, u64 now, int budget);
void wheel_locate(const struct wheel *wheel, const struct wheel_entry *entry,
		  u32 *slot, u64 *rounds);

static inline bool wheel_is_due(const struct wheel *wheel, const struct wheel_entry *entry)
{
	return entry->tick <= wheel->hand;
}

static inline u32 wheel_due_count(const struct wheel *wheel)
{
	return wheel->due_tally.by_mark[0] + wheel->due_tally.by_mark[1];
}

static inline unsigned int slot_index(const struct wheel_ring *ring, u64 tick)
{
	return (tick >> ring->shift) & ring->mask;
}

/* An entry whose tick the hand has passed goes to the end of the due list. */
static __always_inline void wheel_add(struct wheel *wheel, struct wheel_entry *entry, u64 tick,
				      bool marked)
{
	struct wheel_ring *ring = wheel->rings;
	struct list_head *list = &wheel->due;
	unsigned int level = 0;

	if (tick <= wheel->hand) {
		wheel->due_tally.by_mark[marked]++;
		wheel->newly_due = true;
	} else {
		for (; tick >= ring->end; ring++)
			level++;
		if (!level)
			wheel->tallies[tick & ring->mask].by_mark[marked]++;
		list = &ring->slots[slot_index(ring, tick)];
		if (list_empty(list))
			wheel_occupy(wheel, ring, tick);
	}
	*entry = (struct wheel_entry){ .ring = level, .marked = marked, .tick = tick };
	list_add_tail(&entry->link, list);
}

/* Leaves wheel->next alone: a needless turn costs less than a search here. */
static __always_inline void wheel_del(struct wheel *wheel, struct wheel_entry *entry)
{
	struct wheel_ring *ring = &wheel->rings[entry->ring];

	if (wheel_is_due(wheel, entry)) {
		wheel->due_tally.by_mark[entry->marked]--;
	} else {
		if (!entry->ring)
			wheel->tallies[entry->tick & ring->mask].by_mark[entry->marked]--;
		if (entry->link.next == entry->link.prev)
			__clear_bit(slot_index(ring, entry->tick), ring->occupied);
	}
	__list_del_entry(&entry->link);
}

#endif
