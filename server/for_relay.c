// SPDX-License-Identifier: MIT
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/served.h"
#include "program/messages.h"
#include "server/clients.h"
#include "server/folder.h"
#include "server/for_relay.h"
#include "server/handle.h"

static struct served_wheel served;
static struct listener listener;
static struct handle handle;
static GThread *loop;
static int stop, ended;

struct relay_server relay_server_open(const char *name, const struct timewheel_create *plan)
{
	g_autofree char *socket = folder_path(name, TW_SOCKET_SUFFIX);
	g_autofree char *spool = folder_path(name, TW_SOCKET_SUFFIX SPOOL_SUFFIX);
	g_autofree char *database = folder_path(name, ".db");
	g_autofree char *mark = folder_path(name, RELAYED_SUFFIX);
	int err;

	folder_lock_name(name);
	if (access(database, F_OK) == 0)
		fail(EXIT_BAD_INPUT, "'%s' is kept in %s, whose jobs a relay would hide; run "
		     "'timewheel destroy %s --force', start the relay, and 'timewheel -w %s restore "
		     "%s.old' puts them in the table", name, database, name, name, database);
	if (mknod(mark, S_IFREG | 0644, 0) && errno != EEXIST)
		fail(EXIT_REFUSED, "cannot make %s: %s", mark, strerror(errno));
	stop = eventfd(0, EFD_CLOEXEC);
	ended = eventfd(0, EFD_CLOEXEC);
	err = stop < 0 || ended < 0 ? -errno : served_wheel_open(&served, &plan->settings, spool);
	/* Nothing is replayed: the table has the jobs. */
	unlink(spool);
	check(err, "make the wheel");
	served.host->engine.saves_leases = false;
	handle_init(&handle, &served, TW_AS_HELD);
	listener_open(&listener, socket, plan);
	return (struct relay_server){ &handle.wheel, served.urgent.fd, served.asked.fd, ended };
}

static void *run_loop(void *unused)
{
	serve_clients(&served, &listener, stop);
	eventfd_write(ended, 1);
	return NULL;
}

void relay_server_begin(void)
{
	listener_begin(&listener);
	note("serving at %s", listener.path);
	loop = g_thread_new("clients", run_loop, NULL);
}

void relay_server_end(void)
{
	if (!loop)
		return;
	eventfd_write(stop, 1);
	g_thread_join(g_steal_pointer(&loop));
}
