// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/sched.h>

#include "array_refs.h"
#include "wheel.c"

#define LAST_TICK	BIT_ULL(50)
#define AMPLE		INT_MAX
#define NR_ENTRIES	96

static unsigned int seed = 1;
module_param(seed, uint, 0);

static struct tw_rings *new_wheel(struct kunit *test, const struct tw_refs *refs,
				  unsigned int slots, u64 hand)
{
	struct tw_rings *rings = kunit_kmalloc(test, tw_rings_whole_bytes(slots, LAST_TICK),
					       GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, rings);
	tw_rings_init_whole(rings, refs, slots, LAST_TICK);
	tw_rings_turn(rings, hand, 1);
	return rings;
}

static void add(struct tw_rings *rings, u32 index, u64 tick, bool flag)
{
	tw_rings_add(rings, rings->refs, tw_deref(rings->refs, index + 1), index + 1, tick,
		     flag);
}

static u32 next(const struct tw_rings *rings, u32 ref)
{
	return tw_link_at(rings->refs, ref)->next;
}

static struct tw_entry *new_entries(struct kunit *test, size_t count)
{
	struct tw_entry *entries = kunit_kcalloc(test, count, sizeof(*entries), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, entries);
	return entries;
}

static struct tw_refs *refs_to(struct kunit *test, struct tw_entry *entries, size_t count)
{
	return refs_to_array(test, entries, count, sizeof(*entries));
}

static void slots_and_rounds_are_those_of_the_classic_wheel(struct kunit *test)
{
	struct tw_entry *entries = new_entries(test, 2);
	struct tw_rings *rings = new_wheel(test, refs_to(test, entries, 2), 8, 2);
	u64 rounds;
	u32 slot;

	add(rings, 0, 2 + 3, false);
	add(rings, 1, 2 + 10, false);
	tw_rings_locate(rings, &entries[0], &slot, &rounds);
	KUNIT_EXPECT_EQ(test, slot, 5);
	KUNIT_EXPECT_EQ(test, rounds, 0);
	tw_rings_locate(rings, &entries[1], &slot, &rounds);
	KUNIT_EXPECT_EQ(test, slot, 4);
	KUNIT_EXPECT_EQ(test, rounds, 1);

	for (u64 now = 3; now < 20; now++) {
		tw_rings_turn(rings, now, AMPLE);
		KUNIT_EXPECT_EQ(test, tw_rings_due_count(rings), (now >= 5) + (now >= 12));
	}
}

static void a_far_entry_takes_one_turn_a_ring(struct kunit *test)
{
	struct tw_entry *entry = new_entries(test, 1);
	struct tw_refs *refs = refs_to(test, entry, 1);

	for (unsigned int slots = 8; slots <= 4096; slots *= 8) {
		for (u64 distance = 1; distance < LAST_TICK / 2; distance = distance * 7 + 3) {
			struct tw_rings *rings = new_wheel(test, refs, slots, 12345);
			unsigned int turns = 0;

			KUNIT_EXPECT_EQ(test, rings->next, TW_NEVER);
			add(rings, 0, 12345 + distance, false);
			for (; !tw_rings_due_count(rings) && turns < 100; turns++)
				tw_rings_turn(rings, rings->next, AMPLE);
			KUNIT_EXPECT_EQ(test, rings->hand, 12345 + distance);
			KUNIT_EXPECT_LE(test, turns, rings->nr_rings);
			KUNIT_EXPECT_EQ(test, rings->next, TW_NEVER);
			kunit_kfree(test, rings);
		}
	}
}

static void a_crowded_slot_drains_within_the_budget(struct kunit *test)
{
	const unsigned int count = 2000, budget = 50;
	struct tw_entry *entries = new_entries(test, count);
	struct tw_rings *rings = new_wheel(test, refs_to(test, entries, count), 8, 0);
	unsigned int i, distance = 0;
	u32 ref;

	for (i = 0; i < count; i++) {
		add(rings, i, 1000, false);
		distance += entries[i].ring;
	}
	while (!tw_rings_due_count(rings)) {
		unsigned int before = distance;

		tw_rings_turn(rings, 5000, budget);
		for (distance = 0, i = 0; i < count; i++)
			distance += entries[i].ring;
		KUNIT_ASSERT_LE(test, before - distance, budget);
	}
	i = 0;
	for (ref = rings->due.first; ref; ref = next(rings, ref))
		KUNIT_ASSERT_EQ(test, ref, ++i);
	KUNIT_EXPECT_EQ(test, i, count);
}

