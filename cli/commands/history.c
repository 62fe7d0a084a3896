// SPDX-License-Identifier: MIT
/* history: what became of jobs, as the wheel's keeper remembers it. */
#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/access.h"
#include "cli/arguments.h"
#include "cli/clock.h"
#include "cli/command.h"
#include "cli/formats/history.h"
#include "cli/relayed.h"
#include "cli/tuning.h"
#include "lib/served.h"
#include "program/messages.h"

#define FOLLOW_POLL_MS	250

static void check_history(int err, const char *name)
{
	if (err < 0 && is_relayed(name))
		check(err, "read the history");
	if (err == -ENODATA)
		fail(EXIT_REFUSED, "%s has no history, since it has no database; 'timewheel "
		     "create' without --transient makes a wheel that has one",
		     name ? "this wheel" : "a user wheel");
	if ((err == -ECONNREFUSED || err == -ECONNRESET) && !tw_served_folder())
		fail(EXIT_REFUSED, "cannot read the history: the wheel's keeper is not running, or "
		     "is from before an upgrade; start it again, as 'timewheel create' does");
	if (err == -ETIMEDOUT && !tw_served_folder())
		fail(EXIT_REFUSED, "cannot read the history: the wheel's keeper does not answer; "
		     "see 'timewheel doctor'");
	check(err, "read the history");
}

static int64_t since_from(const struct invocation *call)
{
	const char *text = call->options[OPTION_SINCE], *fault;
	struct time_rules rules = time_rules_from(call);
	uint16_t flags = 0;
	uint64_t ns;

	fault = parse_when(text, &rules, &ns, &flags);
	tw_zone_put(rules.zone);
	if (fault)
		fail(EXIT_BAD_INPUT, "--since '%s' %s", text, fault);
	return flags & TIMEWHEEL_WALL_CLOCK ? (int64_t)ns : MAX(wall_clock_now() - (int64_t)ns, 0);
}

/* Leaves the cursor before the last @count entries, by stepping back over one more. */
static int seek_to_last(struct timewheel *wheel, struct timewheel_history_query *query,
			uint64_t count)
{
	struct timewheel_history_entry *entries;
	uint64_t left = count + 1;
	int found;

	query->flags = TIMEWHEEL_HISTORY_NEWEST_FIRST;
	do {
		found = timewheel_read_history(wheel, query, &entries, MIN(left, SIZE_MAX));
		free(entries);
		left -= MAX(found, 0);
	} while (found > 0 && left);
	query->flags = 0;
	if (left)
		query->cursor = 0;
	return MIN(found, 0);
}

/* Up to the end of the history, or @most entries. Returns 0 or -errno. */
static int print_entries(struct timewheel *wheel, struct timewheel_history_query *query,
			 struct history_view *view, uint64_t most)
{
	struct timewheel_history_entry *entries;
	int count = 0;

	for (; most && !ferror(stdout); most -= count) {
		count = timewheel_read_history(wheel, query, &entries, MIN(most, SIZE_MAX));
		if (count < 0)
			break;
		print_history(view, entries, count);
		free(entries);
		if (!count)
			break;
	}
	return MIN(count, 0);
}

/* What a restart of the keeper, the server or the whole wheel can give. */
static bool may_pass(int err)
{
	return err == -ECONNREFUSED || err == -ECONNRESET || err == -ETIMEDOUT || err == -ENOENT ||
	       err == -ENODEV || err == -ENODATA || err == -EIO || err == -ENOTCONN ||
	       tw_server_is_away(err);
}

/* Until the output is closed. The wheel is open only for each look, so that it can be unloaded. */
static void follow(const char *name, struct timewheel_history_query *query,
		   struct history_view *view)
{
	struct pollfd output = { STDOUT_FILENO };
	bool is_away = false;

	while (!ferror(stdout) && poll(&output, 1, FOLLOW_POLL_MS) <= 0) {
		struct timewheel *wheel;
		int err = try_open_wheel(&wheel, name, TIMEWHEEL_OPEN_READ);

		/* A new node gets its owner a moment after it appears. */
		if (err == -EACCES && is_away)
			continue;
		err = err ?: print_entries(wheel, query, view, UINT64_MAX);
		timewheel_close(wheel);
		if (!may_pass(err))
			check_history(err, name);
		if (is_away != !!err)
			note(err ? "the history of '%s' cannot be read now; waiting for it" :
				   "the history of '%s' is back", name);
		is_away = err;
	}
}

static void note_if_off(struct timewheel *wheel)
{
	struct timewheel_tuning tuning = tuning_of(wheel);

	if (!tuning.history_ns || !tuning.history_rows)
		note("this wheel's history is off; 'timewheel config' turns it on, with --history "
		     "and --history-rows");
}

static int run_history(const struct invocation *call)
{
	const char *name = call->options[OPTION_WHEEL], *count = call->options[OPTION_COUNT];
	uint64_t most = count ? limit_from("-n", count, INT64_MAX) : UINT64_MAX;
	struct timewheel_history_query query = {
		.key = call->operands[0] ? key_from(call->operands[0]) : NULL,
		.since_ns = call->options[OPTION_SINCE] ? since_from(call) : 0,
	};
	struct tw_zone *zone = shown_zone_from(call);
	struct history_view view = {
		.zone = zone,
		.is_json = call->options[OPTION_JSON],
		.is_endless = call->options[OPTION_FOLLOW],
	};
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_READ);
	int err;

	if (view.is_endless)
		setvbuf(stdout, NULL, _IOLBF, 0);
	if (count)
		check_history(seek_to_last(wheel, &query, most), name);
	note_if_off(wheel);
	err = print_entries(wheel, &query, &view, view.is_endless ? UINT64_MAX : most);
	/* A follower that has had an answer waits for a keeper that goes. */
	if (!view.is_endless || !query.cursor || !may_pass(err))
		check_history(err, name);
	timewheel_close(wheel);
	if (view.is_endless)
		follow(name, &query, &view);
	else
		end_history(&view);
	tw_zone_put(zone);
	return 0;
}

const struct command history_command = {
	.name = "history",
	.usage = "[KEY] [--follow] [--since WHEN] [-n COUNT] [--zone ZONE]",
	.purpose = "Show what became of a kept wheel's jobs, oldest first. It takes none.",
	.example = "-w orders history order:1001",
	.most_operands = 1,
	.takes = {
		[OPTION_WHEEL] = true, [OPTION_JSON] = true, [OPTION_TEXT_KEY] = true,
		[OPTION_FOLLOW] = true, [OPTION_SINCE] = true, [OPTION_COUNT] = true,
		[OPTION_ZONE] = true,
	},
	.run = run_history,
};
