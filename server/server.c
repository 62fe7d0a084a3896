// SPDX-License-Identifier: MIT
/* Starting and stopping. The keeper has a thread, so that no client waits for the disk unasked. */
#include <sys/eventfd.h>
#include <unistd.h>

#include "engine/tuning.h"
#include "program/messages.h"
#include "program/service.h"
#include "program/stops.h"
#include "server/clients.h"
#include "server/handle.h"
#include "server/keeper_link.h"
#include "server/server.h"
#include "store/attach.h"
#include "store/keeper.h"

static int change_limits(const struct keeper *keeper, uint64_t max, uint64_t max_bytes)
{
	struct timewheel_tuning tuning = tw_tuning_for_limits(max, max_bytes);

	return timewheel_tune(keeper->wheel, &tuning);
}

static void resume_lease(const struct keeper *keeper, const struct stored_lease *lease)
{
	keeper_link_resume_lease(((struct handle *)keeper->wheel)->served, lease->key,
				 lease->receipt, lease->end_ns);
}

static void *run_keeper(void *keeper)
{
	return GINT_TO_POINTER(keeper_run(keeper));	/* NOLINT(performance-no-int-to-ptr) */
}

/* Returns the keeper's state once that is current or failing, or at a stop. */
static uint32_t await_restore(struct served_wheel *served, int stop)
{
	struct pollfd polled[] = { { stop, POLLIN }, { served->reported.fd, POLLIN } };
	uint32_t state;

	do {
		poll(polled, G_N_ELEMENTS(polled), -1);
		served_enter(served);
		state = served->keeper.state;
		flag_set(&served->reported, false);
		served_leave(served, 0);
	} while (!polled[0].revents && state != TIMEWHEEL_KEEPER_CURRENT &&
		 state != TIMEWHEEL_KEEPER_FAILING);
	return state;
}

static void serve(struct served_wheel *served, struct listener *listener, int stop)
{
	listener_begin(listener);
	note("serving at %s", listener->path);
	service_is_ready();
	serve_clients(served, listener, stop);
}

/* No client connects before the wheel is whole, so none meets a restore. */
static int serve_and_keep(struct served_wheel *served, struct listener *listener, int stop,
			  struct keeper *keeper)
{
	GThread *thread;
	uint32_t state;
	int status;

	keeper->host = (struct keeper_host){
		eventfd(0, EFD_CLOEXEC), { served->urgent.fd, POLLIN },
		{ served->asked.fd, POLLIN }, listener->node, change_limits, resume_lease,
		.wheel_ends_at_stop = true,
	};
	check(keeper->host.stop < 0 ? -errno : 0, "start the keeper");
	thread = g_thread_new("keeper", run_keeper, keeper);
	state = await_restore(served, stop);
	if (state == TIMEWHEEL_KEEPER_CURRENT)
		serve(served, listener, stop);
	eventfd_write(keeper->host.stop, 1);
	status = GPOINTER_TO_INT(g_thread_join(thread));
	return state == TIMEWHEEL_KEEPER_FAILING ? EXIT_REFUSED : status;
}

int server_run(const char *socket, const struct timewheel_create *plan,
	       struct timewheel_tuning *tuning, struct keeper *keeper)
{
	g_autofree char *spool = keeper ? g_strconcat(keeper->store.real_path, SPOOL_SUFFIX, NULL) :
					  NULL;
	int stop = catch_stops(), status = 0, err;
	struct served_wheel served;
	struct listener listener;
	struct handle handle;

	signal(SIGXFSZ, SIG_IGN);
	err = served_wheel_open(&served, &plan->settings, spool);
	if (err)
		fail(EXIT_REFUSED, "cannot make %s: %s", spool ?: "the wheel", strerror(-err));
	handle_init(&handle, &served, TW_AS_HELD);
	if (!keeper || !keeper->store.has_wheel)
		check(timewheel_tune(&handle.wheel, tuning), "give the wheel its settings");
	if (keeper) {
		keeper->wheel = &handle.wheel;
		keeper->now.stored.plan = *plan;
		keeper_check_store(keeper, keeper_attach(keeper));
	}
	listener_open(&listener, socket, plan);
	service_drop_capabilities();
	if (keeper) {
		status = serve_and_keep(&served, &listener, stop, keeper);
		/* Otherwise it has changes that the database lacks. */
		if (served.tail == served.spool.head)
			unlink(spool);
		keeper_free(keeper);
		keeper->wheel = NULL;
	} else {
		serve(&served, &listener, stop);
	}
	served_wheel_close(&served);
	return status;
}
