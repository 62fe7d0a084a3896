// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "program/messages.h"
#include "program/service.h"
#include "program/stops.h"
#include "store/keeper.h"

/* How long changes gather for a commit, unless a sync waits. */
#define GATHER_MS	50
/* How long a round copies, so that the feed does not fill meanwhile. */
#define COPY_US		50000
#define RETRY_MS	500

enum { SIGNALS, CLOCK_STEPS, FEED, NR_POLLED };

void keeper_begin_copy(struct keeper_progress *progress)
{
	progress->stored.copying = true;
	progress->stored.copy++;
	progress->listed = false;
	progress->cursor = 0;
	progress->swept = 0;
}

/* Drops what the database has already. Returns whether any change is missing. */
static bool find_gap(struct tw_feed_client *feed, uint64_t *applied)
{
	bool gap;

	while (feed->count && feed->changes[0]->head.number <= *applied) {
		feed->changes++;
		feed->count--;
	}
	gap = feed->state.last > *applied + feed->count;
	*applied = MAX(*applied, feed->state.last);
	return gap;
}

static void apply(struct keeper *keeper, const struct tw_change *change, bool amid_gap)
{
	const struct timewheel_job *job = &change->job;

	if (change->head.flags & TIMEWHEEL_CHANGE_GONE) {
		if (store_delete(&keeper->store, job->key) && keeper->restore)
			restore_forget(keeper->restore, job->key);
	} else if (change->head.flags & TIMEWHEEL_CHANGE_WHOLE) {
		store_put(&keeper->store, &keeper->now.stored, job);
	} else if (!amid_gap) {
		store_update(&keeper->store, &keeper->now.stored, job);
	}
}

static void note_clocks(struct keeper_progress *progress, int64_t wall_offset)
{
	struct stored_wheel *stored = &progress->stored;

	if (!progress->has_origin)
		stored->origin_ns = wall_offset - stored->step_ns;
	progress->has_origin = true;
	stored->step_ns = wall_offset - stored->origin_ns;
}

/* It ends, since the feed gets no room until the next report. */
static void apply_feed(struct keeper *keeper)
{
	struct tw_feed_client *feed = &keeper->feed;

	do {
		bool gap;

		check(tw_feed_client_read(feed), "read the wheel's changes");
		note_clocks(&keeper->now, feed->state.wall_offset_ns);
		gap = find_gap(feed, &keeper->now.stored.change);
		tw_feed_client_drop_overtaken(feed);
		for (size_t i = 0; i < feed->count; i++)
			apply(keeper, feed->changes[i], gap);
		if (gap)
			keeper_begin_copy(&keeper->now);
	} while (feed->state.flags & TIMEWHEEL_FEED_MORE);
}

/* The sweep waits for the next round, whose changes bring the listing up to date. */
static void copy_some(struct keeper *keeper)
{
	int64_t until = g_get_monotonic_time() + COPY_US;
	struct keeper_progress *now = &keeper->now;
	int count;

	if (now->listed) {
		now->stored.copying = store_sweep(&keeper->store, &now->stored, &now->swept);
		return;
	}
	do {
		struct timewheel_job *jobs;

		count = timewheel_list_jobs(keeper->wheel, &now->cursor, &jobs, SIZE_MAX, 0);
		for (int i = 0; i < count; i++)
			store_put(&keeper->store, &now->stored, &jobs[i]);
		free(jobs);
	} while (count > 0 && g_get_monotonic_time() < until);
	if (count != -ENODEV)
		check(count, "list the timers");
	now->listed = !count;
}

static struct timewheel_settings settings_of(const struct keeper *keeper)
{
	struct timewheel_status status;

	check(timewheel_describe(keeper->wheel, &status), "look at the wheel");
	return status.settings;
}

