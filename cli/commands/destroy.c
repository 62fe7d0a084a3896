// SPDX-License-Identifier: MIT
/* destroy: end a user wheel, or a named wheel and all that would bring it back. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cli/access.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/figures.h"
#include "cli/keeper_service.h"
#include "cli/relayed.h"
#include "cli/sending.h"
#include "cli/serving.h"
#include "cli/state_files.h"
#include "cli/unit_settings.h"
#include "lib/served.h"
#include "program/messages.h"

/* How long a keeper has for storing the last changes. */
#define PATIENCE_S	60

static void check_destroyed(int err, const char *name)
{
	if (err == -EBUSY)
		fail(EXIT_REFUSED, "the wheel '%s' is open or holds timers; save it if you need "
		     "them, then add --force", name);
	check_admin(err, "destroy", name);
}

static void destroy_user_wheel(const char *user, unsigned int flags)
{
	int err = timewheel_destroy_user(uid_from(user), flags);

	if (err == -ENOENT)
		fail(EXIT_NOT_FOUND, "user '%s' has no wheel; see 'timewheel wheels'", user);
	check_destroyed(err, user);
}

/* One that cannot write would never let go. */
static void await_keeper(const char *name, uint32_t state)
{
	g_autofree char *database = database_of(name);

	if (state != TIMEWHEEL_KEEPER_FAILING)
		await_release(database, PATIENCE_S);
}

/* The files go last, so that whatever interrupts this leaves a wheel that can come back. */
static void destroy_stored(const char *name, bool force)
{
	g_autofree char *database = database_of(name), *saved = saved_file_of(name);
	uint32_t state;
	int err;

	check(lock_state_folder(), "use " STATE_FOLDER);
	state = keeper_state_of(name);
	if (!force && state != TIMEWHEEL_KEEPER_CURRENT && state != TIMEWHEEL_KEEPER_GONE)
		fail(EXIT_REFUSED, "the wheel '%s' may have timers in " STATE_FOLDER "; add "
		     "--force if you do not need them", name);
	err = timewheel_destroy_named(name, force ? TIMEWHEEL_DESTROY_FORCE :
						    TIMEWHEEL_DESTROY_KEPT);
	/* A module that does not know the flag counts the keeper as a user. */
	if (err != -ENOENT && err != -ENODEV)
		check_destroyed(err == -EINVAL ? -EBUSY : err, name);
	if (!retire_keeper(name))
		fail(EXIT_REFUSED, "'%s' will be back at the next boot; mend that, and destroy it "
		     "again", name);
	await_keeper(name, state);
	set_aside(database);
	set_aside(saved);
	forget_lines_of_unit(name);
}

static void interrupt(int signal)
{
}

static void sync_or_fail(const char *name)
{
	struct invocation call = { .options[OPTION_WHEEL] = name };
	struct timewheel *wheel = open_wheel(&call, TIMEWHEEL_OPEN_WRITE);
	int err;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	alarm(PATIENCE_S);
	err = timewheel_sync(wheel);
	alarm(0);
	if (err)
		fail(EXIT_REFUSED, "'%s' stays, since its timers may not be on disk: %s", name,
		     err == -EINTR ? "its keeper does not answer" : why_sync_failed(name, err));
	timewheel_close(wheel);
}

/* The keeper sees a chown or a chmod of the node only at a change, so this makes an idle one. */
static void have_node_stored(const char *name)
{
	struct figures *wheel = read_figures(name);

	if (wheel && keeper_state_in(wheel) == TIMEWHEEL_KEEPER_CURRENT)
		timewheel_change_max(name, figure_number(wheel, "max"));
	g_clear_pointer(&wheel, figures_free);
}

static void unload(const char *name, bool force)
{
	if (!force) {
		have_node_stored(name);
		sync_or_fail(name);
	}
	check_destroyed(timewheel_destroy_named(name, TIMEWHEEL_DESTROY_FORCE), name);
	if (!force)
		await_keeper(name, TIMEWHEEL_KEEPER_CURRENT);
}

/* A transient wheel has nothing to do with the files of another of its name. */
static bool is_transient(const char *name)
{
	return wheel_exists(name) && keeper_state_of(name) == TIMEWHEEL_KEEPER_NONE;
}

/* Where a server has stopped, nobody can tell whether the database has timers. */
static void destroy_served(const char *name, bool force, bool unloads)
{
	g_autofree char *database = database_of(name);
	bool keeps_database, runs;
	int err;

	if (!is_stored(name) && !wheel_exists(name))
		check_destroyed(-ENOENT, name);
	err = lock_state_folder();
	if (err)
		fail(EXIT_REFUSED, "cannot use %s: %s", state_folder(), strerror(-err));
	runs = server_runs(name);
	keeps_database = unloads || (runs && is_transient(name));
	if (runs && unloads && !force)
		sync_or_fail(name);
	if (runs)
		check_destroyed(timewheel_destroy_named(name, force || unloads ?
							TIMEWHEEL_DESTROY_FORCE : 0), name);
	else if (!force && !unloads && is_stored(name))
		fail(EXIT_REFUSED, "the wheel '%s' may have timers in %s; add --force if you do "
		     "not need them", name, state_folder());
	clean_up_after_server(name, PATIENCE_S);
	if (!keeps_database)
		set_aside(database);
}

/* Whatever is stored under its name is another wheel's. */
static void destroy_relayed(const char *name, bool force, bool unloads)
{
	bool is_there = !tw_served_folder() || server_runs(name);
	int err = 0;

	if (is_there && unloads && !force)
		sync_or_fail(name);
	if (is_there)
		err = timewheel_destroy_named(name, force || unloads ? TIMEWHEEL_DESTROY_FORCE : 0);
	if (err == -EBUSY)
		fail(EXIT_REFUSED, "the wheel '%s' is in use by its relay or a worker; add "
		     "--force, which leaves the queue's jobs in the table", name);
	check_admin(err, "destroy", name);
	if (tw_served_folder())
		clean_up_after_server(name, PATIENCE_S);
	note("'%s' has ended on this host; the queue's jobs stay in the table", name);
}

static int run_destroy(const struct invocation *call)
{
	bool force = call->options[OPTION_FORCE];
	unsigned int flags = force ? TIMEWHEEL_DESTROY_FORCE : 0;
	const char *name = call->operands[0];

	if (call->options[OPTION_USER]) {
		destroy_user_wheel(name, flags);
		return 0;
	}
	check_name(name);
	if (is_relayed(name))
		destroy_relayed(name, force, call->options[OPTION_UNLOAD]);
	else if (tw_served_folder())
		destroy_served(name, force, call->options[OPTION_UNLOAD]);
	else if (call->options[OPTION_UNLOAD])
		unload(name, force);
	else if (is_stored(name) && !is_transient(name))
		destroy_stored(name, force);
	else
		check_destroyed(timewheel_destroy_named(name, flags), name);
	return 0;
}

const struct command destroy_command = {
	.name = "destroy",
	.usage = "NAME [--force] [--unload] [--user]",
	.purpose = "Undo create, leaving NAME.db.old; or with --user end a user's wheel.",
	.example = "destroy orders --force",
	.least_operands = 1,
	.most_operands = 1,
	.takes = { [OPTION_FORCE] = true, [OPTION_UNLOAD] = true, [OPTION_USER] = true },
	.run = run_destroy,
};
