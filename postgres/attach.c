// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/backend.h"
#include "lib/served.h"
#include "postgres/local.h"
#include "program/messages.h"
#include "server/for_relay.h"

static void open_on_module(struct local *local)
{
	const unsigned int flags = TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE;
	int err = timewheel_open_named(&local->wheel, local->name, flags | TIMEWHEEL_OPEN_NONBLOCK);
	char reason[TIMEWHEEL_REASON_SIZE];

	if (err) {
		timewheel_explain(err, local->name, reason);
		if (err != -ENOENT && err != -ENODEV)
			fail(EXIT_REFUSED, "%s", reason);
		if (access("/sys/module/timewheel", F_OK) == 0)
			fail(EXIT_NOT_FOUND, "%s", reason);
		fail(EXIT_NO_DEVICE, "%s. To relay without the module, set TIMEWHEEL_DIR", reason);
	}
	if (timewheel_get_version(local->wheel) < TIMEWHEEL_VERSION)
		fail(EXIT_BAD_INPUT, "the loaded module is from before the upgrade; reboot, or "
		     "destroy its wheels and load it again");
	local->urgency = (struct pollfd){ timewheel_fd(local->wheel), POLLPRI };
	local->questions = (struct pollfd){ timewheel_fd(local->wheel), POLLRDBAND };
	local->end.fd = -1;
}

static void open_served(struct local *local, struct socket_access access)
{
	struct relay_server server = relay_server_open(local->name, &(struct timewheel_create){
		.settings = {
			.lease_ns = TIMEWHEEL_DEFAULT_LEASE_NS,
			.backoff_ns = TIMEWHEEL_DEFAULT_BACKOFF_NS,
			.attempts = TIMEWHEEL_DEFAULT_ATTEMPTS,
		},
		.uid = geteuid(),
		.gid = access.group,
		.mode = access.mode,
	});

	local->wheel = server.wheel;
	local->urgency = (struct pollfd){ server.urgency, POLLIN };
	local->questions = (struct pollfd){ server.questions, POLLIN };
	local->end = (struct pollfd){ server.ended, POLLIN };
}

static void check_fitness(const char *name, const struct timewheel_status *status)
{
	if (!status->settings.lease_ns)
		fail(EXIT_BAD_INPUT, "'%s' has no lease, so nothing would say that a job is done; "
		     "create it with --relayed, and without --lease 0", name);
	if (status->settings.tick_ns > PATIENCE / 10)
		fail(EXIT_BAD_INPUT, "the tick of '%s' is too long for a relay; create it with one "
		     "of at most 100ms", name);
	if (status->counters.keeper == TIMEWHEEL_KEEPER_RESTORING ||
	    status->counters.keeper == TIMEWHEEL_KEEPER_HALF_RESTORED)
		fail(EXIT_BAD_INPUT, "'%s' is being restored; give the relay a wheel of its own",
		     name);
}

static void become_keeper(struct local *local)
{
	struct timewheel_follow answer = { TIMEWHEEL_FEED_RELAYED };
	int err = tw_feed_client_follow(&local->feed, local->wheel, &answer);

	if (err == -EBUSY)
		fail(EXIT_REFUSED, "'%s' has a relay or a keeper already; stop that one first. A "
		     "relay's wheel is created with --relayed", local->name);
	if (err == -EPERM)
		fail(EXIT_REFUSED, "cannot relay to '%s': that takes its owner, or root on the "
		     "host", local->name);
	if (err == -ENOTEMPTY)
		fail(EXIT_BAD_INPUT, "'%s' holds timers that no relay set. They were left alone; "
		     "run 'timewheel -w %s save FILE' and then 'clear', start the relay, and "
		     "'restore FILE' puts them in the table", local->name, local->name);
	check(err, "follow the wheel");
	/* What a wheel did before it was relayed is no news of the table's jobs. */
	if (!(local->at_start.flags & TIMEWHEEL_STATUS_RELAYED))
		local->seen = answer.last;
	local->seen = MAX(local->seen, answer.done);
	local->done = answer.done;
}

/* The feed then shows what each was, and outlasts a relay, so the answers that it missed count. */
static void drop_old_timers(struct local *local)
{
	struct timewheel_job *timers;
	uint64_t cursor = 0;
	int count;

	while ((count = timewheel_list_jobs(local->wheel, &cursor, &timers, SIZE_MAX,
					    TIMEWHEEL_SKIP_PAYLOADS)) > 0) {
		for (int i = 0; i < count; i++)
			check(timewheel_cancel_job(local->wheel, timers[i].key, 0),
			      "withdraw a job");
		free(timers);
	}
	check(count, "list the timers");
	local_read_fates(local);
}

void local_attach(struct local *local, const char *name, unsigned int most,
		  struct socket_access access)
{
	*local = (struct local){ name };
	if (!tw_is_wheel_name(name))
		fail(EXIT_BAD_INPUT, "a wheel's name is 1 to 32 of a-z, 0-9, _ and -");
	if (tw_served_folder())
		open_served(local, access);
	else
		open_on_module(local);
	check(tw_describe_at_once(local->wheel, &local->at_start), "look at the wheel");
	check_fitness(name, &local->at_start);
	claims_init(&local->claims, MIN(most, local->at_start.settings.max));
	become_keeper(local);
	check(timewheel_tune(local->wheel, &local->tuning), "look at the wheel");
	local->is_paused = local->at_start.counters.paused;
	drop_old_timers(local);
	if (tw_served_folder())
		relay_server_begin();
}

void local_detach(struct local *local)
{
	if (tw_served_folder())
		relay_server_end();
}
