// SPDX-License-Identifier: MIT
/*
 * The calls that would hold up the event loop: those on many jobs, and those that wait for a
 * keeper, a server or a relay. An errand has copies of its arguments.
 */
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "addon.h"

static void *take_found(struct errand *errand)
{
	void *found = errand->found;

	errand->found = NULL;
	return found;
}

/* Requests */

static void *copy_of(struct call *call, const void *bytes, size_t size)
{
	void *copy = size ? malloc(size) : NULL;

	if (size && !copy)
		call->err = -ENOMEM;
	return copy ? memcpy(copy, bytes, size) : NULL;
}

static void read_requests(struct call *call, struct errand *errand)
{
	uint32_t total = 0;

	succeeded(call, napi_get_array_length(call->env, call->arguments[2], &total));
	errand->requests = calloc(total ?: 1, sizeof(*errand->requests));
	if (!errand->requests) {
		call->err = -ENOMEM;
		return;
	}
	for (uint32_t i = 0; !call->err && i < total; i++) {
		struct timewheel_job_request *request = &errand->requests[errand->nr_requests++];

		read_request(call, element(call, call->arguments[2], i), request);
		/* One byte too many is enough to be refused. */
		if (request->payload_size > TIMEWHEEL_PAYLOAD_MAX)
			request->payload_size = TIMEWHEEL_PAYLOAD_MAX + 1;
		request->payload = copy_of(call, request->payload, request->payload_size);
	}
}

static int submit(struct timewheel *wheel, struct errand *errand)
{
	size_t applied;
	int err = timewheel_submit_jobs(wheel, errand->requests, errand->nr_requests, &applied);

	errand->count = applied;
	return err;
}

static napi_value show_refusal(struct call *call, struct errand *errand)
{
	if (!errand->result)
		return NULL;
	return TUPLE(call, from_number(call, errand->result), from_number(call, errand->count));
}

static int clear(struct timewheel *wheel, struct errand *errand)
{
	return timewheel_clear(wheel);
}

static napi_value show_failure(struct call *call, struct errand *errand)
{
	return errand->result < 0 ? from_number(call, errand->result) : NULL;
}

static void read_tuning(struct call *call, struct errand *errand)
{
	errand->tuning = to_tuning(call, call->arguments[2], call->arguments[3]);
}

static int tune(struct timewheel *wheel, struct errand *errand)
{
	return timewheel_tune(wheel, &errand->tuning);
}

static napi_value show_tuning(struct call *call, struct errand *errand)
{
	return show_failure(call, errand) ?: from_tuning(call, &errand->tuning);
}

/* Queries */

static int describe(struct timewheel *wheel, struct errand *errand)
{
	return timewheel_describe(wheel, &errand->status);
}

static napi_value show_status(struct call *call, struct errand *errand)
{
	return show_failure(call, errand) ?: from_status(call, &errand->status);
}

static void read_text(struct call *call, struct errand *errand)
{
	errand->text = to_text(call, call->arguments[2]);
}

static int get(struct timewheel *wheel, struct errand *errand)
{
	struct timewheel_job *job = NULL;
	int count = timewheel_get_job(wheel, errand->text, &job);

	errand->found = job;
	return count == -ENOENT ? 0 : count;
}

static napi_value show_jobs(struct call *call, struct errand *errand)
{
	return show_failure(call, errand) ?: from_jobs(call, take_found(errand), errand->result);
}

/* Selections */

static void read_selection(struct call *call, struct errand *errand)
{
	errand->text = to_text(call, element(call, call->arguments[2], 0));
	errand->selection.prefix = errand->text;
	errand->selection.states = to_u32(call, element(call, call->arguments[2], 1));
	errand->cursor = to_u64(call, call->arguments[3]);
}

static int list(struct timewheel *wheel, struct errand *errand)
{
	struct timewheel_job *jobs = NULL;
	int count = timewheel_select_jobs(wheel, &errand->selection, &errand->cursor, &jobs, PAGE,
					  0);

	errand->found = jobs;
	return count;
}

static napi_value show_page(struct call *call, struct errand *errand)
{
	return show_failure(call, errand) ?:
	       TUPLE(call, show_jobs(call, errand), from_u64(call, errand->cursor));
}

static int count_all(struct timewheel *wheel, struct errand *errand)
{
	return timewheel_count_jobs(wheel, &errand->selection, &errand->count);
}

static int cancel_all(struct timewheel *wheel, struct errand *errand)
{
	return timewheel_cancel_jobs(wheel, &errand->selection, &errand->count);
}

static int revive_all(struct timewheel *wheel, struct errand *errand)
{
	return timewheel_revive_jobs(wheel, &errand->selection, &errand->count);
}

static napi_value show_count(struct call *call, struct errand *errand)
{
	return TUPLE(call, from_number(call, errand->result), from_number(call, errand->count));
}