static void the_finest_wheel_has_rings_enough(struct kunit *test)
{
	KUNIT_EXPECT_LE(test, rings_needed(TW_MIN_SLOTS, S64_MAX / 10000 + 1), TW_MAX_RINGS);
}

/* The reference: an entry is due from its tick on, in the order of (tick, serial). */
struct modelled {
	struct tw_entry entry;
	u64 tick, serial;
	bool added;
};

struct model {
	struct kunit *test;
	struct tw_rings *rings;
	struct rnd_state random;
	u64 now, last_serial;
	struct modelled entries[NR_ENTRIES];
};

static bool comes_before(const struct modelled *a, const struct modelled *b)
{
	return a->tick < b->tick || (a->tick == b->tick && a->serial < b->serial);
}

/* Far cheaper than an assertion that holds, of which there are millions. */
#define HOLDS(condition) do {						\
	if (!(condition))						\
		KUNIT_ASSERT_TRUE_MSG(model->test, false, "%s", #condition); \
} while (0)

static void check_links(struct model *model, const struct tw_list *list)
{
	u32 ref, before = TW_NONE;

	for (ref = list->first; ref; ref = next(model->rings, ref)) {
		HOLDS(tw_link_at(model->rings->refs, ref)->prev == before);
		before = ref;
	}
	HOLDS(list->last == before);
}

static unsigned int check_ring(struct model *model, unsigned int level)
{
	const struct tw_rings *rings = model->rings;
	const struct tw_ring *ring = &rings->ring[level];
	unsigned int index, count = 0;
	u32 ref;

	for_each_set_bit(index, ring->occupied, ring->mask + 1) {
		u32 tally = 0;

		HOLDS(ring->slots[index].first);
		check_links(model, &ring->slots[index]);
		for (ref = ring->slots[index].first; ref; ref = next(rings, ref)) {
			const struct tw_entry *entry = tw_deref(rings->refs, ref);
			u64 tick = entry->tick;

			HOLDS(entry->ring == level && tw_slot_index(ring, tick) == index);
			HOLDS(tick < ring->end && tick >> ring->shift > rings->hand >> ring->shift);
			HOLDS(rings->next <= max(work_tick(ring, tick), rings->hand));
			HOLDS(!level || rings->outer_next <= work_tick(ring, tick));
			tally++;
			count++;
		}
		HOLDS(level || tally == rings->tallies[index]);
	}
	return count;
}

static void check_against_model(struct model *model)
{
	const struct tw_rings *rings = model->rings;
	const struct modelled *modelled, *previous = NULL;
	unsigned int due = 0, waiting = 0, listed = 0;
	u32 ref;

	HOLDS(rings->hand <= model->now);
	for (modelled = model->entries; modelled < model->entries + NR_ENTRIES; modelled++) {
		if (modelled->added && modelled->tick <= rings->hand)
			due++;
		else if (modelled->added)
			waiting++;
	}
	check_links(model, &rings->due);
	for (ref = rings->due.first; ref; ref = next(rings, ref)) {
		modelled = tw_deref(rings->refs, ref);
		HOLDS(modelled->added && modelled->tick <= rings->hand);
		HOLDS(!previous || comes_before(previous, modelled));
		previous = modelled;
		listed++;
	}
	HOLDS(listed == due);
	HOLDS(rings->due_count == due);
	for (unsigned int level = 0; level < rings->nr_rings; level++)
		waiting -= check_ring(model, level);
	HOLDS(waiting == 0);
}

static u32 random_below(struct model *model, u32 limit)
{
	return prandom_u32_state(&model->random) % limit;
}

