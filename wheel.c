// SPDX-License-Identifier: GPL-2.0
/*
 * A slot of ring 0 is one tick wide, and a slot of any other ring is one round
 * of the ring inside it. An entry starts in the innermost ring that reaches its
 * tick. From one slot-width before an outer slot begins, all its entries fit
 * the next ring in and no new one can join them, so it drains in small steps.
 * The hand never enters a slot that has not drained.
 */
#include <linux/bitmap.h>
#include <linux/bitops.h>
#include <linux/minmax.h>
#include <linux/string.h>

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
 * wheel_bytes() - memory that wheel_init() needs
 * @slots: in a round of ring 0; a power of two, at least WHEEL_MIN_SLOTS
 * @last_tick: no entry and no hand will lie beyond it; below 2^52
 *
 * Return: the size of the wheel with its slots, tallies and bitmaps.
 */
size_t wheel_bytes(unsigned int slots, u64 last_tick)
{
	unsigned int rings = rings_needed(slots, last_tick);
	size_t words = BITS_TO_LONGS(2 * slots) +
		       (size_t)(rings - 1) * BITS_TO_LONGS(2 * round_slots(slots, 1));

	return sizeof(struct wheel) + total_slots(slots, rings) * sizeof(struct list_head) +
	       slots * sizeof(struct wheel_tally[2]) + words * sizeof(long);
}

/* Inner rings cross a round first, so the first unchanged end is the last. */
static void move_hand(struct wheel *wheel, u64 hand)
{
	unsigned int level;

	wheel->hand = hand;
	for (level = 0; level < wheel->nr_rings; level++) {
		struct wheel_ring *ring = &wheel->rings[level];
		u64 round = (u64)(ring->mask / 2 + 1) << ring->shift;
		u64 end = (hand & -round) + 2 * round;

		if (end == ring->end)
			break;
		ring->end = end;
	}
}

