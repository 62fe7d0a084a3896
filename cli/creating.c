// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/access.h"
#include "cli/arguments.h"
#include "cli/creating.h"
#include "cli/figures.h"
#include "cli/formats/times.h"
#include "lib/admin.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

bool names_a_setting(const struct invocation *call)
{
	static const bool is_setting[NR_OPTIONS] = { TAKES_SETTINGS };

	for (enum option_name option = 0; option < NR_OPTIONS; option++)
		if (is_setting[option] && call->options[option])
			return true;
	return false;
}

static uint32_t mode_from(const char *text)
{
	unsigned long mode = strtoul(text, NULL, 8);

	if (text[strspn(text, "01234567")] || !mode || mode > 0777)
		fail(EXIT_BAD_INPUT, "--mode '%s' is not in octal from 1 to 777, such as 660",
		     text);
	return mode;
}

static void apply_lease_option(struct timewheel_settings *settings, const char *text)
{
	settings->lease_ns = duration_from("--lease", text);
	if (!settings->lease_ns) {
		settings->attempts = 0;
		settings->backoff_ns = 0;
	}
}

static void apply_retry_options(struct timewheel_settings *settings, const char *const *options)
{
	if (options[OPTION_ATTEMPTS])
		settings->attempts = limit_from("--attempts", options[OPTION_ATTEMPTS], UINT32_MAX);
	if (options[OPTION_BACKOFF])
		settings->backoff_ns = duration_from("--backoff", options[OPTION_BACKOFF]);
	if (options[OPTION_BACKOFF_MAX]) {
		settings->backoff_max_ns = duration_from("--backoff-max",
							 options[OPTION_BACKOFF_MAX]);
		if (!settings->backoff_max_ns)
			fail(EXIT_BAD_INPUT, "--backoff-max must be more than 0, such as 1h");
	}
}

/* Only what changes is judged, so that a stored wheel starts with the options that made it. */
static void settle_backoff_max(struct timewheel_settings *settings,
			       const struct timewheel_settings *before, const char *given)
{
	if (settings->backoff_ns == before->backoff_ns &&
	    settings->backoff_max_ns == before->backoff_max_ns)
		return;
	if (!given)
		settings->backoff_max_ns = MAX(settings->backoff_max_ns, settings->backoff_ns);
	else if (!settings->backoff_ns && settings->backoff_max_ns != before->backoff_max_ns)
		fail(EXIT_BAD_INPUT, "--backoff-max %s cannot take effect without a lease and a "
		     "back-off; leave it out", given);
}

static void read_settings(struct timewheel_create *plan, const struct invocation *call)
{
	struct timewheel_settings *settings = &plan->settings;
	const char *const *options = call->options;

	if (options[OPTION_TICK]) {
		settings->tick_ns = duration_from("--tick", options[OPTION_TICK]);
		if (settings->tick_ns < TIMEWHEEL_TICK_MIN_NS ||
		    settings->tick_ns > TIMEWHEEL_TICK_MAX_NS)
			fail(EXIT_BAD_INPUT, "--tick %s is out of range; use 10us to 1h",
			     options[OPTION_TICK]);
	}
	if (options[OPTION_LEASE])
		apply_lease_option(settings, options[OPTION_LEASE]);
	if (options[OPTION_SLOTS])
		settings->slots = count_from("--slots", options[OPTION_SLOTS], TIMEWHEEL_SLOTS_MAX);
	if (options[OPTION_MAX])
		settings->max = count_from("--max", options[OPTION_MAX], TIMEWHEEL_TIMERS_MAX);
	if (options[OPTION_MAX_BYTES])
		settings->max_bytes = count_from("--max-bytes", options[OPTION_MAX_BYTES],
						 TIMEWHEEL_BYTES_MAX);
	apply_retry_options(settings, options);
	if (options[OPTION_CLOCK] && !tw_read_clock_name(options[OPTION_CLOCK], &settings->clock))
		fail(EXIT_BAD_INPUT, "there is no clock '%s'; use monotonic, boottime or realtime",
		     options[OPTION_CLOCK]);
	if (options[OPTION_OWNER])
		plan->uid = uid_from(options[OPTION_OWNER]);
	if (options[OPTION_GROUP])
		plan->gid = gid_from(options[OPTION_GROUP]);
	if (options[OPTION_MODE])
		plan->mode = mode_from(options[OPTION_MODE]);
}

