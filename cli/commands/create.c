// SPDX-License-Identifier: MIT
/*
 * create: make a named wheel. For one that is kept it only writes the settings to the
 * database. The keeper makes the wheel from that, as it does after every boot.
 */
#include <errno.h>
#include <glib.h>

#include "cli/access.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/creating.h"
#include "cli/figures.h"
#include "cli/keeper_service.h"
#include "cli/relayed.h"
#include "cli/serving.h"
#include "cli/state_files.h"
#include "cli/unit_settings.h"
#include "lib/feed_client.h"
#include "lib/served.h"
#include "program/messages.h"
#include "store/replay.h"

static noreturn void refuse_existing(const char *name)
{
	fail(EXIT_REFUSED, "the wheel '%s' exists already; use it, or destroy it first", name);
}

static noreturn void give_up(int status, const char *name)
{
	fail(status, "'%s' cannot be kept on disk, so it was not created. Mend that, or add "
	     "--transient for a wheel whose jobs end with the next reboot", name);
}

static void create_transient(const struct invocation *call, const char *name)
{
	struct timewheel_create plan = plan_new_wheel(call);
	struct timewheel_tuning tuning = tuning_from(call);

	if (!create_wheel(name, &plan))
		refuse_existing(name);
	tune_new_wheel(name, tuning);
	note_if_stored(name);
}

/* Only a relay may tune a relayed wheel, or make an empty one relayed, so this acts as one. */
static void prepare_for_relay(const char *name, struct timewheel_tuning tuning)
{
	struct invocation call = { .options[OPTION_WHEEL] = name };
	struct timewheel *wheel = open_wheel(&call, TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE);
	struct timewheel_follow follow = { TIMEWHEEL_FEED_RELAYED };
	struct tw_feed_client feed;
	int err = tw_feed_client_follow(&feed, wheel, &follow);

	if (err == -ENOTEMPTY)
		fail(EXIT_REFUSED, "'%s' exists, and holds timers that a relay would hide; 'save' "
		     "them, 'clear' the wheel, start the relay and 'restore' them", name);
	check_admin(err == -EINVAL ? -EOPNOTSUPP : err, "create", name);
	if (tuning.change)
		check(timewheel_tune(wheel, &tuning), "give the wheel its rate and other settings");
	tw_feed_client_free(&feed);
	timewheel_close(wheel);
}

static void create_relayed(const struct invocation *call, const char *name)
{
	struct timewheel_create plan = plan_new_wheel(call);
	struct timewheel_tuning tuning = tuning_from(call);
	g_autofree char *database = database_of(name);

	if (tw_served_folder())
		fail(EXIT_BAD_INPUT, "with TIMEWHEEL_DIR a relay makes its own wheel; just run "
		     "'timewheel-postgres relay QUEUE -w %s'", name);
	if (!plan.settings.lease_ns)
		fail(EXIT_BAD_INPUT, "without a lease nothing would tell a relay that a job is "
		     "done; leave out --lease 0");
	if (file_exists(database))
		fail(EXIT_REFUSED, "'%s' is kept in %s, whose jobs a relay would hide; destroy it, "
		     "and once the relay runs, restore %s.old", name, database, database);
	plan.flags = TIMEWHEEL_FEED_RELAYED;
	if (create_wheel(name, &plan)) {
		if (tuning.change)
			prepare_for_relay(name, tuning);
		return;
	}
	if (is_relayed(name) || keeper_state_of(name) != TIMEWHEEL_KEEPER_NONE)
		refuse_existing(name);
	check_options_hold(call, name, "destroy it first");
	prepare_for_relay(name, tuning);
}

/* Before any file is made. Looking for user wheels takes what creating one does. */
static void check_may_create(const char *name)
{
	struct timewheel_status status;
	uint32_t uid = 0;
	int err = timewheel_next_user(&uid, &status);

	check_admin(err == -ENOENT ? 0 : err, "create", name);
}

/* The unit may give the wheel what its file names, whatever the database has. */
static void check_unit_files(const struct invocation *call, const char *name)
{
	g_autofree char *relay = g_strconcat(UNIT_FILES, name, ".postgres", NULL);

	if (file_exists(relay))
		fail(EXIT_BAD_INPUT, "%s gives '%s' to a relay, whose jobs PostgreSQL keeps; start "
		     "timewheel-postgres@%s, or add --relayed", relay, name, name);
	refuse_lines_of_unit(call, name);
}

