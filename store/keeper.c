// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <sys/inotify.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "program/messages.h"
#include "program/service.h"
#include "store/keeper.h"
#include "store/log.h"

/* How long changes gather for a commit, unless a sync waits. */
#define GATHER_MS	50
#define RETRY_MS	500

/* Between two rounds, so that no crowd of askers holds up a sync for long. */
#define MOST_QUESTIONS	8

enum { STOP, CLOCK_STEPS, URGENCY, QUESTIONS, FEED, FOLDER, NR_POLLED };

static void watch_for_clock_steps(int timer)
{
	struct itimerspec never = { .it_value.tv_sec = INT32_MAX };
	uint64_t expiries;

	/* Reading is what clears a step; and if the time has passed, steps still show. */
	if (read(timer, &expiries, sizeof(expiries)) < 0 && errno == EAGAIN)
		timerfd_settime(timer, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL);
}

/* Without this, a file that goes while the wheel is quiet is missed only a few seconds later. */
static int watch_folder(const struct store *store)
{
	g_autofree char *folder = g_path_get_dirname(store->real_path);
	int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);

	inotify_add_watch(fd, folder, IN_DELETE | IN_MOVE | IN_MOVE_SELF | IN_CLOSE_WRITE);
	return fd;
}

static void open_polled(struct pollfd polled[NR_POLLED], const struct keeper *keeper)
{
	signal(SIGXFSZ, SIG_IGN);
	polled[STOP] = (struct pollfd){ keeper->host.stop, POLLIN };
	polled[CLOCK_STEPS] = (struct pollfd){
		timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK), POLLIN
	};
	polled[URGENCY] = keeper->host.urgency;
	polled[QUESTIONS] = keeper->host.questions;
	polled[FEED] = (struct pollfd){ timewheel_fd(keeper->wheel), POLLIN };
	polled[FOLDER] = (struct pollfd){ watch_folder(&keeper->store), POLLIN };
	if (polled[CLOCK_STEPS].fd < 0)
		check(-errno, "start the keeper");
	watch_for_clock_steps(polled[CLOCK_STEPS].fd);
}

/* A round comes between hearing and answering, so that an asker sees its own changes. */
static void hear_questions(struct keeper *keeper)
{
	struct tw_question *question;

	while (keeper->questions.length < MOST_QUESTIONS &&
	       (question = tw_feed_client_hear(&keeper->feed)))
		g_queue_push_tail(&keeper->questions, question);
}

static void answer_questions(struct keeper *keeper)
{
	while (keeper->questions.length) {
		g_autofree struct tw_question *question = g_queue_pop_head(&keeper->questions);
		g_autofree void *records = g_malloc(TW_BODY_BYTES);
		struct tw_reply reply = history_search(&keeper->store, &keeper->now.stored,
						       question, records);

		tw_feed_client_answer(&keeper->feed, question, &reply, records);
	}
}

/* Either may be -1, for never. */
static int sooner(int ms, int other_ms)
{
	return (int)MIN((unsigned int)ms, (unsigned int)other_ms);
}

/* Returns when there is work for a round. */
static void wait_for_changes(struct keeper *keeper, struct pollfd polled[NR_POLLED])
{
	struct store *store = &keeper->store;
	char events[4096];

	for (;;) {
		poll(polled, NR_POLLED, sooner(log_ms_to_checkpoint(store),
					       history_ms_to_tidy(&keeper->now.upkeep)));
		if (polled[QUESTIONS].revents) {
			hear_questions(keeper);
			poll(polled, NR_POLLED, 0);
		}
		if (polled[STOP].revents || polled[CLOCK_STEPS].revents || polled[FEED].revents ||
		    polled[URGENCY].revents || !history_ms_to_tidy(&keeper->now.upkeep))
			break;
		answer_questions(keeper);
		if (polled[FOLDER].revents && read(polled[FOLDER].fd, events, sizeof(events)) < 0)
			polled[FOLDER].fd = -1;
		if (log_state(store) != LOG_SOUND)
			break;
		log_checkpoint(store, false);
	}
	if (polled[FEED].revents && !keeper->questions.length)
		poll(polled, FEED, GATHER_MS);
	if (polled[CLOCK_STEPS].revents)
		watch_for_clock_steps(polled[CLOCK_STEPS].fd);
}

static void say_current(const struct keeper *keeper, const char *how)
{
	struct timewheel_status status;
	size_t timers;

	if (timewheel_describe(keeper->wheel, &status))
		return;
	timers = tw_timers_held(&status.counters);
	note("%s '%s', with %zu timer%s, in %s", how, keeper->now.stored.name, timers,
	     plural(timers), keeper->store.path);
}

static int exit_status(const struct keeper *keeper, int error)
{
	const struct stored_wheel *stored = &keeper->now.stored;
	bool behind = error || keeper->now.copy.phase;

	if (behind)
		note("%s lacks the latest changes of '%s'", keeper->store.path, stored->name);
	if (!keeper_has_lost_wheel(keeper))
		return behind ? EXIT_REFUSED : 0;
	note("'%s' was destroyed; its timers stay in %s", stored->name, keeper->store.path);
	return EXIT_NOT_FOUND;
}

int keeper_run(struct keeper *keeper)
{
	const char *news = keeper->now.stored.restored ? "keeping" : "restored and keeping";
	enum round_kind kind = ROUND_FIRST;
	struct pollfd polled[NR_POLLED];

	open_polled(polled, keeper);
	for (;;) {
		bool stopping = polled[STOP].revents;
		int error;

		hear_questions(keeper);
		error = keeper_run_round(keeper, stopping ? ROUND_LAST : kind);
		answer_questions(keeper);
		if (stopping || (keeper_has_lost_wheel(keeper) && !error))
			return exit_status(keeper, error);
		if (error)
			news = "caught up with";
		else
			kind = ROUND_USUAL;

		if (!error)
			service_made_progress();
		if (keeper->state != TIMEWHEEL_KEEPER_CURRENT) {
			poll(&polled[STOP], 1, error ? RETRY_MS : 0);
			continue;
		}
		if (keeper->host.is_current)
			keeper->host.is_current();
		if (news)
			say_current(keeper, g_steal_pointer(&news));
		/* A copy may have read changes that it could not apply. */
		if (keeper->now.done == keeper->feed.state.last)
			wait_for_changes(keeper, polled);
	}
}

void keeper_free(struct keeper *keeper)
{
	restore_free(keeper->restore);
	rewind_free(&keeper->rewind);
	store_close(&keeper->store);
	tw_feed_client_free(&keeper->feed);
}
