// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/formats/series.h"
#include "cli/listing.h"
#include "program/messages.h"
#include "cli/wheel.h"

/* Half the size of a struct timewheel_job, since there may be millions. */
struct entry {
	uint64_t id, data, period_ns, rounds;
	int64_t deadline_ns, due_ns;
	uint32_t slot, attempt, payload_size;
	uint8_t state, has_id;
	uint16_t series_size;
	/* Any series, the key with its NUL, and the payload. */
	char bytes[] __attribute__((aligned(8)));
};

static const char *key_of(const struct entry *entry)
{
	return entry->bytes + entry->series_size;
}

struct gathering {
	struct selection selection;
	GPtrArray *listing;
};

static int64_t place_in_time(const struct entry *entry)
{
	return entry->state == TIMEWHEEL_STATE_PENDING ? entry->due_ns : entry->deadline_ns;
}

static int soonest_first(const void *first, const void *second)
{
	const struct entry *a = *(struct entry *const *)first, *b = *(struct entry *const *)second;

	if (place_in_time(a) != place_in_time(b))
		return place_in_time(a) < place_in_time(b) ? -1 : 1;
	if (a->has_id != b->has_id)
		return b->has_id - a->has_id;
	return a->has_id ? (a->id > b->id) - (a->id < b->id) : strcmp(key_of(a), key_of(b));
}

static void keep_the_soonest(GPtrArray *listing, size_t most)
{
	g_ptr_array_sort(listing, soonest_first);
	if (listing->len > most)
		g_ptr_array_remove_range(listing, most, listing->len - most);
}

static struct entry *entry_for(const struct timewheel_job *job, size_t payload_bytes)
{
	size_t key_bytes = strlen(job->key) + 1, series_bytes = series_size(job->series);
	struct entry *entry = malloc(sizeof(*entry) + series_bytes + key_bytes + payload_bytes);

	if (!entry)
		fail(EXIT_REFUSED, "cannot list the timers: %s", explain(-ENOMEM));
	*entry = (struct entry){
		job->id, job->data, job->period_ns, job->rounds, job->deadline_ns, job->due_ns,
		job->slot, job->attempt, job->payload_size, job->state, job->has_id, series_bytes,
	};
	if (job->series)
		memcpy(entry->bytes, job->series, series_bytes);
	memcpy(entry->bytes + series_bytes, job->key, key_bytes);
	if (payload_bytes)
		memcpy(entry->bytes + series_bytes + key_bytes, job->payload, payload_bytes);
	return entry;
}

static void gather(const struct timewheel_job *job, void *context)
{
	const struct gathering *gathering = context;
	const struct selection *selection = &gathering->selection;

	if (selection->state && job->state != selection->state)
		return;
	g_ptr_array_add(gathering->listing,
			entry_for(job, MIN(job->payload_size, selection->payload_bytes)));
	if (gathering->listing->len / 2 > selection->most)
		keep_the_soonest(gathering->listing, selection->most);
}

GPtrArray *make_listing(struct timewheel *wheel, struct selection selection)
{
	struct gathering gathering = { selection, g_ptr_array_new_with_free_func(free) };

	visit_jobs(wheel, selection.payload_bytes ? 0 : TIMEWHEEL_SKIP_PAYLOADS, gather,
		   &gathering);
	keep_the_soonest(gathering.listing, selection.most);
	return gathering.listing;
}

struct timewheel_job listed_job(const GPtrArray *listing, size_t index)
{
	const struct entry *entry = listing->pdata[index];
	const struct timewheel_series *series = entry->series_size ? (void *)entry->bytes : NULL;

	return (struct timewheel_job){
		.id = entry->id,
		.data = entry->data,
		.deadline_ns = entry->deadline_ns,
		.due_ns = entry->due_ns,
		.period_ns = entry->period_ns,
		.rounds = entry->rounds,
		.slot = entry->slot,
		.state = entry->state,
		.attempt = entry->attempt,
		.has_id = entry->has_id,
		.key = key_of(entry),
		.payload = key_of(entry) + strlen(key_of(entry)) + 1,
		.payload_size = entry->payload_size,
		.cron = series ? tw_series_rule(series) : NULL,
		.zone = series ? tw_series_zone(series) : NULL,
		.series = series,
	};
}