/* Returns whether the database is new. */
static bool store_settings(const struct invocation *call, const char *name, const char *database)
{
	struct store store;
	int err = store_claim_whole(&store, database, name, CHECK_ALL_BUT_ROWS);
	bool is_new = !err && store.fd < 0 && !*store.doubt;
	struct stored_wheel stored = store.found;

	stored.name = name;
	if (is_new) {
		stored.plan = plan_new_wheel(call);
		forget_lines_of_unit(name);
	} else if (!err && !*store.doubt) {
		apply_options(&stored.plan, call);
		if (store.has_wheel)
			note_replaced_settings(call, &store.found);
	}
	if (!err && !*store.doubt)
		tune_stored_wheel(&stored, call);
	if (!err)
		err = store_open_to_write(&store, &stored) ?: store_commit(&store, &stored);
	if (err)
		note("cannot use %s: %s", database, store.reason);
	store_close(&store);
	if (err && err != -EBUSY && is_new)
		remove_database(database);
	if (err)
		give_up(err == -EUCLEAN ? EXIT_BAD_INPUT : EXIT_REFUSED, name);
	return is_new;
}

static void replace_lost_keeper(const struct invocation *call, const char *name,
				const char *database)
{
	uint32_t state = keeper_state_of(name);

	if (!file_exists(database) ||
	    (state != TIMEWHEEL_KEEPER_GONE && state != TIMEWHEEL_KEEPER_HALF_RESTORED))
		refuse_existing(name);
	check_options_hold(call, name, "destroy it with --unload first");
	if (!start_keeper(name))
		fail(EXIT_REFUSED, "'%s' exists already, and still has no keeper", name);
}

static void create_kept(const struct invocation *call, const char *name)
{
	g_autofree char *database = database_of(name), *saved = saved_file_of(name);
	bool is_new;
	int err;

	check_may_create(name);
	err = lock_state_folder();
	if (err) {
		note("cannot use " STATE_FOLDER ": %s", strerror(-err));
		give_up(EXIT_REFUSED, name);
	}
	if (wheel_exists(name)) {
		replace_lost_keeper(call, name, database);
		return;
	}
	if (systemd_runs())
		check_unit_files(call, name);
	take_over(saved, database, name);
	is_new = store_settings(call, name, database);
	if (start_keeper(name))
		return;

	if (keeper_state_of(name) != TIMEWHEEL_KEEPER_NONE)
		timewheel_destroy_named(name, TIMEWHEEL_DESTROY_FORCE);
	retire_keeper(name);
	if (is_new)
		remove_database(database);
	give_up(EXIT_REFUSED, name);
}

static int create_served(const struct invocation *call, const char *name)
{
	g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *database = database_of(name);
	int status = lock_state_folder();
	bool is_new = !has_any_part(database);

	if (status)
		fail(EXIT_REFUSED, "cannot use %s: %s", state_folder(), strerror(-status));
	if (server_runs(name))
		refuse_existing(name);
	for (enum option_name option = 0; option < NR_OPTIONS; option++) {
		const char *value = option == OPTION_TRANSIENT ? NULL : call->options[option];

		if (call->options[option])
			g_ptr_array_add(options, g_strconcat("--", option_specs[option].name,
							     value ? "=" : NULL, value, NULL));
	}
	g_ptr_array_add(options, NULL);
	status = start_server(name, (char **)options->pdata);
	if (!status && call->options[OPTION_TRANSIENT])
		note_if_stored(name);
	if (!status || !is_new)
		return status;
	clean_up_after_server(name, 0);
	remove_database(database);
	if (status == EXIT_REFUSED && !call->options[OPTION_TRANSIENT])
		give_up(status, name);
	return status;
}

static int run_create(const struct invocation *call)
{
	const char *name = call->operands[0];

	check_name(name);
	if (call->options[OPTION_RELAYED]) {
		create_relayed(call, name);
		return 0;
	}
	refuse_if_relayed(name, "create");
	if (tw_served_folder())
		return create_served(call, name);
	if (call->options[OPTION_TRANSIENT])
		create_transient(call, name);
	else
		create_kept(call, name);
	return 0;
}

const struct command create_command = {
	.name = "create",
	.usage = "NAME [--tick D] [--slots N] [--clock C] [--max N] [--max-bytes N]\n"
		 "         [--lease D] [--attempts N] [--backoff D] [--backoff-max D]\n"
		 "         [--rate R] [--max-running N] [--history D] [--history-rows N]\n"
		 "         [--owner U] [--group G] [--mode M] [--transient|--relayed]",
	.purpose = "Make a named wheel, kept in " STATE_FOLDER " or $TIMEWHEEL_DIR.",
	.example = "create orders --group shop --mode 660",
	.least_operands = 1,
	.most_operands = 1,
	.takes = { TAKES_SETTINGS, [OPTION_TRANSIENT] = true, [OPTION_RELAYED] = true },
	.run = run_create,
};
