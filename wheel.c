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
/* Few timers start further out than these, which by default reach 18 hours. */
#define WIDE_RINGS	4

/* Against a budget, moving an entry costs 1. */
#define RUN_COST	3	/* more, for each run of entries that go to one slot */
#define EXPIRY_COST	10
#define SURVEY_COST	4	/* for each ring */

static unsigned int round_slots(unsigned int slots, unsigned int ring)
{
	if (ring >= WIDE_RINGS)
		return TW_MIN_SLOTS;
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

/**
 * tw_rings_bytes() - memory that tw_rings_init() needs
 * @slots: in a round of ring 0; a power of two, at least TW_MIN_SLOTS
 * @last_tick: no entry and no hand will lie beyond it; below 2^50
 *
 * Return: the size of the rings with their bitmaps, but not their slots; a multiple of 8.
 */
size_t tw_rings_bytes(unsigned int slots, u64 last_tick)
{
	unsigned int level = rings_needed(slots, last_tick);
	size_t words = 0;

	while (level--)
		words += BITS_TO_LONGS(2 * round_slots(slots, level));
	return sizeof(struct tw_rings) + (words * sizeof(long) + 7) / 8 * 8;
}

/* What tw_rings_give_slots() needs. */
size_t tw_rings_slot_bytes(unsigned int slots, u64 last_tick)
{
	unsigned int level = rings_needed(slots, last_tick);
	size_t bytes = slots * sizeof(u32[2]);

	while (level--)
		bytes += round_slots(slots, level) * sizeof(struct tw_list[2]);
	return bytes;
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

void tw_rings_init(struct tw_rings *rings, const struct tw_refs *refs, unsigned int slots,
		   u64 last_tick, u64 hand)
{
	unsigned long *bitmap = rings->bitmaps;
	unsigned int level, shift = 0;

	memset(rings, 0, tw_rings_bytes(slots, last_tick));
	rings->refs = refs;
	rings->nr_rings = rings_needed(slots, last_tick);
	rings->next = TW_NEVER;
	rings->urgent = TW_NEVER;
	rings->outer_next = TW_NEVER;
	rings->outer_urgent = TW_NEVER;

	for (level = 0; level < rings->nr_rings; level++) {
		unsigned int size = 2 * round_slots(slots, level);

		rings->ring[level] = (struct tw_ring){
			.occupied = bitmap,
			.shift = shift,
			.mask = size - 1,
			.level = level,
		};
		bitmap += BITS_TO_LONGS(size);
		shift += __ffs(size / 2);
	}
	move_hand(rings, hand);
}

/* Must come before the first entry. Until then the rings can do without. */
void tw_rings_give_slots(struct tw_rings *rings, void *zeroed)
{
	struct tw_list *slots = zeroed;
	unsigned int level;

	for (level = 0; level < rings->nr_rings; level++) {
		rings->ring[level].slots = slots;
		slots += rings->ring[level].mask + 1;
	}
	rings->tallies = (void *)slots;
}

/* These two are for small rings, whose slots follow them at once. */
size_t tw_rings_whole_bytes(unsigned int slots, u64 last_tick)
{
	return tw_rings_bytes(slots, last_tick) + tw_rings_slot_bytes(slots, last_tick);
}

void tw_rings_init_whole(struct tw_rings *rings, const struct tw_refs *refs, unsigned int slots,
			 u64 last_tick)
{
	tw_rings_init(rings, refs, slots, last_tick, 0);
	tw_rings_give_slots(rings, memset((void *)rings + tw_rings_bytes(slots, last_tick), 0,
					  tw_rings_slot_bytes(slots, last_tick)));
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
	if (ring->level) {
		rings->outer_next = min(rings->outer_next, work);
		rings->outer_urgent = min(rings->outer_urgent, begin);
	}
	if (work < rings->next || begin < rings->urgent) {
		rings->next = min(rings->next, work);
		rings->urgent = min(rings->urgent, begin);
		rings->sooner = true;
	}
}

/* For tw_rings_del(), when @entry may be at an end of its list. It leaves the tallies alone. */
void tw_rings_del_end(struct tw_rings *rings, const struct tw_entry *entry)
{
	struct tw_list *list = tw_rings_list_of(rings, entry);
	struct tw_ring *ring = &rings->ring[entry->ring];

	tw_list_del(rings->refs, list, &entry->link);
	if (!list->first && list != &rings->due)
		__clear_bit(list - ring->slots, ring->occupied);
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

/* Of the outer slots that are free to drain now, the one that begins first. */
struct survey {
	unsigned int level;	/* 0 if there is none */
	u64 begin;
};

static struct survey survey_outer_rings(struct tw_rings *rings)
{
	struct survey found = { 0, TW_NEVER };
	unsigned int level;

	rings->outer_next = TW_NEVER;
	rings->outer_urgent = TW_NEVER;
	for (level = 1; level < rings->nr_rings; level++) {
		const struct tw_ring *ring = &rings->ring[level];
		u64 begin = first_occupied(rings, ring), work;

		if (begin == TW_NEVER)
			continue;
		work = work_tick(ring, begin);
		rings->outer_urgent = min(rings->outer_urgent, begin);
		rings->outer_next = min(rings->outer_next, work);
		if (work <= rings->hand && begin < found.begin)
			found = (struct survey){ level, begin };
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

		if (*budget <= 0)
			return tick;
		*budget -= EXPIRY_COST;
		tw_list_splice_tail(rings->refs, &rings->due, &ring->slots[index]);
		__clear_bit(index, ring->occupied);
		rings->due_count += rings->tallies[index];
		rings->tallies[index] = 0;
		rings->newly_due = true;
		move_hand(rings, tick);
	}
	move_hand(rings, limit);
	return tick;
}

/* Neighbours with one tick and the same flags move together, as a crowd has one deadline. */
struct run {
	struct tw_entry *first;
	u32 length;
};

/* Finds up to @most that end in @last, and marks those before it as one ring further in. */
static noinline struct run find_run(const struct tw_refs *refs, struct tw_entry *last, u32 most)
{
	/* A copy, which stays in registers. */
	const struct tw_refs copy = { refs->stride, { refs->directory.words } };
	struct tw_entry *first = last;
	u64 word = last->word;
	u32 left;

	for (left = most - 1; left && first->link.prev; left--) {
		struct tw_entry *entry = tw_deref(&copy, first->link.prev);

		if (entry->word != word)
			break;
		entry->word = word - TW_WORD(.ring = 1);
		first = entry;
	}
	return (struct run){ first, most - left };
}

/*
 * Of two entries with one tick, the one further out is the older. Moving from
 * the tail to the head, one ring at a time, keeps them in the order of adding.
 */
static noinline int drain(struct tw_rings *rings, unsigned int level, u64 begin, int budget)
{
	struct tw_ring *outer = &rings->ring[level], *inner = outer - 1;
	struct tw_list *from = &outer->slots[tw_slot_index(outer, begin)];
	const struct tw_refs *refs = rings->refs;
	u32 ref = from->last;
	u64 previous = 0;

	do {
		struct tw_entry *last = tw_deref(refs, ref);
		unsigned int index = tw_slot_index(inner, last->tick);
		struct tw_list *to = &inner->slots[index];
		struct run run = { last, 1 };
		u32 first_ref = ref;

		/* Two alike in a row are the sign of a crowd. */
		if (last->word == previous)
			run = find_run(refs, last, budget);
		if (run.length > 1)
			first_ref = tw_link_at(refs, run.first->link.next)->prev;
		previous = last->word;
		last->word -= TW_WORD(.ring = 1);

		if (!to->first)
			__set_bit(index, inner->occupied);
		last->link.next = to->first;
		*(to->first ? &tw_link_at(refs, to->first)->prev : &to->last) = ref;
		to->first = first_ref;
		ref = run.first->link.prev;
		run.first->link.prev = TW_NONE;
		if (level == 1)
			rings->tallies[index] += run.length;
		budget -= (int)run.length + RUN_COST;
	} while (ref && budget > 0);

	tw_list_join(refs, from, ref, TW_NONE);
	if (!ref)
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
		struct survey drainable = {};
		u64 hand = rings->hand, expiry;

		if (now >= rings->outer_next)
			drainable = survey_outer_rings(rings);
		expiry = expire_until(rings, min(now, rings->outer_urgent - 1), &budget);
		rings->next = min(expiry, rings->outer_next);
		rings->urgent = min(expiry, rings->outer_urgent);
		if (rings->next > now || budget <= 0)
			return;
		/* A hand that has moved may have freed a more urgent slot. */
		if (rings->hand == hand)
			budget = drain(rings, drainable.level, drainable.begin, budget) -
				 SURVEY_COST * (int)rings->nr_rings;
	}
}

/* Empties the slots onto the end of @entries, about the soonest first, and sets the hand back. */
void tw_rings_rewind(struct tw_rings *rings, u64 hand, struct tw_list *entries)
{
	unsigned int level;

	for (level = 0; level < rings->nr_rings; level++) {
		struct tw_ring *ring = &rings->ring[level];
		unsigned long size = ring->mask + 1UL, index = tw_slot_index(ring, rings->hand);

		while ((index = find_next_bit_wrap(ring->occupied, size, index)) < size) {
			tw_list_splice_tail(rings->refs, entries, &ring->slots[index]);
			__clear_bit(index, ring->occupied);
		}
	}
	rings->next = TW_NEVER;
	rings->urgent = TW_NEVER;
	rings->outer_next = TW_NEVER;
	rings->outer_urgent = TW_NEVER;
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