void apply_options(struct timewheel_create *plan, const struct invocation *call)
{
	struct timewheel_settings *settings = &plan->settings, before = *settings, after;
	const char *const *options = call->options;

	tw_complete_settings(&before);
	settings->tick_ns = before.tick_ns;
	settings->backoff_max_ns = before.backoff_max_ns;
	read_settings(plan, call);
	if (settings->lease_ns && settings->lease_ns < settings->tick_ns)
		fail(EXIT_BAD_INPUT, "--lease %s is shorter than a tick; use 0, or %s or more",
		     options[OPTION_LEASE] ?: format_duration(settings->lease_ns).text,
		     format_duration(settings->tick_ns).text);
	if ((settings->attempts || settings->backoff_ns) && !settings->lease_ns)
		fail(EXIT_BAD_INPUT, "attempts and a back-off need a lease; give one such as "
		     "--lease 30s, or leave them out");
	settle_backoff_max(settings, &before, options[OPTION_BACKOFF_MAX]);
	if (options[OPTION_BACKOFF] && settings->backoff_ns != before.backoff_ns &&
	    settings->backoff_ns > settings->backoff_max_ns)
		fail(EXIT_BAD_INPUT, "--backoff %s cannot take effect, since the waits stop at %s; "
		     "raise --backoff-max", options[OPTION_BACKOFF], options[OPTION_BACKOFF_MAX]);
	after = *settings;
	if (tw_complete_settings(&after))
		fail(EXIT_BAD_INPUT, "a lease or a back-off is out of range; use up to 100 years");
}

struct timewheel_create plan_new_wheel(const struct invocation *call)
{
	const char *tick = call->options[OPTION_TICK];
	struct timewheel_create plan = {
		.settings = {
			.lease_ns = TIMEWHEEL_DEFAULT_LEASE_NS,
			.attempts = TIMEWHEEL_DEFAULT_ATTEMPTS,
			.backoff_ns = TIMEWHEEL_DEFAULT_BACKOFF_NS,
		},
		.uid = geteuid(),
		.gid = getegid(),
		.mode = 0600,
	};

	if (call->options[OPTION_TRANSIENT])
		refuse_history(call, "a transient wheel has no database");
	if (tick && duration_from("--tick", tick) > plan.settings.lease_ns)
		plan.settings.lease_ns = duration_from("--tick", tick);
	apply_options(&plan, call);
	return plan;
}

struct timewheel_create plan_kept_wheel(const struct invocation *call, const struct store *store)
{
	struct timewheel_create plan = store->found.plan;

	if (!store->has_wheel)
		return plan_new_wheel(call);
	apply_options(&plan, call);
	note_replaced_settings(call, &store->found);
	return plan;
}

/* False if the wheel is missing, or its server does not say. */
static bool read_present_plan(const char *name, struct timewheel_create *plan)
{
	g_autofree char *path = node_of(name);
	struct figures *wheel;
	struct stat node;

	wheel = stat(path, &node) ? NULL : read_figures(name);
	if (wheel && wheel->err)
		g_clear_pointer(&wheel, figures_free);
	if (!wheel)
		return false;
	*plan = (struct timewheel_create){
		.settings = {
			.tick_ns = figure_number(wheel, "tick_ns"),
			.slots = figure_number(wheel, "slots"),
			.max = figure_number(wheel, "max"),
			.max_bytes = figure_number(wheel, "max_bytes"),
			.lease_ns = figure_number(wheel, "lease_ns"),
			.attempts = figure_number(wheel, "attempts"),
			.backoff_ns = figure_number(wheel, "backoff_ns"),
			.backoff_max_ns = figure_number(wheel, "backoff_max_ns"),
		},
		.uid = node.st_uid, .gid = node.st_gid, .mode = node.st_mode & 0777,
	};
	tw_read_clock_name(figure_text(wheel, "clock") ?: "", &plan->settings.clock);
	figures_free(wheel);
	return true;
}

