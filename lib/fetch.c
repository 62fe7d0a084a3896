// SPDX-License-Identifier: MIT
/*
 * Events and timers with their keys and payloads. One allocation holds the jobs,
 * the digits of those that are numbers, and the records that the rest point into.
 * It is made before anything is taken, so that a lack of memory loses no event.
 */
#include <stdlib.h>

#include "engine/words.h"
#include "record.h"
#include "selection.h"
#include "series.h"

#define MOST_JOBS	256
/* Room for a record, at a guess; and more for the first. */
#define USUAL_RECORD	320
#define SPARE_ROOM	512

static char *digits_of(struct timewheel_job *jobs, size_t most, size_t index)
{
	return (char *)(jobs + most) + index * TW_ID_TEXT_SIZE;
}

static void unpack(struct timewheel_job *jobs, const struct timewheel_fetch *fetch, int count,
		   bool are_events)
{
	const char *at = digits_of(jobs, fetch->most, fetch->most);

	for (int i = 0; i < count; i++) {
		const struct timewheel_record *record = (const void *)at;

		tw_job_from_record(&jobs[i], record, digits_of(jobs, fetch->most, i));
		if (fetch->flags & TIMEWHEEL_SKIP_PAYLOADS)
			jobs[i].payload = NULL;
		if (are_events)
			jobs[i].error = NULL;
		at += record->size;
	}
}

/* Moves @left past the @count records that it has just got, but for one that is no event yet. */
static const struct timewheel_record *pass_events(struct timewheel_fetch *left, int count)
{
	for (; count > 0; count--) {
		const struct timewheel_record *record = tw_pointer(left->buffer);

		if (record->state == TIMEWHEEL_STATE_PENDING)
			return record;
		left->buffer += record->size;
		left->size -= record->size;
		left->most--;
	}
	return NULL;
}

static int take_events(struct timewheel *wheel, struct timewheel_fetch *fetch)
{
	const struct timewheel_record *unplanned;
	struct timewheel_fetch left = *fetch;
	int result;

	do {
		result = wheel->backend->fetch(wheel, TIMEWHEEL_IOC_TAKE, &left);
		unplanned = pass_events(&left, result);
		if (unplanned)
			result = tw_series_send_plan(wheel, unplanned);
		if (left.most < fetch->most)
			left.flags |= TIMEWHEEL_NO_WAIT;
	} while (unplanned && !result);
	fetch->needed = left.needed;
	return left.most < fetch->most ? (int)(fetch->most - left.most) : result;
}

static int fetch_jobs(struct timewheel *wheel, unsigned int command, struct timewheel_fetch *fetch,
		      struct timewheel_job **jobs)
{
	int count;

	fetch->flags |= TIMEWHEEL_WITH_SERIES;
	do {
		fetch->size = fetch->needed + fetch->most * USUAL_RECORD + SPARE_ROOM;
		fetch->needed = 0;
		*jobs = malloc(fetch->most * (sizeof(**jobs) + TW_ID_TEXT_SIZE) + fetch->size);
		if (!*jobs)
			return -ENOMEM;
		fetch->buffer = (uintptr_t)digits_of(*jobs, fetch->most, fetch->most);
		if (command == TIMEWHEEL_IOC_TAKE)
			count = take_events(wheel, fetch);
		else
			count = wheel->backend->fetch(wheel, command, fetch);
		if (count > 0) {
			unpack(*jobs, fetch, count, command == TIMEWHEEL_IOC_TAKE);
			if ((*jobs)->flags & TIMEWHEEL_RECORD_RELAYED)
				wheel->is_relayed = true;
		} else {
			free(*jobs);
			*jobs = NULL;
		}
	} while (count == -EMSGSIZE && fetch->needed);
	return count;
}

int timewheel_take_jobs(struct timewheel *wheel, struct timewheel_job **jobs, size_t most)
{
	struct timewheel_fetch fetch = { .most = min_t(size_t, most, MOST_JOBS) };

	return fetch_jobs(wheel, TIMEWHEEL_IOC_TAKE, &fetch, jobs);
}

int timewheel_lease_jobs(struct timewheel *wheel, struct timewheel_job **jobs, size_t most)
{
	struct timewheel_fetch fetch = {
		.most = min_t(size_t, most, MOST_JOBS),
		.flags = TIMEWHEEL_WITH_LEASE,
	};

	return fetch_jobs(wheel, TIMEWHEEL_IOC_TAKE, &fetch, jobs);
}

int timewheel_get_job(struct timewheel *wheel, const char *key, struct timewheel_job **jobs)
{
	struct timewheel_fetch fetch = { .most = 1, .key = (uintptr_t)key };

	*jobs = NULL;
	if (!key || !*key)
		return -EINVAL;
	fetch.key_size = strnlen(key, TIMEWHEEL_KEY_MAX + 1);
	if (tw_key_is_number(key, fetch.key_size, &fetch.id))
		fetch.key_size = 0;
	return fetch_jobs(wheel, TIMEWHEEL_IOC_FIND, &fetch, jobs);
}

/* Only the jobs move, and not what they point to. */
static int keep_selected(const struct timewheel_selection *selection, struct timewheel_job **jobs,
			 int count)
{
	const char *prefix = selection->prefix ?: "";
	int kept = 0;

	for (int i = 0; i < count; i++)
		if (timewheel_match_prefix(&prefix, 1, (*jobs)[i].key) == 0 &&
		    (!selection->states ||
		     selection->states & TIMEWHEEL_IN_STATE((*jobs)[i].state)))
			(*jobs)[kept++] = (*jobs)[i];
	if (!kept) {
		free(*jobs);
		*jobs = NULL;
	}
	return kept;
}

int timewheel_select_jobs(struct timewheel *wheel, const struct timewheel_selection *selection,
			  uint64_t *cursor, struct timewheel_job **jobs, size_t most,
			  unsigned int flags)
{
	struct timewheel_fetch fetch = {
		.most = min_t(size_t, most, MOST_JOBS),
		.cursor = *cursor,
		.flags = flags,
	};
	int count;

	*jobs = NULL;
	if (!tw_is_sound_selection(selection))
		return -EINVAL;
	if (selection && !wheel->has_old_module) {
		fetch.key = (uintptr_t)selection->prefix;
		fetch.key_size = tw_prefix_size(selection);
		fetch.states = selection->states;
	}
	do {
		count = fetch_jobs(wheel, TIMEWHEEL_IOC_WALK, &fetch, jobs);
		if (wheel->has_old_module && !count)
			fetch.cursor = TIMEWHEEL_WALK_END;
		else if (wheel->has_old_module && count > 0 && selection)
			count = keep_selected(selection, jobs, count);
	} while (!count && fetch.cursor != TIMEWHEEL_WALK_END);
	if (count >= 0)
		*cursor = fetch.cursor;
	return count;
}

int timewheel_list_jobs(struct timewheel *wheel, uint64_t *cursor, struct timewheel_job **jobs,
			size_t most, unsigned int flags)
{
	return timewheel_select_jobs(wheel, NULL, cursor, jobs, most, flags);
}
