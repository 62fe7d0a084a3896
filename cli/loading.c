// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/formats/printable.h"
#include "cli/loading.h"
#include "program/messages.h"
#include "cli/wheel.h"

#define PIECE		256
#define PROGRESS_STEP	16384

static ssize_t read_showing_progress(void *cookie, char *buffer, size_t size)
{
	struct input *input = cookie;
	size_t bytes = fread(buffer, 1, size, input->source);

	if ((input->bytes + bytes) >> 20 != input->bytes >> 20)
		show_progress("checked", (input->bytes + bytes) >> 20, "MiB");
	input->bytes += bytes;
	return ferror(input->source) ? -1 : (ssize_t)bytes;
}

void input_open(struct input *input, const char *path)
{
	static const cookie_io_functions_t functions = { .read = read_showing_progress };

	*input = (struct input){ .path = path };
	input->source = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
	if (input->source)
		input->file = fopencookie(input, "r", functions);
	if (!input->file)
		fail(EXIT_BAD_INPUT, "cannot open '%s': %s", path, strerror(errno));
}

void input_close(struct input *input, bool sound, const struct fault *fault)
{
	fclose(input->file);
	if (input->source != stdin)
		fclose(input->source);
	end_progress();
	if (!sound && fault->line)
		fail(EXIT_BAD_INPUT, "%s: line %u: %s. Nothing was set.", input->path, fault->line,
		     fault->cause);
	if (!sound)
		fail(EXIT_BAD_INPUT, "%s: %s. Nothing was set.", input->path, fault->cause);
}

static uint64_t bytes_of(const struct batch_timer *timer)
{
	return timer->job ? timer->job->key_size + timer->job->payload_size : 0;
}

struct room room_of_batch(const struct batch *batch)
{
	struct room room = { batch->count };

	for (size_t i = 0; i < batch->count; i++)
		room.bytes += bytes_of(&batch->timers[i]);
	return room;
}

static struct room room_in_use(const struct timewheel_counters *counters)
{
	return (struct room){ timers_held(counters), counters->stored_bytes };
}

/* A replacement that shrinks frees nothing here, since those that grow may come first. */
struct room room_needed(struct timewheel *wheel, const struct batch *batch, struct room limit)
{
	struct timewheel_status status = status_of(wheel);
	struct room held = room_in_use(&status.counters), needed = room_of_batch(batch);

	needed.timers += held.timers;
	needed.bytes += held.bytes;
	for (size_t i = 0; i < batch->count && held.timers; i++) {
		const struct batch_timer *timer = &batch->timers[i];
		struct id_digits digits;
		struct timewheel_job *old;

		if (needed.timers <= limit.timers && needed.bytes <= limit.bytes)
			break;
		if (timewheel_get_job(wheel, batch_key(timer, &digits), &old) != 1)
			continue;
		needed.timers--;
		needed.bytes -= MIN(bytes_of(timer),
				    (old->has_id ? 0 : strlen(old->key)) + old->payload_size);
		free(old);
	}
	return needed;
}

/* Needs read access, so a wheel that the caller may only write to goes unchecked. */
static void check_room(const struct invocation *call, const struct batch *batch)
{
	struct timewheel *wheel = open_wheel_if_readable(call);
	struct timewheel_status status;
	struct room held, needed, limit;

	if (!wheel)
		return;
	status = status_of(wheel);
	held = room_in_use(&status.counters);
	limit = (struct room){ status.settings.max, status.settings.max_bytes };
	needed = room_needed(wheel, batch, limit);
	timewheel_close(wheel);
	if (needed.timers > MAX(limit.timers, held.timers))
		fail(EXIT_REFUSED, "the wheel would hold %llu timers, and its max is %llu; raise "
		     "that with 'timewheel set-max'. Nothing was set.", (__u64)needed.timers,
		     status.settings.max);
	if (needed.bytes > MAX(limit.bytes, held.bytes))
		fail(EXIT_REFUSED, "the wheel would hold %llu bytes of keys and payloads, and its "
		     "max_bytes is %llu; raise that with 'timewheel set-max'. Nothing was set.",
		     (__u64)needed.bytes, status.settings.max_bytes);
}

