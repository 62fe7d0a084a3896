// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <timewheel.h>
#include <unistd.h>

#include "cli/background.h"
#include "cli/figures.h"
#include "cli/keeper_service.h"
#include "cli/state_files.h"
#include "program/messages.h"

#define STARTED_AT_BOOT	"/etc/systemd/system/multi-user.target.wants"
/* Not beside the database, so that a full disk can be reported. */
#define LOG_FOLDER	"/run/timewheel"

#define ARGUMENTS(...)	((char **)(const char *[]){ __VA_ARGS__, NULL })

bool systemd_runs(void)
{
	return file_exists("/run/systemd/system");
}

/* For the unit @template@@name.service. It says itself why it failed. */
static bool systemctl(const char *verb, const char *template, const char *name)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *unit = g_strconcat(template, "@", name, ".service", NULL);
	int status;

	if (g_spawn_sync(NULL, ARGUMENTS("systemctl", "--quiet", "--no-ask-password", verb, unit),
			 NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, &status, &error))
		return status == 0;
	note("%s", error->message);
	return false;
}

static char *boot_link_of(const char *name)
{
	return g_strconcat(STARTED_AT_BOOT "/timewheel@", name, ".service", NULL);
}

/* systemctl does not wait for the disk, and the next boot may follow a power cut. */
static bool switch_at_boot(const char *verb, const char *name)
{
	g_autofree char *link = boot_link_of(name);
	int err;

	if (!systemctl(verb, "timewheel", name))
		return false;
	err = sync_name(link) ?: sync_name(STARTED_AT_BOOT);
	if (err && err != -ENOENT)
		note("cannot sync " STARTED_AT_BOOT ": %s", strerror(-err));
	return !err || err == -ENOENT;
}

static bool start_units(const char *name)
{
	/* The wheel's unit only wants a keeper, and may be active without one. */
	if (systemctl("start", "timewheel-keeper", name) && systemctl("start", "timewheel", name))
		return switch_at_boot("enable", name);
	note("'journalctl -u timewheel-keeper@%s' has what the keeper said", name);
	return false;
}

static char *log_of(const char *name)
{
	return g_strconcat(LOG_FOLDER "/keeper-", name, ".log", NULL);
}

/* Either way it is current or has ended. */
static bool await_current(const char *name, GPid keeper)
{
	while (waitpid(keeper, NULL, WNOHANG) == 0) {
		uint32_t state = keeper_state_of(name);

		if (state == TIMEWHEEL_KEEPER_CURRENT)
			return true;
		if (state == TIMEWHEEL_KEEPER_FAILING) {
			kill(keeper, SIGTERM);
			waitpid(keeper, NULL, 0);
			break;
		}
		g_usleep(BACKGROUND_POLL_US);
	}
	return false;
}

static bool start_process(const char *name)
{
	g_autofree char *wheel = g_strconcat("--wheel=", name, NULL), *file = database_of(name);
	g_autofree char *log = log_of(name);
	GPid keeper;

	mkdir(LOG_FOLDER, 0755);
	keeper = start_in_background(ARGUMENTS(wheel, "keep", file), log);
	if (keeper && await_current(name, keeper))
		return true;
	show_log(log);
	return false;
}

bool start_keeper(const char *name)
{
	/* Or an ignored SIGCHLD would hide how a child ended. */
	signal(SIGCHLD, SIG_DFL);
	return systemd_runs() ? start_units(name) : start_process(name);
}

bool retire_keeper(const char *name)
{
	g_autofree char *log = log_of(name), *link = boot_link_of(name);

	unlink(log);
	if (!systemd_runs())
		return true;
	signal(SIGCHLD, SIG_DFL);
	/* These fail if the units are not installed, and then nothing runs. */
	if (systemctl("stop", "timewheel", name))
		systemctl("stop", "timewheel-keeper", name);
	return !file_exists(link) || switch_at_boot("disable", name);
}