/* As likely to have any number of bits as any other. */
static u64 random_distance(struct model *model, unsigned int bits)
{
	u64 value = (u64)prandom_u32_state(&model->random) << 32 | random_below(model, U32_MAX);

	return value & ((1ULL << random_below(model, bits + 1)) - 1);
}

static void change_an_entry(struct model *model, unsigned int bits)
{
	struct modelled *modelled = &model->entries[random_below(model, NR_ENTRIES)];
	u64 anothers_tick = model->entries[random_below(model, NR_ENTRIES)].tick;

	if (modelled->added)
		tw_rings_del(model->rings, model->rings->refs, &modelled->entry);
	modelled->added = random_below(model, 8);
	if (!modelled->added)
		return;
	/* Shared ticks, reached from different rings, are what tests the order. */
	modelled->tick = random_below(model, 3) ? model->now + random_distance(model, bits) :
						  max(model->now, anothers_tick);
	modelled->serial = ++model->last_serial;
	add(model->rings, modelled - model->entries, modelled->tick, random_below(model, 2));
}

static void pass_time(struct model *model, unsigned int bits, int most_budget)
{
	struct tw_rings *rings = model->rings;
	int budget = 1 + random_below(model, most_budget);

	if (random_below(model, 2) && rings->next - model->now < 1ULL << bits)
		model->now = rings->next;
	else
		model->now += random_distance(model, random_below(model, 20) ? 3 : bits);
	tw_rings_turn(rings, model->now, budget);
	HOLDS(rings->next <= model->now || rings->hand == model->now);
	HOLDS(rings->next > model->now || budget < 100000);
}

static void run_model(struct kunit *test, unsigned int slots, unsigned int bits, int most_budget)
{
	struct model *model = kunit_kzalloc(test, sizeof(*model), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, model);
	model->test = test;
	prandom_seed_state(&model->random, seed + slots + bits);
	model->now = random_distance(model, 40);
	model->rings = new_wheel(test, refs_to_array(test, model->entries, NR_ENTRIES,
						     sizeof(*model->entries)), slots, model->now);
	for (int step = 0; step < 2500; step++) {
		if (random_below(model, 3))
			change_an_entry(model, bits);
		else
			pass_time(model, bits, most_budget);
		check_against_model(model);
		cond_resched();
	}

	/* The smallest budget must still get everything out. */
	model->now = LAST_TICK;
	for (int turns = 0; model->rings->hand < LAST_TICK; turns++) {
		HOLDS(turns < 4 * NR_ENTRIES * TW_MAX_RINGS);
		tw_rings_turn(model->rings, model->now, 1);
	}
	check_against_model(model);
}

static void run_geometries(struct kunit *test, int most_budget)
{
	static const unsigned int slots[] = { 8, 16, 256, 4096 }, bits[] = { 7, 16, 38 };

	for (size_t i = 0; i < ARRAY_SIZE(slots); i++)
		for (size_t j = 0; j < ARRAY_SIZE(bits); j++)
			run_model(test, slots[i], bits[j], most_budget);
}

static void it_agrees_with_the_model(struct kunit *test)
{
	run_geometries(test, AMPLE);
}

static void it_agrees_with_the_model_when_starved(struct kunit *test)
{
	run_geometries(test, 4);
}

static struct kunit_case wheel_cases[] = {
	KUNIT_CASE(slots_and_rounds_are_those_of_the_classic_wheel),
	KUNIT_CASE(a_far_entry_takes_one_turn_a_ring),
	KUNIT_CASE(a_crowded_slot_drains_within_the_budget),
	KUNIT_CASE(the_finest_wheel_has_rings_enough),
	KUNIT_CASE(it_agrees_with_the_model),
	KUNIT_CASE(it_agrees_with_the_model_when_starved),
	{}
};

static struct kunit_suite wheel_suite = { .name = "timewheel-wheel", .test_cases = wheel_cases };
kunit_test_suite(wheel_suite);

MODULE_DESCRIPTION("KUnit suites for timewheel");
MODULE_LICENSE("GPL");
