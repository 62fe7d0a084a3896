// SPDX-License-Identifier: MIT
/* get and list, and the walk through a wheel that other commands share. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli.h"
#include "clock.h"
#include "parse.h"

struct timewheel_status status_of(struct timewheel *wheel)
{
	struct timewheel_status status;

	check(timewheel_get_status(wheel, &status), "look at the wheel");
	return status;
}

void visit_timers(struct timewheel *wheel, timer_fn *function, void *context)
{
	struct timewheel_timer timers[512];
	uint64_t cursor = 0;
	int count;

	while ((count = timewheel_list_timers(wheel, &cursor, timers, ARRAY_SIZE(timers))) > 0)
		for (int i = 0; i < count; i++)
			function(&timers[i], context);
	check(count, "list the timers");
}

struct view {
	bool json;
	int64_t now, wall_offset;
};

static struct view view_of(const struct invocation *call, struct timewheel *wheel)
{
	unsigned int clock = status_of(wheel).settings.clock;

	return (struct view){ call->options[OPTION_JSON], timewheel_now(clock),
			      wall_clock_offset(clock) };
}

static void print_heading(void)
{
	printf("%-12s %-8s %-24s %-14s %-10s %s\n", "ID", "STATE", "DEADLINE", "IN", "EVERY",
	       "DATA");
}

/* To the second from a minute up, and else to the millisecond. */
static struct words format_wait(int64_t ns)
{
	uint64_t unit = ns < (int64_t)TIMEWHEEL_MINUTE ? TIMEWHEEL_MILLISECOND : TIMEWHEEL_SECOND;

	return ns > 0 ? format_duration((ns + unit - 1) / unit * unit) : (struct words){ "-" };
}

static void print_timer(const struct view *view, const struct timewheel_timer *timer)
{
	const char *state = timer->state == TIMEWHEEL_STATE_PENDING ? "pending" :
			    timer->state == TIMEWHEEL_STATE_DUE ? "due" : "leased";
	struct words deadline = format_time(timer->deadline_ns + view->wall_offset);
	int64_t wait = timer->deadline_ns - view->now;

	if (!view->json) {
		printf("%-12llu %-8s %-24s %-14s %-10s %llu\n", timer->id, state, deadline.text,
		       format_wait(wait).text,
		       timer->period_ns ? format_duration(timer->period_ns).text : "-",
		       timer->data);
		return;
	}
	printf("{\"id\":%llu,\"state\":\"%s\",\"deadline\":\"%s\",\"in_ns\":%" PRId64 ",",
	       timer->id, state, deadline.text, wait);
	printf("\"period_ns\":%llu,\"data\":%llu,\"attempt\":%u,\"slot\":%u,\"rounds\":%llu}",
	       timer->period_ns, timer->data, timer->attempt, timer->slot, timer->rounds);
}

int command_get(const struct invocation *call)
{
	uint64_t id = number_from("the id", call->operands[0]);
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_READ);
	struct view view = view_of(call, wheel);
	struct timewheel_timer timer;
	int err = timewheel_get_timer(wheel, id, &timer);

	timewheel_close(wheel);
	if (err == -ENOENT)
		fail(EXIT_NOT_FOUND, "there is no timer %" PRIu64 ": it was delivered, cancelled "
		     "or never set; 'timewheel list' shows those there are", id);
	check(err, "look at the timer");
	if (!view.json)
		print_heading();
	print_timer(&view, &timer);
	if (view.json)
		putchar('\n');
	return 0;
}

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

int command_list(const struct invocation *call)
{
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_READ);
	struct view view = view_of(call, wheel);
	struct collection all = {};

	visit_timers(wheel, collect, &all);
	timewheel_close(wheel);
	if (all.count)
		qsort(all.timers, all.count, sizeof(*all.timers), by_deadline);

	if (view.json)
		putchar('[');
	else
		print_heading();
	for (size_t i = 0; i < all.count; i++) {
		if (view.json)
			fputs(i ? ",\n" : "\n", stdout);
		print_timer(&view, &all.timers[i]);
	}
	if (view.json)
		puts("]");
	free(all.timers);
	return 0;
}
