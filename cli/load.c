// SPDX-License-Identifier: MIT
/* load and restore: check all of a file, then set its timers. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "clock.h"
#include "saved.h"
#include "table.h"

#define PIECE	16384

static void show_progress(const char *verb, size_t done, const char *unit)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "%s %zu %s\033[K\r", verb, done, unit);
}

static void end_progress(void)
{
	if (isatty(STDERR_FILENO))
		fputs("\033[K", stderr);
}

struct input {
	FILE *file;
	size_t bytes;
};

static ssize_t read_showing_progress(void *cookie, char *buffer, size_t size)
{
	struct input *input = cookie;
	size_t bytes = fread(buffer, 1, size, input->file);

	if ((input->bytes + bytes) >> 20 != input->bytes >> 20)
		show_progress("checked", (input->bytes + bytes) >> 20, "MiB");
	input->bytes += bytes;
	return ferror(input->file) ? -1 : (ssize_t)bytes;
}

static FILE *open_input(const char *path, struct input *input)
{
	FILE *file = NULL;

	*input = (struct input){ strcmp(path, "-") == 0 ? stdin : fopen(path, "re") };
	if (input->file)
		file = fopencookie(input, "r", (cookie_io_functions_t){ read_showing_progress });
	if (!file)
		fail(EXIT_BAD_INPUT, "cannot open '%s': %s", path, strerror(errno));
	return file;
}

static void close_input(const char *path, FILE *file, struct input *input, bool sound,
			const struct fault *fault)
{
	fclose(file);
	fclose(input->file);
	end_progress();
	if (!sound && fault->line)
		fail(EXIT_BAD_INPUT, "%s: line %u: %s. Nothing was set.", path, fault->line,
		     fault->cause);
	if (!sound)
		fail(EXIT_BAD_INPUT, "%s: %s. Nothing was set.", path, fault->cause);
}

/* Needs read access, so a wheel that the caller may only write to goes unchecked. */
static void check_room(const struct invocation *call, const struct batch *batch)
{
	const char *name = call->options[OPTION_WHEEL];
	struct timewheel_status status;
	struct timewheel_timer timer;
	struct timewheel *wheel;
	unsigned long long held, needed;

	if (name ? timewheel_open_named(&wheel, name, TIMEWHEEL_OPEN_READ) :
		   timewheel_open_user(&wheel, TIMEWHEEL_OPEN_READ))
		return;
	status = status_of(wheel);
	held = status.counters.pending + status.counters.due + status.counters.leased;
	needed = held + batch->count;
	for (size_t i = 0; i < batch->count && needed > status.settings.max; i++)
		needed -= !timewheel_get_timer(wheel, batch->requests[i].id, &timer);
	timewheel_close(wheel);
	if (needed > status.settings.max && needed > held)
		fail(EXIT_REFUSED, "the wheel would hold %llu timers, and its max is %llu; raise "
		     "that with 'timewheel set-max'. Nothing was set.", needed,
		     status.settings.max);
}

static void set_all(const struct invocation *call, struct batch *batch)
{
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_WRITE);
	size_t done = 0, applied;
	int err = 0;

	check_room(call, batch);
	for (size_t i = 0; i < batch->count; i++)
		batch->requests[i].reserved = 0;
	for (; !err && done < batch->count; done += applied) {
		size_t left = batch->count - done;

		show_progress("set", done, "timers");
		err = timewheel_submit(wheel, batch->requests + done, left < PIECE ? left : PIECE,
				       &applied);
	}
	end_progress();
	timewheel_close(wheel);
	if (err)
		fail(EXIT_REFUSED, "set the soonest %zu of %zu timers, but not id %llu: %s. Then "
		     "run this again.", done, batch->count, batch->requests[done].id, explain(err));
}

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

int command_load(const struct invocation *call)
{
	const char *path = call->operands[0];
	unsigned int heading_rows = 0;
	struct batch batch = {};
	struct fault fault;
	struct input input;
	FILE *file = open_input(path, &input);

	close_input(path, file, &input, table_read(file, &batch, &heading_rows, &fault), &fault);
	batch_sort_by_deadline(&batch);
	set_all(call, &batch);

	if (call->options[OPTION_JSON])
		printf("{\"timers\":%zu,\"heading_rows\":%u}\n", batch.count, heading_rows);
	else if (heading_rows)
		printf("set %zu timer%s, skipping %u heading row%s\n", batch.count,
		       plural(batch.count), heading_rows, plural(heading_rows));
	else
		printf("set %zu timer%s\n", batch.count, plural(batch.count));
	batch_free(&batch);
	return 0;
}

/* Its max may be below what it held, if that was lowered. Returns whether it was made. */
static bool create_if_missing(const char *name, const struct saved *saved)
{
	struct timewheel_settings settings = saved->settings;
	struct timewheel *wheel;
	int err;

	check_name(name);
	err = timewheel_open_named(&wheel, name, TIMEWHEEL_OPEN_WRITE);
	timewheel_close(wheel);
	if (err != -ENOENT)
		return false;
	if (settings.max < saved->timers.count)
		settings.max = saved->timers.count;
	check_admin(timewheel_create_named(name, &settings, saved->uid, saved->gid, saved->mode),
		    "create", name);
	return true;
}

static void note_other_settings(const char *name, const struct timewheel_settings *saved)
{
	struct timewheel_settings settings;
	struct timewheel *wheel;

	if (name ? timewheel_open_named(&wheel, name, TIMEWHEEL_OPEN_READ) :
		   timewheel_open_user(&wheel, TIMEWHEEL_OPEN_READ))
		return;
	settings = status_of(wheel).settings;
	timewheel_close(wheel);
	if (settings.tick_ns != saved->tick_ns || settings.lease_ns != saved->lease_ns ||
	    settings.clock != saved->clock)
		note("the wheel keeps its own settings; the file has tick %s, lease %s, clock %s",
		     format_duration(saved->tick_ns).text, format_duration(saved->lease_ns).text,
		     clock_name(saved->clock));
}

int command_restore(const struct invocation *call)
{
	const char *path = call->operands[0], *name = call->options[OPTION_WHEEL];
	struct saved saved = {};
	struct batch *timers = &saved.timers;
	struct fault fault;
	struct input input;
	FILE *file = open_input(path, &input);
	bool created;

	close_input(path, file, &input, saved_read(file, &saved, &fault), &fault);
	batch_sort_by_deadline(timers);
	if (timers->count &&
	    timers->requests[timers->count - 1].when_ns > wall_clock_now() + TIMEWHEEL_HORIZON_NS)
		fail(EXIT_REFUSED, "%s: cannot set its last timer: %s. Nothing was set.", path,
		     explain(-ERANGE));

	created = name && create_if_missing(name, &saved);
	set_all(call, timers);
	if (created)
		check_admin(timewheel_change_max(name, saved.settings.max), "change", name);
	else
		note_other_settings(name, &saved.settings);

	if (call->options[OPTION_JSON])
		printf("{\"timers\":%zu,\"created\":%s}\n", timers->count,
		       created ? "true" : "false");
	else
		printf("restored %zu timer%s\n", timers->count, plural(timers->count));
	batch_free(timers);
	return 0;
}
