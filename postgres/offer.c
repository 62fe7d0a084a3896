// SPDX-License-Identifier: MIT
#include <errno.h>

#include "postgres/local.h"
#include "program/messages.h"

#define REFUSED_WAIT	SECOND

/* One row on its way into the wheel. */
struct offer {
	struct claim *claim;
	struct timewheel_series series;
};

static void refuse(struct local *local, struct claim *claim, const char *why)
{
	note("the row '%s' is dead: %s", claim->key, why);
	claims_end(&local->claims, claim, claim->key, REFUSE)->error = g_strdup(why);
}

/* The first delivery settles which occurrences an event stands for. */
static void count_occurrences(struct claim *claim, const json *more)
{
	claim->is_extra = number_in(more, "is_extra");
	claim->occurrences = number_in(more, "occurrences");
	claim->next_ns = number_in(more, "next_ns");
	if (claim->is_extra) {
		claim->occurrences = 1;
	} else if (!claim->occurrences || !claim->next_ns) {
		claim->occurrences = schedule_count(&claim->schedule, claim->offered_ns);
		claim->next_ns = schedule_next(&claim->schedule, claim->offered_ns);
	}
}

/* Returns false if that has ended the claim. */
static bool read_schedule(struct local *local, struct claim *claim, const struct row *row)
{
	const char *rule = text_in(row->more, "cron");
	struct schedule *schedule = &claim->schedule;
	char why[TIMEWHEEL_REASON_SIZE] = "there was no memory for its rule";

	*schedule = (struct schedule){ row->due_ns, MAX(number_in(row->more, "period_ns"), 0) };
	if (rule && timewheel_calendar_new(&schedule->calendar, rule,
					   text_in(row->more, "zone") ?: "", why)) {
		refuse(local, claim, why);
		return false;
	}
	if (rule && number_in(row->more, "unplanned")) {
		claim->next_ns = schedule_next(schedule, row->due_ns);
		if (claim->next_ns)
			claims_end(&local->claims, claim, claim->key, PLAN);
		else
			refuse(local, claim, "its rule has no further occurrence");
		local->claims.write_at = 0;
		return false;
	}
	if (schedule_repeats(schedule))
		count_occurrences(claim, row->more);
	return true;
}

/* The deadline is the table's, unless this host's clock is behind. Then it keeps its distance. */
static struct timewheel_job_request request_for(struct offer *offer, const struct row *row,
						int64_t host_now)
{
	const struct claim *claim = offer->claim;
	int64_t deadline = MAX(row->due_ns - MAX(claim->offered_ns - host_now, 0), 1);
	struct timewheel_job_request request = {
		.op = TIMEWHEEL_OP_RESTORE,
		.data = number_in(row->more, "data"),
		.attempt = claim->attempts,
		.count = claim->occurrences ?: claim->attempts > 0,
		.marks = claim->is_extra ? TIMEWHEEL_RECORD_EXTRA : 0,
		.key = row->key,
		.payload = row->payload,
		.payload_size = row->payload_size,
	};

	/* That of an extra run is still ahead. */
	deadline = MIN(deadline, host_now);
	if (!claim->schedule.calendar) {
		request.flags = TIMEWHEEL_WALL_CLOCK | TIMEWHEEL_CONVERT_ONCE;
		request.when_ns = deadline;
		request.period_ns = claim->schedule.period_ns;
		return request;
	}
	offer->series = (struct timewheel_series){
		deadline, deadline, MAX(claim->next_ns, deadline), claim->occurrences
	};
	request.series = &offer->series;
	request.cron = timewheel_calendar_rule(claim->schedule.calendar);
	request.zone = timewheel_calendar_zone(claim->schedule.calendar);
	return request;
}

static void turn_down(struct local *local, struct claim *claim, int err)
{
	if (err == -EINVAL || err == -EMSGSIZE || err == -ERANGE) {
		refuse(local, claim, "no wheel takes such a key, payload or period");
		return;
	}
	if (err != local->refusal)
		note("'%s' goes back to the database: %s", claim->key, explain(err));
	local->refusal = err;
	local->claims.rest_until = elapsed() + REFUSED_WAIT;
	claims_end(&local->claims, claim, claim->key, GIVE_BACK)->ready_at =
		local->claims.rest_until;
}

/* A claim that we have on such a key is over, since the row was cancelled or has been reaped. */
static void make_way(struct local *local, const GArray *rows)
{
	bool any = false;

	for (guint i = 0; i < rows->len; i++) {
		const struct row *row = &g_array_index(rows, struct row, i);
		struct claim *old = claims_find(&local->claims, row->key);

		if (old)
			local_withdraw(local, old);
		any |= !!old;
	}
	if (any)
		local_read_fates(local);
}

static void submit(struct local *local, struct offer *offers,
		   const struct timewheel_job_request *requests, size_t count, int64_t safe_until)
{
	for (size_t at = 0; at < count;) {
		size_t applied = 0;
		int err = -ETIMEDOUT;

		/* A reply can be so slow that its claims are nearly over. */
		if (elapsed() + PATIENCE < safe_until)
			err = timewheel_submit_jobs(local->wheel, requests + at, count - at,
						    &applied);
		at += applied;
		if (err)
			turn_down(local, offers[at++].claim, err);
	}
}

void local_offer(struct local *local, const struct request *request, const struct reply *reply)
{
	const GArray *rows = reply->claimed;
	struct timewheel_job_request *requests = g_new(struct timewheel_job_request, rows->len);
	struct offer *offers = g_new0(struct offer, rows->len);
	int64_t safe_until = request->sent_at + number_in(reply->summary, "lease_ns") +
			     CLAIM_GRACE - CLAIM_MARGIN;
	int64_t now = elapsed(), host_now = timewheel_now(TIMEWHEEL_CLOCK_REALTIME);
	size_t count = 0;

	make_way(local, rows);
	for (guint i = 0; i < rows->len; i++) {
		const struct row *row = &g_array_index(rows, struct row, i);
		struct claim *claim = claims_add(&local->claims, row->key, request->version);

		claim->attempts = MIN(row->number, INT32_MAX);
		claim->offered_at = now;
		claim->renewed_at = request->sent_at;
		claim->safe_until = safe_until;
		claim->offered_ns = reply->now_ns;
		claim->ready_ns = row->ready_ns;
		if (!read_schedule(local, claim, row))
			continue;
		offers[count].claim = claim;
		requests[count] = request_for(&offers[count], row, host_now);
		count++;
	}
	submit(local, offers, requests, count, safe_until);
	g_free(offers);
	g_free(requests);
}
