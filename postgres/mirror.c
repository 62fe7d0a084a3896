// SPDX-License-Identifier: MIT
#include <errno.h>

#include "lib/served.h"
#include "postgres/local.h"
#include "program/messages.h"

/* The throttles are the table's to keep, for all hosts together. */
#define MIRRORED	(TIMEWHEEL_TUNE_LEASE | TIMEWHEEL_TUNE_ATTEMPTS | TIMEWHEEL_TUNE_BACKOFF | \
			 TIMEWHEEL_TUNE_BACKOFF_MAX | TIMEWHEEL_TUNE_MAX_RUNNING | \
			 TIMEWHEEL_TUNE_RATE)

#define EACH_SETTING(use) do {								\
	use(lease_ns); use(attempts); use(backoff_ns); use(backoff_max_ns);		\
	use(max_running); use(rate); use(rate_ns); use(history_ns); use(history_rows);	\
} while (0)

json *tuning_to_json(struct timewheel_tuning tuning)
{
	json *settings = json_object_new_object();

#define PUT_SETTING(name)	put_number(settings, #name, tuning.name)
	EACH_SETTING(PUT_SETTING);
	return settings;
}

static bool have_same_terms(const struct timewheel_tuning *one,
			    const struct timewheel_tuning *other)
{
	return one->lease_ns == other->lease_ns && one->attempts == other->attempts &&
	       one->backoff_ns == other->backoff_ns && one->backoff_max_ns == other->backoff_max_ns;
}

/* What waits in the wheel was claimed under the old settings. */
static void adopt_settings(struct local *local, const json *settings)
{
	struct timewheel_tuning tuning = local->tuning, mirrored;
	int err;

#define GET_SETTING(name)	(tuning.name = number_in(settings, #name))
	EACH_SETTING(GET_SETTING);
	if (!local->revision && !tw_served_folder() &&
	    !have_same_terms(&tuning, &local->tuning))
		note("the queue has another lease, attempts or back-off than '%s' had, and those "
		     "count; 'timewheel -w %s config' changes them for all hosts", local->name,
		     local->name);
	local->tuning = tuning;
	local->revision = number_in(settings, "revision");
	local->is_paused = number_in(settings, "paused");
	local->claims.is_throttled = tuning.rate || tuning.max_running;
	local_withdraw_untaken(local, NULL);
	local_read_fates(local);

	mirrored = tuning;
	mirrored.change = MIRRORED;
	mirrored.lease_ns = MAX(tuning.lease_ns, local->at_start.settings.tick_ns);
	mirrored.max_running = 0;
	mirrored.rate = 0;
	err = timewheel_tune(local->wheel, &mirrored) ?:
	      local->is_paused ? timewheel_pause(local->wheel) : timewheel_resume(local->wheel);
	if (err != -ENODEV)
		check(err, "give the wheel the queue's settings");
}

static uint64_t count_in(const json *counters, const char *name)
{
	return MAX(number_in(counters, name), 0);
}

static uint64_t count_at(const json *counts, size_t place)
{
	if (place >= length_of(counts))
		return 0;
	return json_object_get_uint64(json_object_array_get_idx(counts, place));
}

static void show_counters(struct local *local, const json *counters)
{
	const json *lateness = member(counters, "lateness");
	struct timewheel_summary summary = { {
#define COUNTER(name)	.name = count_in(counters, #name)
		COUNTER(pending), COUNTER(due), COUNTER(leased), COUNTER(dead), COUNTER(failing),
		COUNTER(set), COUNTER(replaced), COUNTER(cancelled), COUNTER(delivered),
		COUNTER(redelivered), COUNTER(acked), COUNTER(retried), COUNTER(abandoned),
		COUNTER(oldest_due_ns),
		.oldest_running_ms = MIN(count_in(counters, "oldest_running_ns") / MILLISECOND,
					 UINT32_MAX),
	}, .flags = number_in(counters, "throttled") ? TIMEWHEEL_STATUS_THROTTLED : 0 };
	int err;

	for (size_t i = 0; i < TIMEWHEEL_LATENESS_BUCKETS; i++)
		summary.lateness[i] = count_at(lateness, i);
	summary.lateness_sum_us = count_at(lateness, TIMEWHEEL_LATENESS_BUCKETS);
	err = tw_feed_client_summarize(&local->feed, &summary);
	if (err != -ENODEV)
		check(err, "show the queue's figures");
}

void local_mirror(struct local *local, const struct reply *reply)
{
	if (member(reply->summary, "settings"))
		adopt_settings(local, member(reply->summary, "settings"));
	if (member(reply->summary, "counters"))
		show_counters(local, member(reply->summary, "counters"));
}
