// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A slot of ring 0 is one tick wide, and a slot of any other ring is one round
 * of the ring inside it. An entry starts in the innermost ring that reaches its
 * tick. From one slot-width before an outer slot begins, all its entries fit
 * the next ring in and no new one can join them, so it drains in small steps.
 * The hand never enters a slot that has not drained.
 */
#include "wheel.h"

/* Only the last drain is short of time, so only ring 0 gains from being wide. */
#define OUTER_SLOTS_MAX	64U

/* Against a budget, moving an entry costs 1. */
#define EXPIRY_COST	3
#define SURVEY_COST	1	/* for each ring */

static unsigned int round_slots(unsigned int slots, unsigned int ring)
{
	return ring ? min(slots, OUTER_SLOTS_MAX) : slots;
}

/* The outermost ring holds every tick from 0 on, however far the hand lags. */
static unsigned int rings_needed(unsigned int slots, u64 last_tick)
{
	unsigned int rings = 0;

	do {
		last_tick >>= __ffs(round_slots(slots, rings++));
	} while (last_tick > 1);
	return rings;
}

static size_t total_slots(unsigned int slots, unsigned int rings)
{
	return 2 * (slots + (size_t)(rings - 1) * round_slots(slots, 1));
}

/**
 * tw_rings_bytes() - memory that tw_rings_init() needs
 * @slots: in a round of ring 0; a power of two, at least TW_MIN_SLOTS
 * @last_tick: no entry and no hand will lie beyond it; below 2^50
 *
 * Return: the size of the wheel with its slots, tallies and bitmaps.
 */
size_t tw_rings_bytes(unsigned int slots, u64 last_tick)
{
	unsigned int rings = rings_needed(slots, last_tick);
	size_t words = BITS_TO_LONGS(2 * slots) +
		       (size_t)(rings - 1) * BITS_TO_LONGS(2 * round_slots(slots, 1));

	return sizeof(struct tw_rings) + total_slots(slots, rings) * sizeof(struct list_head) +
	       slots * sizeof(struct tw_tally[2]) + words * sizeof(long);
}

/* Inner rings cross a round first, so the first unchanged end is the last. */
static void move_hand(struct tw_rings *rings, u64 hand)
{
	unsigned int level;

	rings->hand = hand;
	for (level = 0; level < rings->nr_rings; level++) {
		struct tw_ring *ring = &rings->ring[level];
		u64 round = (u64)(ring->mask / 2 + 1) << ring->shift;
		u64 end = (hand & -round) + 2 * round;

		if (end == ring->end)
			break;
		ring->end = end;
	}
}

void tw_rings_init(struct tw_rings *rings, unsigned int slots, u64 last_tick, u64 hand)
{
	struct list_head *slot = rings->storage;
	unsigned int level, i, shift = 0;
	unsigned long *bitmap;

	memset(rings, 0, tw_rings_bytes(slots, last_tick));
	rings->nr_rings = rings_needed(slots, last_tick);
	rings->next = TW_NEVER;
	rings->urgent = TW_NEVER;
	INIT_LIST_HEAD(&rings->due);
	rings->tallies = (void *)(slot + total_slots(slots, rings->nr_rings));
	bitmap = (void *)(rings->tallies + 2 * (size_t)slots);

	for (level = 0; level < rings->nr_rings; level++) {
		unsigned int size = 2 * round_slots(slots, level);

		rings->ring[level] = (struct tw_ring){
			.slots = slot,
			.occupied = bitmap,
			.shift = shift,
			.mask = size - 1,
		};
		for (i = 0; i < size; i++)
			INIT_LIST_HEAD(slot++);
		bitmap += BITS_TO_LONGS(size);
		shift += __ffs(size / 2);
	}
	move_hand(rings, hand);
}

/* When the slot of @tick first needs a turn: to expire, or to start draining. */
static u64 work_tick(const struct tw_ring *ring, u64 tick)
{
	return ring->shift ? ((tick >> ring->shift) - 1) << ring->shift : tick;
}

/* For tw_rings_add(), when the slot of @tick gets its first entry. */
void tw_rings_occupy(struct tw_rings *rings, struct tw_ring *ring, u64 tick)
{
	u64 work = work_tick(ring, tick), begin = tick >> ring->shift << ring->shift;

	__set_bit(tw_slot_index(ring, tick), ring->occupied);
	if (work < rings->next || begin < rings->urgent) {
		rings->next = min(rings->next, work);
		rings->urgent = min(rings->urgent, begin);
		rings->sooner = true;
	}
}

/* The tick at which the first occupied slot of @ring begins. */
static u64 first_occupied(const struct tw_rings *rings, const struct tw_ring *ring)
{
	u64 from = (rings->hand >> ring->shift) + 1;
	unsigned long size = ring->mask + 1UL;
	unsigned long index = find_next_bit_wrap(ring->occupied, size, from & ring->mask);

	if (index == size)
		return TW_NEVER;
	return (from + ((index - from) & ring->mask)) << ring->shift;
}

/* The outer slot that begins first, and the earliest work in any outer ring. */
struct survey {
	u64 barrier;
	u64 next;
	unsigned int urgent_level;	/* of those free to drain now; 0 if none */
	u64 urgent_begin;
};

static struct survey survey_outer_rings(const struct tw_rings *rings)
{
	struct survey found = { TW_NEVER, TW_NEVER, 0, TW_NEVER };
	unsigned int level;

