// SPDX-License-Identifier: MIT
#include <sys/resource.h>
#include <unistd.h>

#include "dashboard/survey.h"
#include "program/messages.h"

#define PATIENCE_US	(G_USEC_PER_SEC / 4)
#define LEAST_REST_US	G_USEC_PER_SEC
#define REST_FACTOR	9
#define NICENESS	10

/* One for each wheel that a page has opened. All is under the lock. */
struct surveyor {
	char *wheel;
	struct survey *latest;
	int64_t took_us, next_us;
	bool is_running, is_outdated;
};

static GMutex lock;
static GCond finished;
static GHashTable *surveyors;

static void clear_survey(void *done)
{
	tally_clear(&((struct survey *)done)->tally);
}

void survey_release(struct survey **done)
{
	if (*done)
		g_atomic_rc_box_release_full(*done, clear_survey);
}

/* Only this thread replaces the latest, so it may read that without the lock. */
static struct survey *make_survey(const struct surveyor *surveyor)
{
	struct survey *made = g_atomic_rc_box_new0(struct survey);
	struct timewheel *wheel;

	if (surveyor->latest)
		made->activity = surveyor->latest->activity;
	made->error = timewheel_open_named(&wheel, surveyor->wheel,
					   TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_NONBLOCK);
	if (made->error)
		return made;
	made->error = tally_make(&made->tally, wheel);
	activity_update(&made->activity, wheel);
	timewheel_close(wheel);
	return made;
}

static void *run_survey(void *context)
{
	int64_t start = g_get_monotonic_time();
	struct surveyor *surveyor = context;
	struct survey *made;

	setpriority(PRIO_PROCESS, gettid(), NICENESS);
	made = make_survey(surveyor);
	g_mutex_lock(&lock);
	survey_release(&surveyor->latest);
	surveyor->latest = made;
	surveyor->took_us = g_get_monotonic_time() - start;
	surveyor->next_us = g_get_monotonic_time() +
			    MAX(made->error ? 0 : REST_FACTOR * surveyor->took_us, LEAST_REST_US);
	surveyor->is_running = false;
	g_cond_broadcast(&finished);
	g_mutex_unlock(&lock);
	return NULL;
}

static struct surveyor *surveyor_of(const char *wheel)
{
	struct surveyor *surveyor;

	surveyors = surveyors ?: g_hash_table_new(g_str_hash, g_str_equal);
	surveyor = g_hash_table_lookup(surveyors, wheel);
	if (!surveyor) {
		surveyor = g_new0(struct surveyor, 1);
		surveyor->wheel = g_strdup(wheel);
		g_hash_table_insert(surveyors, surveyor->wheel, surveyor);
	}
	return surveyor;
}

struct survey *survey_of(const char *wheel)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	struct surveyor *surveyor = surveyor_of(wheel);
	int64_t now = g_get_monotonic_time();

	if (!surveyor->is_running && (surveyor->is_outdated || now >= surveyor->next_us)) {
		surveyor->is_running = true;
		surveyor->is_outdated = false;
		g_thread_unref(g_thread_new("survey", run_survey, surveyor));
	}
	while (surveyor->is_running && surveyor->took_us < PATIENCE_US &&
	       g_cond_wait_until(&finished, &lock, now + PATIENCE_US))
		;
	return surveyor->latest ? g_atomic_rc_box_acquire(surveyor->latest) : NULL;
}

void survey_outdate(const char *wheel)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	surveyor_of(wheel)->is_outdated = true;
}

bool survey_describe(const struct survey *done, json *reply)
{
	json *about = put(reply, "survey", json_object_new_object());

	if (!done || done->error) {
		put_text(about, "error", done ? explain(done->error) : NULL);
		return false;
	}
	put_time(about, "made", done->tally.made_ns);
	if (done->tally.is_partial)
		put_number(about, "only_of", MOST_TALLIED);
	return true;
}