void wheel_init(struct wheel *wheel, unsigned int slots, u64 last_tick, u64 hand)
{
	struct list_head *slot = wheel->storage;
	unsigned int level, i, shift = 0;
	unsigned long *bitmap;

	memset(wheel, 0, wheel_bytes(slots, last_tick));
	wheel->nr_rings = rings_needed(slots, last_tick);
	wheel->next = WHEEL_NEVER;
	INIT_LIST_HEAD(&wheel->due);
	wheel->tallies = (void *)(slot + total_slots(slots, wheel->nr_rings));
	bitmap = (void *)(wheel->tallies + 2 * (size_t)slots);

	for (level = 0; level < wheel->nr_rings; level++) {
		unsigned int size = 2 * round_slots(slots, level);

		wheel->rings[level] = (struct wheel_ring){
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
	move_hand(wheel, hand);
}

/* When the slot of @tick first needs a turn: to expire, or to start draining. */
static u64 work_tick(const struct wheel_ring *ring, u64 tick)
{
	return ring->shift ? ((tick >> ring->shift) - 1) << ring->shift : tick;
}

/* For wheel_add(), when the slot of @tick gets its first entry. */
void wheel_occupy(struct wheel *wheel, struct wheel_ring *ring, u64 tick)
{
	__set_bit(slot_index(ring, tick), ring->occupied);
	wheel->next = min(wheel->next, work_tick(ring, tick));
}

/* The tick at which the first occupied slot of @ring begins. */
static u64 first_occupied(const struct wheel *wheel, const struct wheel_ring *ring)
{
	u64 from = (wheel->hand >> ring->shift) + 1;
	unsigned long size = ring->mask + 1UL;
	unsigned long index = find_next_bit_wrap(ring->occupied, size, from & ring->mask);

	if (index == size)
		return WHEEL_NEVER;
	return (from + ((index - from) & ring->mask)) << ring->shift;
}

/* The outer slot that begins first, and the earliest work in any outer ring. */
struct survey {
	u64 barrier;
	u64 next;
	unsigned int urgent_level;	/* of those free to drain now; 0 if none */
	u64 urgent_begin;
};

static struct survey survey_outer_rings(const struct wheel *wheel)
{
	struct survey found = { WHEEL_NEVER, WHEEL_NEVER, 0, WHEEL_NEVER };
	unsigned int level;

	for (level = 1; level < wheel->nr_rings; level++) {
		const struct wheel_ring *ring = &wheel->rings[level];
		u64 begin = first_occupied(wheel, ring), work;

		if (begin == WHEEL_NEVER)
			continue;
		work = work_tick(ring, begin);
		found.barrier = min(found.barrier, begin);
		found.next = min(found.next, work);
		if (work <= wheel->hand && begin < found.urgent_begin) {
			found.urgent_level = level;
			found.urgent_begin = begin;
		}
	}
	return found;
}

/* Brings the hand to @limit if the budget lasts. Returns the next expiry. */
static u64 expire_until(struct wheel *wheel, u64 limit, int *budget)
{
	struct wheel_ring *ring = wheel->rings;
	u64 tick;

	while ((tick = first_occupied(wheel, ring)) <= limit) {
		unsigned int index = tick & ring->mask;
		struct wheel_tally *tally = &wheel->tallies[index];

		if (*budget <= 0)
			return tick;
		*budget -= EXPIRY_COST;
		list_splice_tail_init(&ring->slots[index], &wheel->due);
		__clear_bit(index, ring->occupied);
		wheel->due_tally.by_mark[0] += tally->by_mark[0];
		wheel->due_tally.by_mark[1] += tally->by_mark[1];
		*tally = (struct wheel_tally){};
		wheel->newly_due = true;
		move_hand(wheel, tick);
	}
	move_hand(wheel, limit);
	return tick;
}

/*
 * Of two entries with one tick, the one further out is the older. Moving from
 * the tail to the head, one ring at a time, keeps them in the order of adding.
 */
static int drain(struct wheel *wheel, unsigned int level, u64 begin, int budget)
{
	struct wheel_ring *outer = &wheel->rings[level], *inner = outer - 1;
	struct list_head *slot = &outer->slots[slot_index(outer, begin)];

	while (budget > 0 && !list_empty(slot)) {
		struct wheel_entry *last = list_last_entry(slot, struct wheel_entry, link);
		struct wheel_entry *entry = last;
		unsigned int index = slot_index(inner, last->tick);
		u32 moved = 0, marked = 0;

		/* Neighbours bound for one slot go together: a crowd has one deadline. */
		do {
			entry->ring = level - 1;
			marked += entry->marked;
			entry = list_prev_entry(entry, link);
		} while (++moved < budget && &entry->link != slot &&
			 slot_index(inner, entry->tick) == index);

		list_bulk_move_tail(inner->slots[index].next, entry->link.next, &last->link);
		__set_bit(index, inner->occupied);
		if (level == 1) {
			wheel->tallies[index].by_mark[false] += moved - marked;
			wheel->tallies[index].by_mark[true] += marked;
		}
		budget -= (int)moved;
	}
	if (list_empty(slot))
		__clear_bit(slot_index(outer, begin), outer->occupied);
	return budget;
}

/**
 * wheel_turn() - bring the hand towards a tick, and drain what may be drained
 * @wheel: the wheel
 * @now: the last tick that has ended; never less than before
 * @budget: about how many entries to move at most; any positive one makes
 *	progress
 *
 * If the budget runs out, wheel->next is at most @now afterwards, and the hand
 * may be short of it.
 */
void wheel_turn(struct wheel *wheel, u64 now, int budget)
{
	if (now < wheel->next) {
		if (now != wheel->hand)
			move_hand(wheel, now);
		return;
	}

	for (;;) {
		struct survey outer = survey_outer_rings(wheel);
		u64 hand = wheel->hand;
		u64 expiry = expire_until(wheel, min(now, outer.barrier - 1), &budget);

		wheel->next = min(expiry, outer.next);
		if (wheel->next > now || budget <= 0)
			return;
		/* A hand that has moved may have freed a more urgent slot. */
		if (wheel->hand == hand)
			budget = drain(wheel, outer.urgent_level, outer.urgent_begin, budget) -
				 SURVEY_COST * (int)wheel->nr_rings;
	}
}

/* Where a wheel of one ring would keep @entry, and the turns it would sit out. */
void wheel_locate(const struct wheel *wheel, const struct wheel_entry *entry,
		  u32 *slot, u64 *rounds)
{
	unsigned int slots = wheel->rings[0].mask / 2 + 1;
	u64 tick = entry->tick;

	*slot = tick & (slots - 1);
	*rounds = tick > wheel->hand ? (tick - wheel->hand - 1) >> __ffs(slots) : 0;
}