static void fill_request(struct timewheel_job_request *request, const struct batch_timer *timer)
{
	static const struct batch_job plain;
	const struct batch_job *job = timer->job ?: &plain;

	request->op = job->due_ns || job->count || job->state ? TIMEWHEEL_OP_RESTORE :
								TIMEWHEEL_OP_SET;
	request->flags = job->series ? 0 : timer->flags;
	request->id = timer->id;
	request->when_ns = job->series ? 0 : timer->when_ns;
	request->period_ns = timer->period_ns;
	request->data = timer->data;
	request->key = job->key;
	request->payload = job->payload;
	request->payload_size = job->payload_size;
	request->due_ns = job->due_ns;
	request->count = job->count;
	request->attempt = job->attempt;
	request->state = job->state;
	request->cron = job->series ? tw_series_rule(job->series) : NULL;
	request->zone = job->series ? tw_series_zone(job->series) : NULL;
}

static bool is_saved_series(const struct batch_timer *timer)
{
	return batch_series(timer) && batch_series(timer)->first_ns;
}

/* The public call takes rules and zones as text, and a saved one may be any bytes. */
static int restore_series(struct timewheel *wheel, const struct batch_timer *timer)
{
	struct timewheel_job_request request = { .series = timer->job->series };

	fill_request(&request, timer);
	request.op = TIMEWHEEL_OP_RESTORE;
	return tw_series_submit_stored(wheel, &request);
}

/* Requests for jobs would do, but the library would have to convert each. */
static int set_plain(struct timewheel *wheel, const struct batch_timer *timers, size_t most,
		     size_t *applied)
{
	static struct timewheel_request requests[PIECE];
	size_t count = 0;

	for (; count < most && !timers[count].job; count++) {
		const struct batch_timer *timer = &timers[count];

		requests[count] = (struct timewheel_request){
			TIMEWHEEL_OP_SET, timer->flags, .id = timer->id, .when_ns = timer->when_ns,
			.period_ns = timer->period_ns, .data = timer->data,
		};
	}
	return timewheel_submit(wheel, requests, count, applied);
}

static int set_piece(struct timewheel *wheel, const struct batch_timer *timers, size_t most,
		     size_t *applied)
{
	static struct timewheel_job_request requests[PIECE];
	size_t count = 0;

	if (!timers->job)
		return set_plain(wheel, timers, most, applied);
	if (is_saved_series(timers)) {
		int err = restore_series(wheel, timers);

		*applied = !err;
		return err;
	}
	for (; count < most && !is_saved_series(&timers[count]); count++)
		fill_request(&requests[count], &timers[count]);
	return timewheel_submit_jobs(wheel, requests, count, applied);
}

struct timewheel *set_all(const struct invocation *call, const struct batch *batch,
			  bool pause_first)
{
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_WRITE);
	size_t done = 0, applied;
	struct id_digits digits;
	int err = 0;

	if (timewheel_get_version(wheel) == 1 && batch_has_jobs(batch))
		fail(EXIT_REFUSED, "%s. Nothing was set.", explain(-EOPNOTSUPP));
	check_room(call, batch);
	if (pause_first)
		check(timewheel_pause(wheel), "pause the wheel");
	for (; !err && done < batch->count; done += applied) {
		if (done % PROGRESS_STEP == 0)
			show_progress("set", done, "timers");
		err = set_piece(wheel, batch->timers + done, MIN(batch->count - done, PIECE),
				&applied);
	}
	end_progress();
	if (err)
		fail(EXIT_REFUSED, "set the soonest %zu of %zu timers, but not id %s: %s. Then "
		     "run this again.", done, batch->count,
		     printable_key(batch_key(&batch->timers[done], &digits)), explain(err));
	return wheel;
}
