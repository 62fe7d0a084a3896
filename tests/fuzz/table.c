// SPDX-License-Identifier: MIT
/* A file for load is refused with a cause, or gives timers that the device would take. */
#include <assert.h>
#include <glib.h>

#include "cli/formats/table.h"
#include "engine/keys.h"
#include "tests/fuzz/libcsv_rows.h"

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
	assert(!timewheel_calendar_new(&calendar, tw_series_rule(series), tw_series_zone(series),
				       NULL));
	assert(timewheel_calendar_next(calendar, timer->when_ns - 1) == timer->when_ns);
	timewheel_calendar_free(calendar);
}

static void assert_same_row(const struct row *ours, const struct row *theirs)
{
	assert(ours->line == theirs->line && ours->count == theirs->count);
	assert(ours->quoted == theirs->quoted && ours->overrun == theirs->overrun);
	for (unsigned int column = 0; column < ours->count; column++)
		assert(strcmp(ours->fields[column], theirs->fields[column]) == 0);
}

static void assert_rows_are_as_libcsv_has_them(const char *bytes, size_t size)
{
	static struct row row[2];
	struct fault fault[2] = {};
	struct rows rows[2];
	bool sound;

	for (int i = 0; i < 2; i++) {
		assert(rows_open(&rows[i], fmemopen((char *)bytes, size, "r"), &fault[i]));
		rows[i].separator_is_known |= size % 2;
		rows[i].exact_column = size % 3;
	}
	do {
		sound = rows_next(&rows[0], &row[0], &fault[0]);
		assert(libcsv_rows_next(&rows[1], &row[1], &fault[1]) == sound);
		if (sound)
			assert_same_row(&row[0], &row[1]);
		assert(!sound || rows[0].separator == rows[1].separator);
	} while (sound && row->count);
	assert(fault[0].line == fault[1].line && strcmp(fault[0].cause, fault[1].cause) == 0);
	for (int i = 0; i < 2; i++) {
		rows_close(&rows[i]);
		fclose(rows[i].text.file);
	}
}

/* Inputs are short, so some are moved to lie across the end of a buffer, or of the longest row. */
static void compare_with_libcsv(const char *bytes, size_t size)
{
	size_t edge = size % 601 == 100 ? ROW_MAX_CHARACTERS :
		      size % 31 == 30 ? TEXT_PIECE : 0;
	size_t padding = edge > size ? edge - size / 2 : 0;
	char *padded = g_malloc(padding + size + 1);

	memset(padded, 'x', padding);
	memcpy(padded + padding, bytes, size);
	assert_rows_are_as_libcsv_has_them(padded, padding + size);
	g_free(padded);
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
	compare_with_libcsv(bytes, size);
	return 0;
}
