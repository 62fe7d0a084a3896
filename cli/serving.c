// SPDX-License-Identifier: MIT
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/background.h"
#include "cli/creating.h"
#include "cli/relayed.h"
#include "cli/serving.h"
#include "cli/state_files.h"
#include "lib/served.h"
#include "program/messages.h"
#include "server/folder.h"
#include "server/server.h"
#include "store/attach.h"

#define LOG_SUFFIX	".log"

/* The folder's own name must be on disk too, before a database is made in it. */
static void lock_name(const char *name)
{
	int err = make_state_folder();

	if (err)
		fail(EXIT_REFUSED, "cannot use %s: %s", state_folder(), strerror(-err));
	folder_lock_name(name);
}

/* A relay that is down must find its name free of other jobs when it is back. */
static void take_name(const char *name)
{
	g_autofree char *mark = state_file_of(name, RELAYED_SUFFIX);

	refuse_if_relayed(name, "serve");
	lock_name(name);
	/* The library's destroy leaves it behind. */
	unlink(mark);
}

bool server_runs(const char *name)
{
	g_autofree char *path = state_file_of(name, LOCK_SUFFIX);

	return !await_release(path, 0);
}

/* A stored owner may be another machine's, or root. No group gets what was meant for another. */
void settle_owner(const struct invocation *call, struct timewheel_create *plan)
{
	if (!geteuid())
		return;
	if (plan->uid != geteuid() && call->options[OPTION_OWNER])
		fail(EXIT_REFUSED, "only root can give the socket to another --owner; use --group "
		     "and --mode 660");
	plan->uid = geteuid();
	if (plan->gid == getegid() || group_member(plan->gid))
		return;
	if (call->options[OPTION_GROUP])
		fail(EXIT_REFUSED, "you are not in the group %s", call->options[OPTION_GROUP]);
	if (plan->mode & 070)
		note("you are not in the wheel's group %u, so no group may use it; give --group "
		     "and --mode", plan->gid);
	plan->gid = getegid();
	plan->mode &= ~070;
}

static int serve(const struct invocation *call, const char *name, struct timewheel_create plan,
		 struct keeper *keeper)
{
	g_autofree char *socket = state_file_of(name, TW_SOCKET_SUFFIX);
	struct timewheel_tuning tuning = tuning_from(call);

	settle_owner(call, &plan);
	if (keeper)
		tune_stored_wheel(&keeper->now.stored, call);
	return server_run(socket, &plan, &tuning, keeper);
}

int serve_kept(const struct invocation *call, const char *name, const char *database)
{
	struct keeper keeper = { .now.stored.name = name };

	take_name(name);
	if (call->options[OPTION_TAKE_OVER])
		take_over(call->options[OPTION_TAKE_OVER], database, name);
	keeper_claim_file(&keeper, database);
	return serve(call, name, plan_kept_wheel(call, &keeper.store), &keeper);
}

int serve_transient(const struct invocation *call, const char *name)
{
	struct timewheel_create plan = plan_new_wheel(call);

	take_name(name);
	note_if_stored(name);
	return serve(call, name, plan, NULL);
}

static bool answers(const char *name)
{
	struct timewheel *wheel;
	int err = tw_open_served(&wheel, name, TIMEWHEEL_OPEN_WRITE, TW_PATIENCE_S);

	timewheel_close(wheel);
	return !err;
}

int start_server(const char *name, char *const *options)
{
	g_autofree char *log = state_file_of(name, LOG_SUFFIX);
	g_autoptr(GPtrArray) words = g_ptr_array_new();
	struct stat said;
	int status = 0;
	GPid server;

	g_ptr_array_add(words, "serve");
	for (; *options; options++)
		g_ptr_array_add(words, *options);
	g_ptr_array_add(words, "--");
	g_ptr_array_add(words, (char *)name);
	g_ptr_array_add(words, NULL);
	/* It runs in the root folder. */
	setenv("TIMEWHEEL_DIR", state_folder(), true);
	server = start_in_background((char **)words->pdata, log);
	while (server && waitpid(server, &status, WNOHANG) == 0) {
		if (answers(name))
			return 0;
		g_usleep(BACKGROUND_POLL_US);
	}
	show_log(log);
	if (server && stat(log, &said) == 0 && !said.st_size)
		note("the server ended and wrote nothing to %s, whose disk may be full; 'timewheel "
		     "serve %s' shows why", log, name);
	return WIFEXITED(status) && WEXITSTATUS(status) ? WEXITSTATUS(status) : EXIT_REFUSED;
}

void clean_up_after_server(const char *name, int seconds)
{
	static const char *const suffixes[] = {
		TW_SOCKET_SUFFIX, RELAYED_SUFFIX, LOG_SUFFIX, LOCK_SUFFIX
	};
	g_autofree char *lock = state_file_of(name, LOCK_SUFFIX);

	await_release(lock, seconds);
	lock_name(name);
	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		g_autofree char *path = state_file_of(name, suffixes[i]);

		unlink(path);
	}
}
