// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>

#include "cli/access.h"
#include "cli/arguments.h"
#include "cli/formats/times.h"
#include "cli/tuning.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

static const struct timewheel_tuning untuned = {
	.history_ns = TIMEWHEEL_DEFAULT_HISTORY_NS,
	.history_rows = TIMEWHEEL_DEFAULT_HISTORY_ROWS,
};

/* The m of 10/m is short for 1m. */
static bool parse_window(const char *text, uint64_t *ns)
{
	g_autofree char *duration = g_strconcat(g_ascii_isalpha(*text) ? "1" : "", text, NULL);

	return !parse_duration(duration, ns) && *ns && *ns <= TIMEWHEEL_HORIZON_NS;
}

static void read_rate(struct timewheel_tuning *tuning, const char *text)
{
	g_auto(GStrv) parts = g_strsplit(text, "/", 2);
	uint64_t count = 0, window_ns = 0;

	if (strcmp(text, "0") != 0 &&
	    (g_strv_length(parts) != 2 || !tw_read_number(parts[0], &count) || !count ||
	     count > UINT32_MAX || !parse_window(parts[1], &window_ns)))
		fail(EXIT_BAD_INPUT, "--rate '%s' is not a rate such as 10/s, 600/m or 50/h; 0 is "
		     "for no limit, and 'timewheel pause' stops all deliveries", text);
	tuning->rate = count;
	tuning->rate_ns = window_ns;
}

void read_tuning_options(struct timewheel_tuning *tuning, const struct invocation *call)
{
	const char *const *options = call->options;

	if (options[OPTION_RATE]) {
		read_rate(tuning, options[OPTION_RATE]);
		tuning->change |= TIMEWHEEL_TUNE_RATE;
	}
	if (options[OPTION_MAX_RUNNING]) {
		tuning->max_running = limit_from("--max-running", options[OPTION_MAX_RUNNING],
						 UINT32_MAX);
		tuning->change |= TIMEWHEEL_TUNE_MAX_RUNNING;
	}
	if (options[OPTION_HISTORY]) {
		tuning->history_ns = duration_from("--history", options[OPTION_HISTORY]);
		if (tuning->history_ns > TIMEWHEEL_HORIZON_NS)
			fail(EXIT_BAD_INPUT, "--history %s is out of range; use up to 100 years",
			     options[OPTION_HISTORY]);
		tuning->change |= TIMEWHEEL_TUNE_HISTORY;
	}
	if (options[OPTION_HISTORY_ROWS]) {
		tuning->history_rows = limit_from("--history-rows", options[OPTION_HISTORY_ROWS],
						  TIMEWHEEL_TIMERS_MAX);
		tuning->change |= TIMEWHEEL_TUNE_HISTORY_ROWS;
	}
}

struct timewheel_tuning tuning_from(const struct invocation *call)
{
	struct timewheel_tuning tuning = untuned;

	read_tuning_options(&tuning, call);
	return tuning;
}

void tune_stored_wheel(struct stored_wheel *stored, const struct invocation *call)
{
	struct timewheel_settings settings = stored->plan.settings;

	if (!stored->tuning.max) {
		tw_complete_settings(&settings);
		stored->tuning = tw_first_tuning(&settings);
	}
	read_tuning_options(&stored->tuning, call);
}

void refuse_history(const struct invocation *call, const char *why)
{
	struct timewheel_tuning tuning = {};

	read_tuning_options(&tuning, call);
	if (tuning.history_ns || tuning.history_rows)
		fail(EXIT_BAD_INPUT, "--history%s cannot take effect, since %s; leave it out",
		     tuning.history_ns ? "" : "-rows", why);
}

struct timewheel_tuning tuning_of(struct timewheel *wheel)
{
	struct timewheel_tuning tuning = {};
	int err = timewheel_tune(wheel, &tuning);

	if (err == -EOPNOTSUPP)
		return untuned;
	check(err, "look at the wheel's settings");
	return tuning;
}

struct timewheel_tuning look_at_settings(struct timewheel *wheel, struct timewheel_status *status)
{
	/* First, since it has a relay bring the wheel's settings up to the queue's. */
	struct timewheel_tuning tuning = tuning_of(wheel);

	*status = status_of(wheel);
	return tuning;
}

bool is_same_tuning(const struct timewheel_tuning *a, const struct timewheel_tuning *b)
{
	return a->rate == b->rate && a->rate_ns == b->rate_ns && a->max_running == b->max_running &&
	       a->history_ns == b->history_ns && a->history_rows == b->history_rows;
}

void tune_new_wheel(const char *name, struct timewheel_tuning tuning)
{
	struct timewheel *wheel;
	int err;

	/* So that a module which is too old to be tuned still makes plain wheels. */
	if (is_same_tuning(&tuning, &untuned))
		return;
	err = timewheel_open_named(&wheel, name, TIMEWHEEL_OPEN_WRITE) ?:
	      timewheel_tune(wheel, &tuning);
	timewheel_close(wheel);
	/* With no force, so that it stays if somebody has used it already. */
	if (err)
		timewheel_destroy_named(name, 0);
	check(err, "create a wheel with that rate, max_running or history");
}

struct words format_rate(const struct timewheel_tuning *tuning)
{
	struct words window = format_duration(tuning->rate_ns), words = { "0" };
	bool is_one_unit = g_regex_match_simple("^1[a-z]+$", window.text, 0, 0);

	if (tuning->rate)
		g_snprintf(words.text, sizeof(words.text), "%u/%s", tuning->rate,
			   window.text + is_one_unit);
	return words;
}