/* A wheel may have held more than its limits, if they were lowered. Returns whether any rose. */
static bool lift_limits(const struct keeper *keeper)
{
	struct timewheel_settings now = settings_of(keeper);
	const char *name = keeper->now.stored.name;

	check(timewheel_change_max(name, TIMEWHEEL_TIMERS_MAX) ?:
	      timewheel_change_max_bytes(name, TIMEWHEEL_BYTES_MAX),
	      "raise the wheel's limits for the restore, which takes root");
	return now.max != TIMEWHEEL_TIMERS_MAX || now.max_bytes != TIMEWHEEL_BYTES_MAX;
}

/* Also those that a keeper lifted before it was killed. */
static void put_limits_back(const struct keeper *keeper)
{
	const struct timewheel_settings *wanted = &keeper->now.stored.plan.settings;
	struct timewheel_settings now = settings_of(keeper);
	const char *name = keeper->now.stored.name;
	int err = 0;

	if (now.max == TIMEWHEEL_TIMERS_MAX && now.max != wanted->max)
		err = timewheel_change_max(name, wanted->max);
	if (now.max_bytes == TIMEWHEEL_BYTES_MAX && now.max_bytes != wanted->max_bytes)
		err = err ?: timewheel_change_max_bytes(name, wanted->max_bytes);
	check(err, "put the wheel's limits back, which takes root");
}

static void restore_a_batch(struct keeper *keeper)
{
	struct store *store = &keeper->store;
	int result;

	if (!keeper->restore)
		keeper->restore = restore_new(store, &keeper->now.stored, keeper->wheel,
					      RESTORE_AS_KEEPER);
	result = restore_some(keeper->restore);
	if (store->error)
		fail(result == -EUCLEAN || result == -ERANGE ? EXIT_BAD_INPUT : EXIT_REFUSED,
		     "cannot restore from %s: %s", store->path, store->reason);
	if (result != -ENOSPC || !lift_limits(keeper))
		check(result, "restore the wheel");
	if (result)
		return;
	put_limits_back(keeper);
	keeper->now.stored.restored = true;
	restore_free(g_steal_pointer(&keeper->restore));
}

/* A restore may have lifted the limits. A destroyed wheel stays as it was last seen. */
static void note_settings(struct keeper *keeper)
{
	struct stored_wheel *stored = &keeper->now.stored;
	struct timewheel_status status;
	struct stat node;

	stored->paused = keeper->feed.state.flags & TIMEWHEEL_FEED_PAUSED;
	if (timewheel_describe(keeper->wheel, &status) || fstat(timewheel_fd(keeper->wheel), &node))
		return;
	if (stored->restored)
		stored->plan.settings = status.settings;
	/* The kernel takes a node's rights away before it removes that. */
	if (node.st_mode & 0777) {
		stored->plan.uid = node.st_uid;
		stored->plan.gid = node.st_gid;
		stored->plan.mode = node.st_mode & 0777;
	}
}

static uint32_t state_of(const struct stored_wheel *stored)
{
	if (!stored->restored)
		return TIMEWHEEL_KEEPER_RESTORING;
	return stored->copying ? TIMEWHEEL_KEEPER_CATCHING_UP : TIMEWHEEL_KEEPER_CURRENT;
}

static bool wheel_has_ended(const struct keeper *keeper)
{
	return keeper->feed.state.flags & TIMEWHEEL_FEED_ENDED;
}

/* Returns 0, or the errno for which it was undone. With @only_feed it always commits. */
static int run_round(struct keeper *keeper, bool only_feed)
{
	struct keeper_progress before = keeper->now, *now = &keeper->now;
	uint32_t state;
	int error = 0;

	apply_feed(keeper);
	if (!only_feed && !wheel_has_ended(keeper) && !keeper->store.error) {
		if (!now->stored.restored)
			restore_a_batch(keeper);
		else if (now->stored.copying)
			copy_some(keeper);
	}
	if (only_feed || now->stored.restored || now->stored.change != before.stored.change) {
		note_settings(keeper);
		error = -store_commit(&keeper->store, &now->stored);
	}
	if (store_has_moved(&keeper->store))
		fail(EXIT_REFUSED, "%s was removed or renamed; start the keeper again",
		     keeper->store.path);

	if (error) {
		*now = before;
		restore_free(g_steal_pointer(&keeper->restore));
	} else {
		now->done = keeper->feed.state.last;
	}
	state = error ? TIMEWHEEL_KEEPER_FAILING : state_of(&now->stored);
	check(tw_feed_client_report(&keeper->feed, now->done, state, error), "report to the wheel");
	return error;
}

