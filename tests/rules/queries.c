// SPDX-License-Identifier: MIT
/* Also runs: test on tsan; all on tsan+served */
/* Settings, counters and listings. */
#include "bad_settings.h"
#include "wheels.h"

TEST(a_new_wheel_has_the_default_settings)
{
	struct timewheel_status status;
	struct timewheel *wheel;

	assert_ok(open_wheel(&wheel, NULL, 0));
	status = status_of(wheel);
	assert_int_equal(timewheel_get_version(wheel), 4);
	assert_int_equal(status.kind, kind_of_wheels);
	assert_int_equal(status.flags, wheels_are_relayed ? TIMEWHEEL_STATUS_RELAYED : 0);
	assert_memory_equal(&status.settings,
			    SETTINGS(MS, differs(ALWAYS_LEASED) ? UNWANTED_LEASE : 0, 1 << 24, 256,
				     0, 1 << 30, 0, HOUR), sizeof(status.settings));
}

TEST(settings_are_checked_and_rounded)
{
	struct timewheel *wheel;

	for (size_t i = 0; i < ARRAY_SIZE(bad_settings); i++)
		assert_int_equal(open_wheel(&wheel, &bad_settings[i], 0), -EINVAL);
	wheel = new_wheel(.slots = 1, .tick_ns = HOUR, .max = 1ULL << 31);
	if (lacks_limit(wheel, TIMEWHEEL_TUNE_MAX))
		return;
	assert_int_equal(status_of(wheel).settings.slots, 8);
	assert_int_equal(status_of(new_wheel(.slots = 2049)).settings.slots, 4096);
}

TEST(clear_and_cancel_give_the_memory_back)
{
	struct timewheel *wheel = new_wheel();
	uint64_t empty;

	if (differs(LOCAL_FIGURES)) {
		empty = counter(wheel, bytes);
		set_many(wheel, 1000, 0, HOUR);
		assert_int_equal(counter(wheel, bytes), empty);
		return;
	}
	/* The first timer brings its block, and the slots, which stay. */
	assert_ok(set(wheel, 0, HOUR));
	empty = counter(wheel, bytes) - BLOCK;
	set_many(wheel, 20000, 0, HOUR);
	assert_true(counter(wheel, bytes) - empty >= 20000 * 56L);
	set_many(wheel, 100, 0, 0);
	assert_ok(timewheel_clear(wheel));
	assert_quiet(wheel);
	assert_int_equal(counter(wheel, cancelled), 20000);
	assert_between(counter(wheel, bytes) - empty, 0, BLOCK);

	set_many(wheel, 20000, 0, HOUR);
	assert_int_equal(submit_many(wheel, REQUEST(TIMEWHEEL_OP_CANCEL), 20000, 1), 20000);
	assert_between(counter(wheel, bytes) - empty, 0, BLOCK);
}

TEST(counters_tell_the_story)
{
	struct timewheel *wheel = new_wheel();
	struct timewheel_counters counters;

	set_many(wheel, 10, 0, HOUR);
	set_many(wheel, 4, 0, 0);
	assert_ok(cancel(wheel, 9));
	next_event(wheel);
	assert_int_equal(timer_of(wheel, 1).state, TIMEWHEEL_STATE_DUE);
	assert_int_equal(timer_of(wheel, 8).state, TIMEWHEEL_STATE_PENDING);
	counters = status_of(wheel).counters;
	assert_memory_equal(&counters, (&(struct timewheel_counters){
		.pending = 5, .due = 3, .bytes = counters.bytes,
		.oldest_due_ns = counters.oldest_due_ns, .set = 14, .replaced = 4,
		.cancelled = 1, .delivered = 1, .acked = differs(ALWAYS_LEASED),
		.unsaved_ns = counters.unsaved_ns, .unsaved = counters.unsaved,
		.keeper = counters.keeper }), sizeof(counters));
	if (kind_of_wheels == TIMEWHEEL_KIND_PRIVATE)
		assert_false(counters.unsaved_ns || counters.unsaved || counters.keeper);
	else
		assert_int_equal(counters.keeper, TIMEWHEEL_KEEPER_CURRENT);
	assert_int_not_equal(status_of(wheel).instance, 0);
	assert_int_not_equal(status_of(wheel).instance, status_of(new_wheel()).instance);
}

static atomic_bool listed;

static void *churn(void *wheel)
{
	struct timewheel_event events[256];

	for (uint64_t round = 0; !listed; round++) {
		uint64_t first = 100000 + round % 7 * 3000;

		set_many(wheel, scaled(3000), first, round % 2 ? HOUR : MS);
		set_many(wheel, scaled(200), round * scaled(200) % scaled(4000), HOUR + round);
		submit_many(wheel, REQUEST(TIMEWHEEL_OP_CANCEL, .id = 100000 + round % 5 * 3000),
			    scaled(6000), 1);
		while (timewheel_read(wheel, events, ARRAY_SIZE(events)) > 0)
			;
	}
	return NULL;
}

TEST(a_listing_amid_changes_has_every_lasting_timer)
{
	struct timewheel *wheel = new_wheel();
	struct timewheel_timer timers[37];
	pthread_t churner;

	for (int id = 0; id < scaled(4000); id += 20) {
		set_many(wheel, 20, id, HOUR);
		set_many(wheel, 70, 100000 + id * 4, HOUR);
	}
	assert_ok(pthread_create(&churner, NULL, churn, wheel));
	for (int listings = 0; listings < 5 || !counter(wheel, delivered); listings++) {
		bool seen[4000] = {};
		uint64_t cursor = 0;
		int count;

		do {
			count = timewheel_list_timers(wheel, &cursor, timers, ARRAY_SIZE(timers));
			assert_between(count, 0, ARRAY_SIZE(timers));
			for (int i = 0; i < count; i++)
				if (timers[i].id < ARRAY_SIZE(seen))
					seen[timers[i].id] = true;
		} while (count);
		assert_null(memchr(seen, false, scaled(4000)));
	}
	listed = true;
	assert_ok(pthread_join(churner, NULL));
}
