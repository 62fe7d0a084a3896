// SPDX-License-Identifier: MIT
/* list: show timers, soonest first. */
#include <string.h>

#include "cli/access.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/formats/timer.h"
#include "cli/listing.h"
#include "program/messages.h"

#define PAYLOAD_BYTES_IN_TABLE	40

static unsigned int state_from(const char *name)
{
	for (unsigned int state = 1; state_name(state); state++)
		if (strcmp(name, state_name(state)) == 0)
			return state;
	fail(EXIT_BAD_INPUT, "there is no state '%s'; use pending, due, leased or dead", name);
}

static void print_table(struct view *view, const GPtrArray *listing)
{
	const struct timewheel_job *ended = NULL;

	for (size_t i = 0; i < listing->len; i++)
		make_room_in_table(view, listing->pdata[i]);
	print_timer_heading(view);
	for (size_t i = 0; i < listing->len; i++) {
		print_timer(view, listing->pdata[i]);
		if (!ended && has_run_out(listing->pdata[i]))
			ended = listing->pdata[i];
	}
	if (ended)
		note_end_of_series(ended, "has run out");
}

static void print_json(const struct view *view, const GPtrArray *listing)
{
	struct report_stream stream;

	report_stream_begin(&stream);
	for (size_t i = 0; i < listing->len; i++)
		report_stream_add(&stream, timer_report(view, listing->pdata[i]));
	report_stream_end(&stream);
}

static int run_list(const struct invocation *call)
{
	const char *state = call->options[OPTION_STATE], *count = call->options[OPTION_COUNT];
	bool json = call->options[OPTION_JSON];
	struct selection selection = {
		.state = state ? state_from(state) : 0,
		.most = count ? count_from("--count", count, SIZE_MAX) : SIZE_MAX,
		.payload_bytes = json ? TIMEWHEEL_PAYLOAD_MAX : PAYLOAD_BYTES_IN_TABLE,
	};
	struct tw_zone *zone = shown_zone_from(call);
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_READ);
	struct timewheel_status status = status_of(wheel);
	struct view view = view_from_now(&status.settings, selection.payload_bytes, zone);
	GPtrArray *listing = make_listing(wheel, selection);

	timewheel_close(wheel);
	if (json)
		print_json(&view, listing);
	else
		print_table(&view, listing);
	g_ptr_array_unref(listing);
	tw_zone_put(zone);
	return 0;
}

const struct command list_command = {
	.name = "list",
	.usage = "[--state S] [-n COUNT] [--zone ZONE]",
	.purpose = "Show the timers, soonest first.",
	.example = "-w orders list --state dead -n 20",
	.takes = {
		[OPTION_WHEEL] = true, [OPTION_JSON] = true, [OPTION_STATE] = true,
		[OPTION_COUNT] = true, [OPTION_ZONE] = true,
	},
	.run = run_list,
};
