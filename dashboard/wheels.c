// SPDX-License-Identifier: MIT
/* All wheels, and one: its figures, charts and settings. */
#include <errno.h>
#include <microhttpd.h>

#include "dashboard/command.h"
#include "dashboard/survey.h"
#include "dashboard/views.h"
#include "lib/served.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

#define EACH_SETTING(use) do {								\
	use(lease_ns, LEASE); use(attempts, ATTEMPTS); use(backoff_ns, BACKOFF);	\
	use(backoff_max_ns, BACKOFF_MAX); use(max_running, MAX_RUNNING);		\
	use(rate, RATE); use(rate_ns, RATE);						\
	use(history_ns, HISTORY); use(history_rows, HISTORY_ROWS);			\
} while (0)

/* A relay that is away has left old counts behind, or none. */
static bool has_counts(const struct timewheel_status *status)
{
	return !(status->flags & TIMEWHEEL_STATUS_RELAYED) ||
	       status->counters.keeper == TIMEWHEEL_KEEPER_CURRENT ||
	       status->counters.keeper == TIMEWHEEL_KEEPER_CATCHING_UP;
}

static void put_status(json *wheel, const struct timewheel_status *status)
{
	const struct timewheel_counters *counters = &status->counters;
	json *counts;

	put_truth(wheel, "is_relayed", status->flags & TIMEWHEEL_STATUS_RELAYED);
	put_truth(wheel, "is_throttled", status->flags & TIMEWHEEL_STATUS_THROTTLED);
	put_truth(wheel, "is_paused", counters->paused);
	put_text(wheel, "keeper", tw_name_of_keeper_state(counters->keeper));
	if (!has_counts(status))
		return;
	counts = put(wheel, "counts", json_object_new_object());
	put_number(counts, "pending", (int64_t)counters->pending);
	put_number(counts, "due", (int64_t)counters->due);
	put_number(counts, "leased", (int64_t)counters->leased);
	put_number(counts, "dead", (int64_t)counters->dead);
	put_number(counts, "delivered", (int64_t)counters->delivered);
	put_time(counts, "oldest_due", (int64_t)counters->oldest_due_ns);
}

static const char *text_in(const json *object, const char *name)
{
	return json_object_get_string(json_object_object_get(object, name)) ?: "";
}

/* Listing the wheels has just had any relay count its queue. */
static void add_wheel(json *wheels, const json *listed)
{
	const char *name = text_in(listed, "name");
	struct timewheel_status status;
	struct timewheel *opened = NULL;
	json *wheel;
	int err;

	/* To wait for a stuck server again would keep all the other wheels off the page. */
	err = g_str_equal(text_in(listed, "error"), explain(-ETIMEDOUT)) ? -ETIMEDOUT :
	      timewheel_open_named(&opened, name, TIMEWHEEL_OPEN_READ);
	if (err == -EACCES || err == -EPERM || err == -ENOENT)
		return;
	wheel = append(wheels, json_object_new_object());
	put_text(wheel, "name", name);
	err = err ?: tw_describe_at_once(opened, &status);
	if (err)
		put_text(wheel, "error", explain(err));
	else
		put_status(wheel, &status);
	timewheel_close(opened);
}

/* Where there is no module, only the doctor has anything to say. */
void show_wheels(struct call *call)
{
	g_autofree char *unlisted = NULL, *error = NULL;
	scoped_json listed = command_report(REPORT_WHEELS, &unlisted);
	scoped_json findings = command_report(REPORT_DOCTOR, &error);
	json *wheels;

	if (!findings) {
		refuse(call, MHD_HTTP_SERVICE_UNAVAILABLE, "cannot ask the command: %s", error);
		return;
	}
	put(call->reply, "problems", json_object_get(json_object_object_get(findings, "problems")));
	put_text(call->reply, "unlisted", unlisted);
	wheels = put(call->reply, "wheels", json_object_new_array());
	for (size_t i = 0; listed && i < json_object_array_length(listed); i++) {
		const json *wheel = json_object_array_get_idx(listed, i);

		if (!g_str_equal(text_in(wheel, "kind"), "user"))
			add_wheel(wheels, wheel);
	}
}

static json *outlook_chart(const struct outlook *outlook)
{
	json *chart = json_object_new_object(), *runs = put(chart, "runs", json_object_new_array());

	put_time(chart, "start", outlook->start_ns);
	put_time(chart, "step", outlook->step_ns);
	for (unsigned int step = 0; step < outlook->steps; step++)
		append(runs, json_object_new_uint64(outlook->runs[step]));
	return chart;
}

static void put_charts(json *reply, const struct survey *latest)
{
	const struct activity *activity = &latest->activity;
	json *next = put(reply, "next", json_object_new_object()), *last;

	put(next, "hour", outlook_chart(&latest->tally.outlooks[NEXT_HOUR]));
	put(next, "day", outlook_chart(&latest->tally.outlooks[NEXT_DAY]));
	put(next, "week", outlook_chart(&latest->tally.outlooks[NEXT_WEEK]));
	if (activity->error) {
		put_text(reply, "history_error",
			 activity->error == -ENODATA ? NULL : explain(activity->error));
		return;
	}
	last = put(reply, "last", json_object_new_object());
	put(last, "hour", activity_chart(activity, 1, 60));
	put(last, "day", activity_chart(activity, 30, 48));
	put_time(reply, "history_since", activity->first_ns);
	put_time(reply, "history_gap", activity->gap_ns);
}

void show_wheel(struct call *call)
{
	scoped_survey latest = survey_of(call->wheel_name);
	struct timewheel_tuning tuning = {};
	struct timewheel_status status;
	json *settings;

	if (!went_well(call, timewheel_tune(call->wheel, &tuning)) ||
	    !went_well(call, timewheel_describe(call->wheel, &status)))
		return;
	put_status(call->reply, &status);
	settings = put(call->reply, "settings", json_object_new_object());
#define PUT_SETTING(name, ...)	put_number(settings, #name, (int64_t)tuning.name)
	EACH_SETTING(PUT_SETTING);
	if (survey_describe(latest, call->reply))
		put_charts(call->reply, latest);
}

void pause_wheel(struct call *call)
{
	was_stored(call, timewheel_pause(call->wheel));
}

void resume_wheel(struct call *call)
{
	was_stored(call, timewheel_resume(call->wheel));
}

/* Those that are not given stay. */
void tune_wheel(struct call *call)
{
	struct timewheel_tuning tuning = {};
	uint64_t number;
	int err;

	if (!went_well(call, timewheel_tune(call->wheel, &tuning)))
		return;
#define READ_SETTING(name, bit) ({							\
	number = tuning.name;								\
	read_number(call, #name, (typeof(tuning.name))-1, &number);			\
	tuning.name = number;								\
	tuning.change |= parameter(call, #name) ? TIMEWHEEL_TUNE_##bit : 0;		\
})
	EACH_SETTING(READ_SETTING);
	if (call->status != MHD_HTTP_OK)
		return;
	err = timewheel_tune(call->wheel, &tuning);
	if (err == -EINVAL)
		refuse(call, MHD_HTTP_BAD_REQUEST, "the wheel does not take those settings, and "
		       "none was changed. A lease is at least one tick, attempts and back-off "
		       "need a lease, a rate needs its time, and no time is over 100 years");
	else
		was_stored(call, err);
}