/* Whether @option, taken alone, would leave a wheel as it is. @tuning is NULL if unknown. */
static bool option_holds(const struct invocation *call, enum option_name option,
			 const struct timewheel_create *plan, const struct timewheel_tuning *tuning)
{
	struct timewheel_tuning tuned = tuning ? *tuning : (struct timewheel_tuning){};
	struct timewheel_create wanted = *plan;
	struct invocation alone = {};

	alone.options[option] = call->options[option];
	read_settings(&wanted, &alone);
	read_tuning_options(&tuned, &alone);
	return !tw_complete_settings(&wanted.settings) && !memcmp(&wanted, plan, sizeof(*plan)) &&
	       (!tuning || is_same_tuning(&tuned, tuning));
}

void note_replaced_settings(const struct invocation *call, const struct stored_wheel *stored)
{
	static const bool is_live[NR_OPTIONS] = { TAKES_LIVE_SETTINGS };
	struct timewheel_tuning tuning = stored_tuning(stored);

	for (enum option_name option = 0; option < NR_OPTIONS; option++)
		if (is_live[option] && call->options[option] &&
		    !option_holds(call, option, &stored->plan, &tuning))
			note("--%s %s replaces the stored setting", option_specs[option].name,
			     call->options[option]);
}

/* These are not in sysfs, so the caller needs read access. */
static bool read_present_tuning(const char *name, struct timewheel_tuning *tuning)
{
	struct timewheel *wheel;

	if (try_open_wheel(&wheel, name, TIMEWHEEL_OPEN_READ))
		return false;
	*tuning = tuning_of(wheel);
	timewheel_close(wheel);
	return true;
}

void check_options_hold(const struct invocation *call, const char *name, const char *remedy)
{
	/* A keeper that ended amid a restore may have left the limits lifted. */
	bool has_limits = keeper_state_of(name) != TIMEWHEEL_KEEPER_HALF_RESTORED, has_tuning;
	static const bool is_live[NR_OPTIONS] = { TAKES_LIVE_SETTINGS };
	struct timewheel_create present;
	struct timewheel_tuning tuning;

	if (!read_present_plan(name, &present))
		return;
	has_tuning = tuning_from(call).change && read_present_tuning(name, &tuning);
	for (enum option_name option = 0; option < NR_OPTIONS; option++) {
		if (!has_limits && (option == OPTION_MAX || option == OPTION_MAX_BYTES))
			continue;
		if (!option_holds(call, option, &present, has_tuning ? &tuning : NULL))
			fail(EXIT_BAD_INPUT, "--%s %s cannot take effect, since '%s' exists with "
			     "another; leave it out, or %s", option_specs[option].name,
			     call->options[option], name,
			     is_live[option] ? "change it with 'timewheel config'" : remedy);
	}
}

/*
 * The kernel makes no node where something is in the way, and does not say so.
 * A file may hold requests, so it stays. A node that outlived its wheel holds nothing.
 */
static void make_way_for_node(const char *name)
{
	g_autofree char *path = g_strconcat(NAMED_FOLDER, name, NULL);
	struct timewheel *wheel;
	struct stat node;
	int err = lstat(path, &node) ? errno : 0;

	if (err == ENOTDIR || (!err && !S_ISCHR(node.st_mode)))
		fail(EXIT_REFUSED, "cannot create '%s': a file is in the way of %s, perhaps from a "
		     "write before the wheel was there; run 'timewheel doctor'", name, path);
	if (err || wheel_exists(name))
		return;
	err = timewheel_open_named(&wheel, name, TIMEWHEEL_OPEN_WRITE);
	timewheel_close(wheel);
	if (err == -ENODEV && unlink(path))
		fail(EXIT_REFUSED, "cannot remove the stale node %s: %s", path, strerror(errno));
}

bool create_wheel(const char *name, const struct timewheel_create *plan)
{
	int err;

	check_name(name);
	make_way_for_node(name);
	err = tw_create_named(name, *plan);
	/* The plan has been checked, so the module does not know the flag. */
	if (err == -EINVAL && plan->flags & TIMEWHEEL_FEED_RELAYED)
		err = -EOPNOTSUPP;
	if (err != -EEXIST)
		check_admin(err, "create", name);
	return !err;
}
