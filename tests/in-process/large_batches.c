// SPDX-License-Identifier: MIT
/* A large wheel looks up a whole batch before it applies any of it. */
#include "engine/index.h"
#include "manual.h"

/* Seven in eight exist at any time. */
#define IDS	(TW_INDEX_LARGE * 5 / 4)
#define BATCH	300
#define ROUNDS	1000

/* For each id, the data of its timer, or 0 if it has none. */
static uint64_t data_of[IDS];

static struct timewheel_request next_request(uint64_t id, uint64_t serial)
{
	if (data_of[id] && random() % 7 == 0) {
		data_of[id] = 0;
		return (struct timewheel_request){
			TIMEWHEEL_OP_CANCEL, TIMEWHEEL_EXISTING, .id = id
		};
	}
	data_of[id] = serial;
	return (struct timewheel_request){
		TIMEWHEEL_OP_SET, .id = id, .when_ns = SECOND, .data = serial
	};
}

static void churn(struct timewheel *wheel)
{
	struct timewheel_request batch[BATCH];
	uint64_t serial = 1;

	set_many(wheel, IDS, 0, SECOND, .data = serial);
	for (size_t id = 0; id < IDS; id++)
		data_of[id] = serial;
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < BATCH; i++) {
			/* Some ids come again. Others share a chain by chance. */
			uint64_t id = i && random() % 4 == 0 ? batch[random() % i].id :
							       random() % IDS;

			batch[i] = next_request(id, ++serial);
		}
		assert_ok(timewheel_submit(wheel, batch, BATCH, NULL));
	}
}

static void assert_timers_match(struct timewheel *wheel)
{
	struct timewheel_timer timer;
	size_t count = 0;

	for (size_t id = 0; id < IDS; id++) {
		assert_int_equal(timewheel_get_timer(wheel, id, &timer), data_of[id] ? 0 : -ENOENT);
		if (data_of[id])
			assert_int_equal(timer.data, data_of[id]);
		count += !!data_of[id];
	}
	assert_int_equal(timers_in(wheel), count);
	assert_between(count, TW_INDEX_LARGE + 1, IDS);
}

TEST(each_request_of_a_large_batch_sees_those_before_it)
{
	for (uint64_t lease = 0; lease <= HOUR; lease += HOUR) {
		struct timewheel *wheel = manual_wheel(.lease_ns = lease);

		churn(wheel);
		assert_timers_match(wheel);
	}
}
