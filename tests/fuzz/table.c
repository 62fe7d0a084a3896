// SPDX-License-Identifier: MIT
/* A file for load is refused with a cause, or gives requests that a wheel takes. */
#include <assert.h>

#include "cli/load/reading.h"

static void assert_rule_is_sound(const struct timewheel_job_request *request)
{
	struct timewheel_calendar *calendar;

	assert(!timewheel_calendar_new(&calendar, request->cron, request->zone, NULL));
	assert(timewheel_calendar_next(calendar, request->when_ns - 1) == request->when_ns);
	timewheel_calendar_free(calendar);
}

/* TIMEWHEEL_NEW makes the wheel refuse a key that it has had. */
static void assert_a_wheel_takes(const struct schedule *schedule)
{
	struct timewheel *wheel;

	assert(!timewheel_open_in_process(&wheel, NULL, TIMEWHEEL_OPEN_MANUAL_CLOCK));
	for (size_t i = 0; i < schedule_count(schedule); i++) {
		struct timewheel_job_request request = *schedule_at(schedule, i);

		assert(!(request.flags & ~TIMEWHEEL_WALL_CLOCK));
		if (request.cron) {
			assert_rule_is_sound(&request);
			request.when_ns = 0;
			request.flags = 0;
		}
		request.flags |= TIMEWHEEL_NEW;
		assert(!timewheel_submit_jobs(wheel, &request, 1, NULL));
	}
	timewheel_close(wheel);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
	FILE *file = fmemopen((char *)bytes, size, "r");
	/* The length picks the options, so that the bytes stay a plain file. */
	struct sheet sheet = {
		.choices.names[ROLE_WHEN] = size % 5 ? NULL : "data",
		.times.unit_ns = size % 3 ? 0 : TIMEWHEEL_SECOND,
		.times.after_ns = size % 7 ? 0 : TIMEWHEEL_DAY,
		.text_keys = size % 4 == 0,
		.skipped_lines = size % 11 ? NULL : "1,3-4",
		.null_word = size % 13 ? NULL : "NULL",
		.backslashes = size / 2 % 3,
		.spaces = size / 6 % 3,
		.payload_format = size / 8 % 4,
	};
	struct fault fault = {};

	if (read_sheet(file, &sheet, &fault))
		assert_a_wheel_takes(&sheet.found.schedule);
	else
		assert(*fault.cause);
	schedule_free(&sheet.found.schedule);
	tw_zone_put(sheet.times.zone);
	fclose(file);
	return 0;
}
