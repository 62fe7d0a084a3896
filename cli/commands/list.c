// SPDX-License-Identifier: MIT
/* list: show all timers, soonest first. */
#include <errno.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/formats/timer.h"
#include "cli/messages.h"
#include "cli/wheel.h"

struct collection {
	struct timewheel_timer *timers;
	size_t count, capacity;
};

static void collect(const struct timewheel_timer *timer, void *context)
{
	struct collection *all = context;

	if (all->count == all->capacity) {
		all->capacity = all->capacity ? 2 * all->capacity : 1024;
		all->timers = reallocarray(all->timers, all->capacity, sizeof(*timer));
		if (!all->timers)
			fail(EXIT_REFUSED, "cannot list the timers: %s", explain(-ENOMEM));
	}
	all->timers[all->count++] = *timer;
}

static int by_deadline(const void *first, const void *second)
{
	const struct timewheel_timer *a = first, *b = second;

	if (a->deadline_ns != b->deadline_ns)
		return a->deadline_ns < b->deadline_ns ? -1 : 1;
	return (a->id > b->id) - (a->id < b->id);
}

static void print_table(const struct view *view, const struct collection *all)
{
	print_timer_heading();
	for (size_t i = 0; i < all->count; i++)
		print_timer(view, &all->timers[i]);
}

static void print_json(const struct view *view, const struct collection *all)
{
	struct report_stream stream;

	report_stream_begin(&stream);
	for (size_t i = 0; i < all->count; i++)
		report_stream_add(&stream, timer_report(view, &all->timers[i]));
	report_stream_end(&stream);
}

static int run_list(const struct invocation *call)
{
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_READ);
	struct view view = view_from_now(status_of(wheel).settings.clock);
	struct collection all = {};

	visit_timers(wheel, collect, &all);
	timewheel_close(wheel);
	if (all.count)
		qsort(all.timers, all.count, sizeof(*all.timers), by_deadline);

	if (call->options[OPTION_JSON])
		print_json(&view, &all);
	else
		print_table(&view, &all);
	free(all.timers);
	return 0;
}

const struct command list_command = {
	.name = "list",
	.purpose = "Show all timers, soonest first.",
	.example = "-w orders list",
	.takes = { [OPTION_WHEEL] = true, [OPTION_JSON] = true },
	.run = run_list,
};