/* History */

static void read_query(struct call *call, struct errand *errand)
{
	errand->text = to_text(call, element(call, call->arguments[2], 0));
	errand->query.key = errand->text;
	errand->query.since_ns = to_u64(call, element(call, call->arguments[2], 1));
	errand->query.cursor = to_u64(call, call->arguments[3]);
}

static int read_history(struct timewheel *wheel, struct errand *errand)
{
	struct timewheel_history_entry *entries = NULL;
	int count = timewheel_read_history(wheel, &errand->query, &entries, PAGE);

	errand->found = entries;
	return count;
}

/* To one who follows, a keeper that is away has nothing new. */
static int follow_history(struct timewheel *wheel, struct errand *errand)
{
	int count = read_history(wheel, errand);

	return tw_server_is_away(count) ? 0 : count;
}

static napi_value from_entry(struct call *call, const struct timewheel_history_entry *entry)
{
	const struct timewheel_fate *fate = &entry->fate;

	return TUPLE(call, from_ns(call, entry->time_ns), from_text(call, entry->key),
		     from_number(call, fate->outcome), from_number(call, fate->attempt),
		     from_ns(call, fate->late_ns), from_ns(call, fate->ran_ns),
		     from_text(call, entry->error));
}

static napi_value show_entries(struct call *call, struct errand *errand)
{
	const struct timewheel_history_entry *found = errand->found;
	napi_value entries[PAGE];

	for (int i = 0; i < errand->result; i++)
		entries[i] = from_entry(call, &found[i]);
	return show_failure(call, errand) ?:
	       TUPLE(call, from_values(call, entries, errand->result),
		     from_u64(call, errand->query.cursor));
}

/* The arguments of a kind are the call's third and fourth. Only @run is in the thread. */
struct errand_kind {
	void (*read)(struct call *call, struct errand *errand);
	int (*run)(struct timewheel *wheel, struct errand *errand);
	typeof(show_failure) *show;
};

/* In the order of ERRANDS in src/addon.js. */
static const struct errand_kind kinds[] = {
	{ read_requests, submit, show_refusal },
	{ NULL, clear, show_failure },
	{ read_tuning, tune, show_tuning },
	{ NULL, describe, show_status },
	{ read_text, get, show_jobs },
	{ read_selection, list, show_page },
	{ read_selection, count_all, show_count },
	{ read_selection, cancel_all, show_count },
	{ read_selection, revive_all, show_count },
	{ read_query, read_history, show_entries },
	{ read_query, follow_history, show_entries },
};

void release_errand(struct errand *errand)
{
	if (atomic_fetch_sub(&errand->users, 1) > 1)
		return;
	if (errand->fd >= 0)
		close(errand->fd);
	release(errand->shared);
	for (uint32_t i = 0; i < errand->nr_requests; i++) {
		free_texts(&errand->requests[i]);
		free((void *)errand->requests[i].payload);
	}
	free(errand->requests);
	free(errand->found);
	free(errand->text);
	free(errand);
}

napi_value js_new_errand(struct call *call)
{
	uint32_t kind = to_u32(call, call->arguments[1]);
	struct shared *shared = call->handle->shared;
	struct handle *handle;
	struct errand *errand;

	if (kind >= sizeof(kinds) / sizeof(*kinds))
		return from_number(call, -EINVAL);
	handle = malloc(sizeof(*handle));
	errand = malloc(sizeof(*errand));
	if (!handle || !errand) {
		free(handle);
		free(errand);
		return from_number(call, -ENOMEM);
	}
	*errand = (struct errand){ shared, &kinds[kind], .users = 1, .fd = -1 };
	*handle = (struct handle){ shared, .errand = errand };
	shared->users += 2;
	if (errand->kind->read)
		errand->kind->read(call, errand);
	return wrap_handle(call, handle);
}

static void *run_errand(void *argument)
{
	struct errand *errand = argument;

	errand->result = errand->kind->run(errand->shared->wheel, errand);
	errand->is_done = true;
	eventfd_write(errand->fd, 1);
	release_errand(errand);
	return NULL;
}

napi_value js_start_errand(struct call *call)
{
	struct errand *errand = call->handle->errand;

	if (!errand || errand->fd >= 0)
		return from_number(call, -EBADF);
	errand->fd = eventfd(0, EFD_CLOEXEC);
	if (errand->fd < 0)
		return from_number(call, -errno);
	errand->users++;
	call->err = start_thread(run_errand, errand);
	if (call->err)
		errand->users--;
	return NULL;
}

napi_value js_finish_errand(struct call *call)
{
	struct errand *errand = call->handle->errand;
	napi_value result;

	if (!errand || !errand->is_done)
		return NULL;
	result = errand->kind->show(call, errand);
	return from_values(call, &result, !!result);
}
