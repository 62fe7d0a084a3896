// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/access.h"
#include "cli/listing.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

struct gathering {
	struct selection selection;
	GPtrArray *listing;
	GHashTable *seen;	/* every key so far */
};

static int64_t place_in_time(const struct timewheel_job *job)
{
	return job->state == TIMEWHEEL_STATE_PENDING ? job->due_ns : job->deadline_ns;
}

static int soonest_first(const void *first, const void *second)
{
	const struct timewheel_job *a = *(void *const *)first, *b = *(void *const *)second;

	if (place_in_time(a) != place_in_time(b))
		return place_in_time(a) < place_in_time(b) ? -1 : 1;
	if (a->has_id != b->has_id)
		return a->has_id ? -1 : 1;
	return a->has_id ? (a->id > b->id) - (a->id < b->id) : strcmp(a->key, b->key);
}

static void keep_the_soonest(GPtrArray *listing, size_t most)
{
	g_ptr_array_sort(listing, soonest_first);
	if (listing->len > most)
		g_ptr_array_remove_range(listing, most, listing->len - most);
}

/* In one piece of memory, for free(). */
static struct timewheel_job *copy_of(const struct timewheel_job *job, size_t payload_bytes)
{
	size_t series_bytes = job->series ? sizeof(*job->series) + job->series->rule_size + 1 : 0;
	size_t key_bytes = strlen(job->key) + 1;
	struct timewheel_job *copy;
	char *key;

	copy = malloc(sizeof(*copy) + series_bytes + key_bytes + payload_bytes);
	if (!copy)
		fail(EXIT_REFUSED, "cannot list the timers: %s", explain(-ENOMEM));
	*copy = *job;
	if (job->series) {
		copy->series = memcpy(copy + 1, job->series, series_bytes);
		copy->cron = (const char *)(copy->series + 1);
		copy->zone = copy->cron + MIN(strlen(job->cron) + 1, job->series->rule_size);
	}
	key = (char *)(copy + 1) + series_bytes;
	copy->key = memcpy(key, job->key, key_bytes);
	copy->payload = job->payload ? memcpy(key + key_bytes, job->payload, payload_bytes) : NULL;
	return copy;
}

static void gather(const struct timewheel_job *job, void *context)
{
	const struct gathering *gathering = context;
	const struct selection *selection = &gathering->selection;

	if (!g_hash_table_add(gathering->seen, g_strdup(job->key)))
		return;
	if (selection->state && job->state != selection->state)
		return;
	g_ptr_array_add(gathering->listing,
			copy_of(job, MIN(job->payload_size, selection->payload_bytes)));
	if (gathering->listing->len / 2 > selection->most)
		keep_the_soonest(gathering->listing, selection->most);
}

GPtrArray *make_listing(struct timewheel *wheel, struct selection selection)
{
	struct gathering gathering = {
		selection, g_ptr_array_new_with_free_func(free),
		g_hash_table_new_full(tw_hash_key, g_str_equal, g_free, NULL),
	};

	walk_jobs(wheel, selection.payload_bytes ? 0 : TIMEWHEEL_SKIP_PAYLOADS, gather, &gathering);
	g_hash_table_unref(gathering.seen);
	keep_the_soonest(gathering.listing, selection.most);
	return gathering.listing;
}