	for (level = 1; level < rings->nr_rings; level++) {
		const struct tw_ring *ring = &rings->ring[level];
		u64 begin = first_occupied(rings, ring), work;

		if (begin == TW_NEVER)
			continue;
		work = work_tick(ring, begin);
		found.barrier = min(found.barrier, begin);
		found.next = min(found.next, work);
		if (work <= rings->hand && begin < found.urgent_begin) {
			found.urgent_level = level;
			found.urgent_begin = begin;
		}
	}
	return found;
}

/* Brings the hand to @limit if the budget lasts. Returns the next expiry. */
static u64 expire_until(struct tw_rings *rings, u64 limit, int *budget)
{
	struct tw_ring *ring = rings->ring;
	u64 tick;

	while ((tick = first_occupied(rings, ring)) <= limit) {
		unsigned int index = tick & ring->mask;
		struct tw_tally *tally = &rings->tallies[index];

		if (*budget <= 0)
			return tick;
		*budget -= EXPIRY_COST;
		list_splice_tail_init(&ring->slots[index], &rings->due);
		__clear_bit(index, ring->occupied);
		rings->due_tally.by_receipt[0] += tally->by_receipt[0];
		rings->due_tally.by_receipt[1] += tally->by_receipt[1];
		*tally = (struct tw_tally){};
		rings->newly_due = true;
		move_hand(rings, tick);
	}
	move_hand(rings, limit);
	return tick;
}

/*
 * Of two entries with one tick, the one further out is the older. Moving from
 * the tail to the head, one ring at a time, keeps them in the order of adding.
 */
static int drain(struct tw_rings *rings, unsigned int level, u64 begin, int budget)
{
	struct tw_ring *outer = &rings->ring[level], *inner = outer - 1;
	struct list_head *slot = &outer->slots[tw_slot_index(outer, begin)];

	while (budget > 0 && !list_empty(slot)) {
		struct tw_entry *last = list_last_entry(slot, struct tw_entry, link);
		struct tw_entry *entry = last;
		unsigned int index = tw_slot_index(inner, last->tick);
		u32 moved = 0, has_receipt = 0;

		/* Neighbours bound for one slot go together: a crowd has one deadline. */
		do {
			entry->ring = level - 1;
			has_receipt += entry->flags & TW_HAS_RECEIPT;
			entry = list_prev_entry(entry, link);
		} while (++moved < budget && &entry->link != slot &&
			 tw_slot_index(inner, entry->tick) == index);

		list_bulk_move_tail(inner->slots[index].next, entry->link.next, &last->link);
		__set_bit(index, inner->occupied);
		if (level == 1) {
			rings->tallies[index].by_receipt[false] += moved - has_receipt;
			rings->tallies[index].by_receipt[true] += has_receipt;
		}
		budget -= (int)moved;
	}
	if (list_empty(slot))
		__clear_bit(tw_slot_index(outer, begin), outer->occupied);
	return budget;
}

/**
 * tw_rings_turn() - bring the hand towards a tick, and drain what may be drained
 * @rings: the rings
 * @now: the last tick that has ended; never less than before
 * @budget: about how many entries to move at most; any positive one makes
 *	progress
 *
 * If the budget runs out, rings->next is at most @now afterwards, and the hand
 * may be short of it.
 */
void tw_rings_turn(struct tw_rings *rings, u64 now, int budget)
{
	if (now < rings->next) {
		if (now != rings->hand)
			move_hand(rings, now);
		return;
	}

	for (;;) {
		struct survey outer = survey_outer_rings(rings);
		u64 hand = rings->hand;
		u64 expiry = expire_until(rings, min(now, outer.barrier - 1), &budget);

		rings->next = min(expiry, outer.next);
		rings->urgent = min(expiry, outer.barrier);
		if (rings->next > now || budget <= 0)
			return;
		/* A hand that has moved may have freed a more urgent slot. */
		if (rings->hand == hand)
			budget = drain(rings, outer.urgent_level, outer.urgent_begin, budget) -
				 SURVEY_COST * (int)rings->nr_rings;
	}
}

/* Empties the slots onto the end of @entries, about the soonest first, and sets the hand back. */
void tw_rings_rewind(struct tw_rings *rings, u64 hand, struct list_head *entries)
{
	unsigned int level;

	for (level = 0; level < rings->nr_rings; level++) {
		struct tw_ring *ring = &rings->ring[level];
		unsigned long size = ring->mask + 1UL, index = tw_slot_index(ring, rings->hand);

		while ((index = find_next_bit_wrap(ring->occupied, size, index)) < size) {
			list_splice_tail_init(&ring->slots[index], entries);
			__clear_bit(index, ring->occupied);
		}
	}
	rings->next = TW_NEVER;
	rings->urgent = TW_NEVER;
	move_hand(rings, hand);
}

/* Where a wheel of one ring would keep @entry, and the turns it would sit out. */
void tw_rings_locate(const struct tw_rings *rings, const struct tw_entry *entry,
		     u32 *slot, u64 *rounds)
{
	unsigned int slots = rings->ring[0].mask / 2 + 1;
	u64 tick = entry->tick;

	*slot = tick & (slots - 1);
	*rounds = tick > rings->hand ? (tick - rings->hand - 1) >> __ffs(slots) : 0;
}
