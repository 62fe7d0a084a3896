// SPDX-License-Identifier: MIT
/* A file for load is refused with a cause, or gives timers that the device would take. */
#include <assert.h>

#include "cli/formats/table.h"
#include "engine/keys.h"

static void assert_key_is_sound(const struct batch *batch, size_t index)
{
	static const struct tw_engine engine;
	struct id_digits digits[2];
	const char *text = batch_key(&batch->timers[index], &digits[0]);
	struct tw_key key = { text, strlen(text) };
	u64 id = 0;

	assert(key.size && !tw_key_resolve(&engine, &key, &id));
	assert(batch_has_text_key(&batch->timers[index]) == !!key.size);
	for (size_t i = 0; i < index; i++)
		assert(strcmp(text, batch_key(&batch->timers[i], &digits[1])) != 0);
}

static void assert_rule_is_sound(const struct batch_timer *timer)
{
	const struct timewheel_series *series = batch_series(timer);
	struct timewheel_calendar *calendar;

	assert(series->rule_size <= TIMEWHEEL_RULE_MAX && !timer->period_ns);
	assert(!timewheel_calendar_new(&calendar, series_cron(series), series_zone(series), NULL));
	assert(timewheel_calendar_next(calendar, timer->when_ns - 1) == timer->when_ns);
	timewheel_calendar_free(calendar);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
	FILE *file = fmemopen((char *)bytes, size, "r");
	/* The length picks the options, so that the bytes stay a plain file. */
	struct table table = {
		.choices.names[ROLE_WHEN] = size % 5 ? NULL : "data",
		.times.unit_ns = size % 3 ? 0 : TIMEWHEEL_SECOND,
		.times.after_ns = size % 7 ? 0 : TIMEWHEEL_DAY,
		.text_keys = size % 4 == 0,
	};
	struct fault fault = {};

	if (table_read(file, &table, &fault)) {
		for (size_t i = 0; i < table.batch.count; i++) {
			const struct batch_timer *timer = &table.batch.timers[i];

			assert_key_is_sound(&table.batch, i);
			if (batch_series(timer))
				assert_rule_is_sound(timer);
			assert(!timer->job || timer->job->payload_size <= TIMEWHEEL_PAYLOAD_MAX);
			assert(timer->period_ns <= TIMEWHEEL_HORIZON_NS);
			assert(timer->flags == TIMEWHEEL_WALL_CLOCK ||
			       (!timer->flags && timer->when_ns <= TIMEWHEEL_HORIZON_NS));
		}
	} else {
		assert(*fault.cause);
	}
	batch_free(&table.batch);
	fclose(file);
	return 0;
}
