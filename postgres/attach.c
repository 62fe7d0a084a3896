// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "postgres/local.h"
#include "program/messages.h"

static struct timewheel *open_named(const char *name, unsigned int flags)
{
	char reason[TIMEWHEEL_REASON_SIZE];
	struct timewheel *wheel;
	int err = timewheel_open_named(&wheel, name, flags | TIMEWHEEL_OPEN_NONBLOCK);

	if (!err)
		return wheel;
	if (err == -EINVAL)
		fail(EXIT_BAD_INPUT, "a wheel's name is 1 to 32 of a-z, 0-9, _ and -");
	timewheel_explain(err, name, reason);
	if (err != -ENOENT && err != -ENODEV)
		fail(EXIT_REFUSED, "%s", reason);
	fail(access("/sys/module/timewheel", F_OK) ? EXIT_NO_DEVICE : EXIT_NOT_FOUND, "%s", reason);
}

static void check_fitness(const char *name, const struct timewheel_status *status)
{
	if (!status->settings.lease_ns)
		fail(EXIT_BAD_INPUT, "'%s' has no lease, so nothing would say that a job is done; "
		     "create it with --transient, and without --lease 0", name);
	if (status->settings.tick_ns > PATIENCE / 10)
		fail(EXIT_BAD_INPUT, "the tick of '%s' is too long for a relay; create it with one "
		     "of at most 100ms", name);
	if (status->counters.keeper == TIMEWHEEL_KEEPER_RESTORING ||
	    status->counters.keeper == TIMEWHEEL_KEEPER_HALF_RESTORED)
		fail(EXIT_BAD_INPUT, "'%s' is being restored; give the relay a wheel of its own",
		     name);
}

static void refuse_stranger(struct local *local, const struct timewheel_job *timer)
{
	if (!is_ours(&local->claims, timer->data))
		fail(EXIT_BAD_INPUT, "'%s' holds timers that no relay of this queue set, such as "
		     "'%s'. They were left alone; give the relay a wheel of its own",
		     local->name, timer->key);
}

static void adopt(struct local *local, const struct timewheel_job *timer)
{
	struct claim *claim;

	refuse_stranger(local, timer);
	claim = claims_add(&local->claims, timer->key, timer->data);
	local_note_timer(local, claim, timer, local_time(local), elapsed());
}

static void visit_timers(struct local *local,
			 void (*visit)(struct local *local, const struct timewheel_job *timer))
{
	struct timewheel_job *timers;
	uint64_t cursor = 0;
	int count;

	while ((count = timewheel_list_jobs(local->wheel, &cursor, &timers, SIZE_MAX,
					    TIMEWHEEL_SKIP_PAYLOADS)) > 0) {
		for (int i = 0; i < count; i++)
			visit(local, &timers[i]);
		free(timers);
	}
	check(count, "list the timers");
}

static void become_keeper(struct local *local)
{
	struct timewheel_follow answer = {};
	int err = tw_feed_client_follow(&local->feed, local->wheel, &answer);

	if (err == -EBUSY)
		fail(EXIT_REFUSED, "'%s' has a relay or a keeper already; stop that one first. A "
		     "relay's wheel is created with --transient", local->name);
	if (err == -EPERM)
		fail(EXIT_REFUSED, "cannot relay to '%s': that takes its owner, or root on the "
		     "host", local->name);
	check(err, "follow the wheel");
	local->seen = answer.done;
	local->done = answer.done;
}

void local_attach(struct local *local, const char *name, const char *queue, unsigned int most)
{
	struct timewheel_status status;

	*local = (struct local){
		.name = name,
		.wheel = open_named(name, TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE),
		.reader = open_named(name, TIMEWHEEL_OPEN_READ),
	};
	check(timewheel_describe(local->wheel, &status), "look at the wheel");
	check_fitness(name, &status);
	local->settings = status.settings;
	claims_init(&local->claims, queue, MIN(most, status.settings.max),
		    (int64_t)status.settings.lease_ns);
	/* Before following, which would leave a stranger's wheel with a keeper that is gone. */
	visit_timers(local, refuse_stranger);
	become_keeper(local);

	/* The feed outlasts a relay, so the acks that it missed still count. */
	local_read_fates(local);
	visit_timers(local, adopt);
	local_withdraw_all(local);
	local_read_fates(local);
}
