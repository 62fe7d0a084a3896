// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "cli/access.h"
#include "cli/formats/printable.h"
#include "cli/load/submit.h"
#include "cli/sending.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

#define PROGRESS_STEP	16384

/* How much a wheel holds, or may hold. */
struct room {
	unsigned long long timers, bytes;
};

/* As max_bytes counts them. */
static size_t bytes_of(const char *key, size_t payload_size)
{
	return (tw_key_is_id(key, NULL) ? 0 : strlen(key)) + payload_size;
}

/*
 * Looks for timers that will be replaced only until the rest fit within @limit. A
 * replacement that shrinks frees nothing here, since those that grow may come first.
 */
static struct room room_needed(struct timewheel *wheel, const struct schedule *schedule,
			       struct room held, struct room limit)
{
	struct room needed = { held.timers + schedule_count(schedule), held.bytes };

	for (size_t i = 0; i < schedule_count(schedule); i++)
		needed.bytes += bytes_of(schedule_at(schedule, i)->key,
					 schedule_at(schedule, i)->payload_size);
	for (size_t i = 0; i < schedule_count(schedule) && held.timers; i++) {
		const struct timewheel_job_request *request = schedule_at(schedule, i);
		struct timewheel_job *old;

		if (needed.timers <= limit.timers && needed.bytes <= limit.bytes)
			break;
		if (timewheel_get_job(wheel, request->key, &old) != 1)
			continue;
		needed.timers--;
		needed.bytes -= bytes_of(old->key, MIN(request->payload_size, old->payload_size));
		free(old);
	}
	return needed;
}

/* Needs read access, so a wheel that the caller may only write to goes unchecked. */
static void check_room(const struct invocation *call, const struct schedule *schedule)
{
	struct timewheel *wheel = open_wheel_if_readable(call);
	struct timewheel_status status;
	struct room held, needed, limit;

	if (!wheel)
		return;
	status = status_of(wheel);
	if (status.flags & TIMEWHEEL_STATUS_RELAYED) {
		timewheel_close(wheel);
		return;
	}
	held = (struct room){ tw_timers_held(&status.counters), status.counters.stored_bytes };
	limit = (struct room){ status.settings.max, status.settings.max_bytes };
	needed = room_needed(wheel, schedule, held, limit);
	timewheel_close(wheel);
	if (needed.timers > MAX(limit.timers, held.timers))
		fail(EXIT_REFUSED, "the wheel would hold %llu timers, and its max is %llu; raise "
		     "that with 'timewheel set-max'. Nothing was set.", needed.timers,
		     limit.timers);
	if (needed.bytes > MAX(limit.bytes, held.bytes))
		fail(EXIT_REFUSED, "the wheel would hold %llu bytes of keys and payloads, and its "
		     "max_bytes is %llu; raise that with 'timewheel set-max'. Nothing was set.",
		     needed.bytes, limit.bytes);
}

/* A request with a rule must have no time. */
static void forget_first_occurrences(struct schedule *schedule)
{
	for (size_t i = 0; i < schedule_count(schedule); i++) {
		struct timewheel_job_request *request = schedule_at(schedule, i);

		if (request->cron) {
			request->when_ns = 0;
			request->flags = 0;
		}
	}
}

void submit_schedule(const struct invocation *call, struct schedule *schedule)
{
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_WRITE);
	size_t count = schedule_count(schedule), done = 0, applied;
	int err = 0;

	check_room(call, schedule);
	forget_first_occurrences(schedule);
	for (; !err && done < count; done += applied) {
		show_progress("set", done, "timers");
		err = timewheel_submit_jobs(wheel, schedule_at(schedule, done),
					    MIN(count - done, PROGRESS_STEP), &applied);
	}
	end_progress();
	if (err)
		fail(err == -ENODEV ? EXIT_REFUSED : exit_status_for(err),
		     "set the soonest %zu of %zu timers, but not id %s: %s. Then "
		     "run this again.", done, count,
		     printable_key(schedule_at(schedule, done)->key), explain(err));
	finish_changes(call, wheel);
}
