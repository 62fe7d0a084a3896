// SPDX-License-Identifier: MIT
/* list: show timers, soonest first. */
#include <glib.h>

#include "cli/access.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/formats/timer.h"
#include "cli/listing.h"
#include "cli/selecting.h"

#define PAYLOAD_BYTES_IN_TABLE	40
#define ERROR_BYTES_IN_TABLE	80

struct output {
	struct view view;
	struct report_stream stream;
	bool has_noted_an_end;
};

static void measure_row(const struct timewheel_job *job, void *context)
{
	struct output *output = context;

	make_room_in_table(&output->view, job);
	if (has_run_out(job) && !output->has_noted_an_end) {
		note_end_of_series(job, "has run out");
		output->has_noted_an_end = true;
	}
}

static void print_row(const struct timewheel_job *job, void *context)
{
	print_timer(&((struct output *)context)->view, job);
}

static void print_object(const struct timewheel_job *job, void *context)
{
	struct output *output = context;

	report_stream_add(&output->stream, timer_report(&output->view, job));
}

static int run_list(const struct invocation *call)
{
	const char *count = call->options[OPTION_COUNT];
	bool json = call->options[OPTION_JSON];
	struct timewheel_selection selection = selection_from(call);
	size_t most = count ? count_from("--count", count, SIZE_MAX) : SIZE_MAX;
	size_t payload_bytes = json ? TIMEWHEEL_PAYLOAD_MAX : PAYLOAD_BYTES_IN_TABLE;
	struct tw_zone *zone = shown_zone_from(call);
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_READ);
	struct timewheel_status status = status_of(wheel);
	struct output output = { view_from_now(&status.settings, payload_bytes, zone) };
	struct listing *listing = make_listing(wheel, &selection, most, payload_bytes);

	timewheel_close(wheel);
	if (json) {
		report_stream_begin(&output.stream);
		read_listing(listing, print_object, &output);
		report_stream_end(&output.stream);
	} else {
		output.view.error_bytes = ERROR_BYTES_IN_TABLE;
		read_listing(listing, measure_row, &output);
		print_timer_heading(&output.view);
		read_listing(listing, print_row, &output);
	}
	free_listing(listing);
	tw_zone_put(zone);
	return 0;
}

const struct command list_command = {
	.name = "list",
	.usage = "[--prefix P] [--state S] [-n COUNT] [--zone ZONE]",
	.purpose = "Show the timers, soonest first.",
	.example = "-w orders list --state dead -n 20",
	.takes = {
		[OPTION_WHEEL] = true, [OPTION_JSON] = true, TAKES_SELECTION,
		[OPTION_COUNT] = true, [OPTION_ZONE] = true,
	},
	.run = run_list,
};
