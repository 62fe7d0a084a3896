// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/access.h"
#include "cli/relayed.h"
#include "lib/served.h"
#include "program/messages.h"
#include "server/folder.h"

/* Enough for a busy database, and well within the time between two scrapes. */
#define PATIENCE_S	5

bool is_relayed(const char *name)
{
	g_autofree char *path = NULL, *socket = NULL, *text = NULL;

	if (!name)
		return false;
	if (tw_served_folder()) {
		path = folder_path(name, RELAYED_SUFFIX);
		socket = folder_path(name, TW_SOCKET_SUFFIX);
		return access(path, F_OK) == 0 && access(socket, F_OK) == 0;
	}
	path = g_strconcat(SYSFS_PREFIX, name, "/relayed", NULL);
	return g_file_get_contents(path, &text, NULL, NULL) && *text == '1';
}

static enum relay_state ask_and_wait(const char *name)
{
	struct timewheel *wheel;
	int err = timewheel_open_named(&wheel, name, TIMEWHEEL_OPEN_READ);

	if (err && !tw_server_is_away(err))
		return RELAY_UNASKED;
	switch (-(err ?: tw_refresh_figures(wheel))) {
	case 0:
		return RELAY_CURRENT;
	case ENOTCONN:
		return RELAY_NO_DATABASE;
	case ECONNREFUSED:
	case ECONNRESET:
	case ENODEV:
		return RELAY_GONE;
	default:
		return RELAY_SILENT;
	}
}

/* In a child, since only a fatal signal ends the module's wait for a relay that is stuck. */
enum relay_state ask_relay(const char *name)
{
	sigset_t none;
	pid_t child;
	int status;

	/* Or an ignored SIGCHLD would hide how the child ended. */
	signal(SIGCHLD, SIG_DFL);
	child = fork();
	if (!child) {
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		signal(SIGALRM, SIG_DFL);
		alarm(PATIENCE_S);
		_exit(ask_and_wait(name));
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		fail(EXIT_REFUSED, "cannot ask the relay of '%s': %s", name, strerror(errno));
	return WIFEXITED(status) ? WEXITSTATUS(status) : RELAY_SILENT;
}

static const struct {
	const char *name, *trouble;
} states[NR_RELAY_STATES] = {
	[RELAY_NONE] = { "none" },
	[RELAY_CURRENT] = { "current" },
	[RELAY_UNASKED] = { "unasked" },
	[RELAY_NO_DATABASE] = { "no_database", "its relay has no database" },
	[RELAY_SILENT] = { "silent", "its relay does not answer" },
	[RELAY_GONE] = { "gone", "its relay is not running" },
};

const char *relay_state_name(enum relay_state state)
{
	return states[state].name;
}

const char *relay_trouble(enum relay_state state)
{
	return states[state].trouble;
}

void refuse_if_relayed(const char *name, const char *action)
{
	if (is_relayed(name))
		fail(EXIT_BAD_INPUT, "cannot %s '%s': it is relayed, and PostgreSQL keeps its "
		     "jobs. 'timewheel-postgres relay' starts its relay; for a wheel of this host "
		     "alone, destroy it first", action, name);
}

void refuse_limits_if_relayed(const char *name)
{
	if (is_relayed(name))
		fail(EXIT_BAD_INPUT, "'%s' is relayed, and a queue has no max or max_bytes; the "
		     "relay's --claims limits what one host holds", name);
}
