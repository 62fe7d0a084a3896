// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "cli/loading.h"
#include "cli/messages.h"
#include "cli/wheel.h"

#define PIECE	16384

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

/* Needs read access, so a wheel that the caller may only write to goes unchecked. */
static void check_room(const struct invocation *call, const struct batch *batch)
{
	struct timewheel *wheel = open_wheel_if_readable(call);
	struct timewheel_status status;
	struct timewheel_timer timer;
	unsigned long long held, needed;

	if (!wheel)
		return;
	status = status_of(wheel);
	held = status.counters.pending + status.counters.due + status.counters.leased;
	needed = held + batch->count;
	for (size_t i = 0; i < batch->count && needed > status.settings.max; i++)
		needed -= !timewheel_get_timer(wheel, batch->timers[i].id, &timer);
	timewheel_close(wheel);
	if (needed > status.settings.max && needed > held)
		fail(EXIT_REFUSED, "the wheel would hold %llu timers, and its max is %llu; raise "
		     "that with 'timewheel set-max'. Nothing was set.", needed,
		     status.settings.max);
}

static int set_piece(struct timewheel *wheel, const struct batch_timer *timers, size_t count,
		     size_t *applied)
{
	static struct timewheel_request requests[PIECE];

	for (size_t i = 0; i < count; i++)
		requests[i] = (struct timewheel_request){
			.op = TIMEWHEEL_OP_SET,
			.flags = timers[i].flags,
			.id = timers[i].id,
			.when_ns = timers[i].when_ns,
			.period_ns = timers[i].period_ns,
			.data = timers[i].data,
		};
	return timewheel_submit(wheel, requests, count, applied);
}

void set_all(const struct invocation *call, const struct batch *batch)
{
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_WRITE);
	size_t done = 0, applied;
	int err = 0;

	check_room(call, batch);
	for (; !err && done < batch->count; done += applied) {
		show_progress("set", done, "timers");
		err = set_piece(wheel, batch->timers + done, MIN(batch->count - done, PIECE),
				&applied);
	}
	end_progress();
	timewheel_close(wheel);
	if (err)
		fail(EXIT_REFUSED, "set the soonest %zu of %zu timers, but not id %llu: %s. Then "
		     "run this again.", done, batch->count, batch->timers[done].id, explain(err));
}
