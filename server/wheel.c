// SPDX-License-Identifier: MIT
#include <sys/eventfd.h>
#include <unistd.h>

#include "engine/throttle.h"
#include "server/wheel.h"

/* Parts of the spool. Beyond the last is room for any one hold, and for leases that run out. */
#define URGENT_BYTES		(SPOOL_BYTES / 8)
#define FAIR_BYTES		(SPOOL_BYTES / 2)
#define BYTES_FOR_SETS		(SPOOL_BYTES / 4 * 3)
#define BYTES_FOR_REQUESTS	(SPOOL_BYTES / 8 * 7)
/* Past FAIR_BYTES a client adds this much between two commits, so a flood slows only itself. */
#define SHARE_BYTES		(32 << 10)

void flag_set(struct flag *flag, bool is_raised)
{
	eventfd_t count;

	if (flag->is_raised == is_raised)
		return;
	flag->is_raised = is_raised;
	if (is_raised)
		eventfd_write(flag->fd, 1);
	else
		eventfd_read(flag->fd, &count);
}

static int open_flag(struct flag *flag)
{
	flag->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return flag->fd < 0 ? -errno : 0;
}

/* Each hold empties the feed's ring, so only the start of that ever takes memory. */
static int add_feed(struct served_wheel *served, const char *spool)
{
	struct tw_engine *engine = &served->host->engine;
	int err = open_flag(&served->unread) ?: open_flag(&served->urgent) ?:
		  open_flag(&served->reported) ?: open_flag(&served->asked) ?:
		  spool_create(&served->spool, spool, engine->instance);

	served->keeper.feed.ring = err ? NULL : malloc(TW_FEED_BYTES);
	if (!served->keeper.feed.ring)
		return err ?: -ENOMEM;
	engine->saves_leases = true;
	tw_keeper_state_install(served_enter(served), &served->keeper);
	return served_leave(served, 0);
}

int served_wheel_open(struct served_wheel *served, const struct timewheel_settings *settings,
		      const char *spool)
{
	int err;

	*served = (struct served_wheel){
		.unread.fd = -1, .urgent.fd = -1, .reported.fd = -1, .asked.fd = -1
	};
	err = tw_process_wheel_new(&served->host, TIMEWHEEL_KIND_NAMED, *settings,
				   TIMEWHEEL_OPEN_NONBLOCK);
	if (err)
		return err;
	served->host->alarm.only_for_turns = true;
	return spool ? add_feed(served, spool) : 0;
}

void served_wheel_close(struct served_wheel *served)
{
	const struct flag *flags[] = {
		&served->unread, &served->urgent, &served->reported, &served->asked
	};

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (flags[i]->fd >= 0)
			close(flags[i]->fd);
	tw_process_wheel_free(served->host);
	spool_close(&served->spool);
	free(served->keeper.feed.ring);
}

static uint64_t bytes_spooled(const struct served_wheel *served)
{
	return served->spool.head - served->tail;
}

/* A change with no room leaves a gap, as in the module. No request's is among those. */
static void spool_change(struct served_wheel *served, const struct tw_feed_entry *change)
{
	const struct timewheel_record *record = (const void *)(change + 1);
	size_t rest = sizeof(change->change) + record->size - change->packed - change->tail;
	char *end;

	if (bytes_spooled(served) + sizeof(struct spool_entry) + record->size > SPOOL_BYTES) {
		spool_leave_out(&served->spool, change->change.number);
		return;
	}
	end = mempcpy(&spool_next_entry(&served->spool, record->size)->change, &change->change,
		      change->packed);
	if (change->blob)
		memset(mempcpy(end, change->blob + 1, record->payload_size), 0,
		       rest - record->payload_size);
	memcpy(end + rest, tw_feed_entry_tail(change), change->tail);
	spool_append(&served->spool);
}

/* Before the hold frees anything, since the entries point to their long payloads. */
static void empty_feed(struct served_wheel *served)
{
	struct tw_feed *feed = &served->keeper.feed;

	for (u64 at = 0; at < feed->head; at += tw_feed_entry_at(feed, at)->bytes)
		if (tw_feed_entry_at(feed, at)->packed)
			spool_change(served, tw_feed_entry_at(feed, at));
	feed->head = 0;
	feed->blob_bytes = 0;
}

struct tw_engine *served_enter(struct served_wheel *served)
{
	enter(&served->host->wheel);
	empty_feed(served);
	return &served->host->engine;
}

int served_leave(struct served_wheel *served, int result)
{
	struct tw_engine *engine = &served->host->engine;

	if (engine->feed) {
		enum tw_feed_news news = tw_feed_news(engine->feed);

		empty_feed(served);
		flag_set(&served->unread, news != TW_FEED_NO_NEWS);
		flag_set(&served->urgent, news == TW_FEED_URGENT ||
			 (news != TW_FEED_NO_NEWS && bytes_spooled(served) > URGENT_BYTES));
	}
	unlock(served->host, tidy(engine));
	return result;
}

/* Requests that free room come last, so that a wheel on a full disk can be emptied. */
int served_admit(struct handle *handle, unsigned int op)
{
	const struct served_wheel *served = handle->served;
	bool adds = op == TIMEWHEEL_OP_SET || op == TIMEWHEEL_OP_RESTORE;
	uint64_t used = bytes_spooled(served);

	if (handle->since_report != served->reports) {
		handle->since_report = served->reports;
		handle->spooled = 0;
	}
	if (used <= FAIR_BYTES || handle->clock_offset == TW_AS_HELD)
		return 0;
	if (used > (adds ? BYTES_FOR_SETS : BYTES_FOR_REQUESTS))
		return served->keeper.error ? -ENOBUFS : -EINPROGRESS;
	return handle->spooled > SHARE_BYTES && !served->keeper.error ? -EINPROGRESS : 0;
}

void served_spool_changes(struct handle *handle)
{
	uint64_t before = handle->served->spool.head;

	empty_feed(handle->served);
	handle->spooled += handle->served->spool.head - before;
}

void served_turn(struct served_wheel *served)
{
	served_enter(served);
	tw_alarm_forget(&served->host->alarm);
	turn(served->host, TW_FULL_BUDGET);
	served_leave(served, 0);
}

/* None while the spool has no room for their deliveries. */
static uint32_t count_events(const struct served_wheel *served)
{
	const struct tw_engine *engine = &served->host->engine;

	if (!tw_engine_has_event(engine) || bytes_spooled(served) > BYTES_FOR_REQUESTS)
		return 0;
	return tw_throttle_passable(engine);
}

uint32_t served_plan(struct served_wheel *served)
{
	uint32_t events;

	pthread_mutex_lock(&served->host->lock);
	tw_alarm_follow_plan(&served->host->alarm, &served->host->engine);
	events = count_events(served);
	pthread_mutex_unlock(&served->host->lock);
	return events;
}

uint32_t served_events(struct served_wheel *served)
{
	uint32_t events;

	pthread_mutex_lock(&served->host->lock);
	events = count_events(served);
	pthread_mutex_unlock(&served->host->lock);
	return events;
}
