// SPDX-License-Identifier: MIT
/* The calls that would hold up the event loop: those on many jobs, and those for the keeper. */
#include <sys/eventfd.h>
#include <unistd.h>

#include "addon.h"
#include "served.h"

#define PAGE	256

enum { ERRAND_COUNT, ERRAND_CANCEL, ERRAND_REVIVE, ERRAND_HISTORY, ERRAND_FOLLOW };

void release_errand(struct errand *errand)
{
	if (atomic_fetch_sub(&errand->users, 1) > 1)
		return;
	if (errand->fd >= 0)
		close(errand->fd);
	release(errand->shared);
	free(errand->entries);
	free(errand->text);
	free(errand);
}

static int call_library(struct errand *errand)
{
	struct timewheel *wheel = errand->shared->wheel;
	int count;

	switch (errand->kind) {
	case ERRAND_COUNT:
		return timewheel_count_jobs(wheel, &errand->selection, &errand->count);
	case ERRAND_CANCEL:
		return timewheel_cancel_jobs(wheel, &errand->selection, &errand->count);
	case ERRAND_REVIVE:
		return timewheel_revive_jobs(wheel, &errand->selection, &errand->count);
	default:
		count = timewheel_read_history(wheel, &errand->query, &errand->entries, PAGE);
		/* To one who follows, a keeper that is away has nothing new. */
		return errand->kind == ERRAND_FOLLOW && tw_server_is_away(count) ? 0 : count;
	}
}

static void *run_errand(void *argument)
{
	struct errand *errand = argument;

	errand->result = call_library(errand);
	errand->is_done = true;
	eventfd_write(errand->fd, 1);
	release_errand(errand);
	return NULL;
}

static void read_errand(struct call *call, napi_value tuple, struct errand *errand)
{
	errand->kind = to_u32(call, element(call, tuple, 0));
	errand->text = to_text(call, element(call, tuple, 1));
	if (errand->kind < ERRAND_HISTORY) {
		errand->selection.prefix = errand->text;
		errand->selection.states = to_u32(call, element(call, tuple, 2));
	} else {
		errand->query.key = errand->text;
		errand->query.since_ns = to_u64(call, element(call, tuple, 2));
		errand->query.cursor = to_u64(call, element(call, tuple, 3));
	}
}

napi_value js_start_errand(struct call *call)
{
	struct handle *handle = calloc(1, sizeof(*handle));
	struct errand *errand = malloc(sizeof(*errand));
	struct shared *shared = call->handle->shared;

	if (!handle || !errand) {
		free(handle);
		free(errand);
		return from_number(call, -ENOMEM);
	}
	*errand = (struct errand){ shared, .users = 2, .fd = eventfd(0, EFD_CLOEXEC) };
	if (errand->fd < 0)
		call->err = -errno;
	*handle = (struct handle){ shared, .errand = errand };
	shared->users += 2;
	read_errand(call, call->arguments[1], errand);
	call->err = call->err ?: start_thread(run_errand, errand);
	if (call->err)
		errand->users--;
	return wrap_handle(call, handle);
}

static napi_value from_entry(struct call *call, const struct timewheel_history_entry *entry)
{
	const struct timewheel_fate *fate = &entry->fate;

	return TUPLE(call, from_ns(call, entry->time_ns), from_text(call, entry->key),
		     from_number(call, fate->outcome), from_number(call, fate->attempt),
		     from_ns(call, fate->late_ns), from_ns(call, fate->ran_ns),
		     from_text(call, entry->error));
}

napi_value js_finish_errand(struct call *call)
{
	const struct errand *errand = call->handle->errand;
	napi_value entries[PAGE];
	int count;

	if (!errand || !errand->is_done)
		return NULL;
	count = errand->entries ? errand->result : 0;
	for (int i = 0; i < count; i++)
		entries[i] = from_entry(call, &errand->entries[i]);
	return TUPLE(call, from_number(call, errand->result), from_number(call, errand->count),
		     from_values(call, entries, count), from_u64(call, errand->query.cursor));
}