static void watch_for_clock_steps(int timer)
{
	struct itimerspec never = { .it_value.tv_sec = INT32_MAX };
	uint64_t expiries;

	/* Reading is what clears a step; and if the time has passed, steps still show. */
	if (read(timer, &expiries, sizeof(expiries)) < 0 && errno == EAGAIN)
		timerfd_settime(timer, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL);
}

static void open_polled(struct pollfd polled[NR_POLLED], const struct keeper *keeper)
{
	signal(SIGXFSZ, SIG_IGN);
	polled[SIGNALS] = (struct pollfd){ catch_stops(), POLLIN };
	polled[CLOCK_STEPS] = (struct pollfd){
		timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK), POLLIN
	};
	polled[FEED] = (struct pollfd){ timewheel_fd(keeper->wheel) };
	if (polled[CLOCK_STEPS].fd < 0)
		check(-errno, "start the keeper");
	watch_for_clock_steps(polled[CLOCK_STEPS].fd);
}

static void wait_for_changes(struct pollfd polled[NR_POLLED])
{
	polled[FEED].events = POLLIN | POLLPRI;
	poll(polled, NR_POLLED, -1);
	if (polled[FEED].revents == POLLIN) {
		polled[FEED].events = POLLPRI;
		poll(polled, NR_POLLED, GATHER_MS);
	}
	if (polled[CLOCK_STEPS].revents)
		watch_for_clock_steps(polled[CLOCK_STEPS].fd);
}

static void say_current(const struct keeper *keeper, const char *how)
{
	struct timewheel_status status;
	size_t timers;

	if (timewheel_describe(keeper->wheel, &status))
		return;
	timers = status.counters.pending + status.counters.due + status.counters.leased +
		 status.counters.dead;
	note("%s '%s', with %zu timer%s, in %s", how, keeper->now.stored.name, timers,
	     plural(timers), keeper->store.path);
}

static int exit_status(const struct keeper *keeper, int error)
{
	const struct stored_wheel *stored = &keeper->now.stored;
	bool behind = error || stored->copying;

	if (behind)
		note("%s lacks the latest changes of '%s'", keeper->store.path, stored->name);
	if (!wheel_has_ended(keeper))
		return behind ? EXIT_REFUSED : 0;
	note("'%s' was destroyed; its timers stay in %s", stored->name, keeper->store.path);
	return EXIT_NOT_FOUND;
}

int keeper_run(struct keeper *keeper)
{
	const char *news = keeper->now.stored.restored ? "keeping" : "restored and keeping";
	struct pollfd polled[NR_POLLED];
	bool committed = false;
	int error = 0;

	open_polled(polled, keeper);
	for (;;) {
		bool stopping = polled[SIGNALS].revents;
		int earlier = error;

		/* The database must name the wheel before that has any of its timers. */
		error = run_round(keeper, stopping || !committed);
		committed |= !error;
		if (error && error != earlier) {
			note("cannot write to %s: %s. Syncs fail until that is mended",
			     keeper->store.path, keeper->store.reason);
			news = "caught up with";
		}
		if (stopping || (wheel_has_ended(keeper) && !error))
			return exit_status(keeper, error);

		if (!error)
			service_made_progress();
		if (error || state_of(&keeper->now.stored) != TIMEWHEEL_KEEPER_CURRENT) {
			poll(&polled[SIGNALS], 1, error ? RETRY_MS : 0);
			continue;
		}
		service_is_ready();
		if (news)
			say_current(keeper, g_steal_pointer(&news));
		wait_for_changes(polled);
	}
}
