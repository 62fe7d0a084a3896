// SPDX-License-Identifier: MIT
/*
 * A keeper restores timers with a history, and is replaced halfway. A user sets and
 * cancels just ahead of it, and must have the last word. A reader waits for the end.
 */
#include <sched.h>
#include <sys/ioctl.h>

#include "storm.h"

#define IDS		600
#define ATTEMPTS	3
/* The one that is due, which the user leaves alone. */
#define DUE_ID		0
#define CANCELLED_DATA	UINT64_MAX

static struct calls user = { .with_jobs = true }, keeper = { .with_jobs = true };
static atomic_uint next_id;
static atomic_bool is_restored;
/* What the user last did to each id, or 0; and whether the feed has told the keeper of any. */
static uint64_t user_data[IDS];
static bool is_outdated[IDS];

static struct timewheel_job_request as_on_disk(uint64_t id)
{
	return (struct timewheel_job_request){
		TIMEWHEEL_OP_RESTORE, TIMEWHEEL_NEW, .id = id, .data = id,
		.when_ns = id == DUE_ID ? 0 : TIMEWHEEL_HOUR,
		.attempt = id % ATTEMPTS, .count = id % ATTEMPTS != 0,
		.state = id % 5 == 1 ? TIMEWHEEL_STATE_DEAD : 0,
	};
}

static void cancel(uint64_t id)
{
	struct timewheel_job_request request = { TIMEWHEEL_OP_CANCEL, .id = id };

	require(calls_send(&user, request) == 0);
	user_data[id] = CANCELLED_DATA;
}

/* Only the odd ids, so that the others show their history. */
static void *interfere(void *seed)
{
	for (int i = 0; i < 4 * IDS && !is_restored; i++, sched_yield()) {
		struct timewheel_job_request set = {
			TIMEWHEEL_OP_SET, .id = (next_id + below(seed, 8)) % IDS | 1,
			.when_ns = TIMEWHEEL_HOUR, .data = IDS + i,
		};

		if (below(seed, 2)) {
			cancel(set.id);
		} else {
			require(calls_send(&user, set) == 0);
			user_data[set.id] = set.data;
		}
	}
	return NULL;
}

static void *await_event(void *unused)
{
	struct timewheel_job event;

	require(calls_take(&user, &event, 1) == 1 && is_restored && event.id == DUE_ID);
	return NULL;
}

static void follow(void)
{
	struct timewheel_follow state = { TIMEWHEEL_FEED_RESTORING };

	require(timewheel_open_named(&keeper.wheel, "restore", READ_WRITE) == 0);
	require(ioctl(timewheel_fd(keeper.wheel), TIMEWHEEL_IOC_FOLLOW, &state) == 0);
}

static void read_feed(uint32_t state)
{
	static uint64_t buffer[4 * RECORD_WORDS];
	struct timewheel_changes changes = { (uintptr_t)buffer, sizeof(buffer) };
	int fd = timewheel_fd(keeper.wheel), bytes = ioctl(fd, TIMEWHEEL_IOC_CHANGES, &changes);

	require(bytes >= 0 && changes.flags & TIMEWHEEL_FEED_RESTORING);
	for (const void *at = buffer; at < (void *)buffer + bytes;) {
		const struct timewheel_change *change = at;
		const struct timewheel_record *timer = (const void *)(change + 1);

		require(change->cause != TIMEWHEEL_OP_RESTORE && id_of(timer) < IDS);
		is_outdated[id_of(timer)] = true;
		at += sizeof(*change) + timer->size;
	}
	require(ioctl(fd, TIMEWHEEL_IOC_REPORT,
		      &(struct timewheel_report){ changes.last, state }) == 0);
}

static void restore(uint64_t id)
{
	while (!is_outdated[id]) {
		int err = calls_send(&keeper, as_on_disk(id));

		require(!err || err == -EEXIST || err == -ESTALE);
		tally(RESTORES, !err);
		if (err != -ESTALE)
			return;
		tally(STALE_RESTORES, 1);
		read_feed(TIMEWHEEL_KEEPER_RESTORING);
	}
}

static void replace_keeper(void)
{
	struct timewheel_status status;

	timewheel_close(keeper.wheel);
	require(timewheel_describe(user.wheel, &status) == 0);
	require(status.counters.keeper == TIMEWHEEL_KEEPER_HALF_RESTORED);
	follow();
	require(timewheel_sync(user.wheel) == -EIO && timewheel_clear(user.wheel) == -EBUSY);
}

static void check(uint64_t id)
{
	struct timewheel_job_request wanted = as_on_disk(id);
	struct timewheel_job *timer;
	char key[KEY_SIZE];
	int count = timewheel_get_job(user.wheel, contents_key(id, key), &timer);

	require(count == (user_data[id] == CANCELLED_DATA ? -ENOENT : 1));
	if (count < 0)
		return;
	if (user_data[id])
		wanted = (struct timewheel_job_request){ .data = user_data[id] };
	contents_check(timer);
	require(timer->data == wanted.data && timer->attempt == wanted.attempt);
	require(timer->state == (wanted.state ?: TIMEWHEEL_STATE_PENDING));
	free(timer);
}

void restore_scene(unsigned int seed)
{
	struct timewheel_settings settings = { .lease_ns = TIMEWHEEL_HOUR, .attempts = ATTEMPTS };
	pthread_t writer, reader;

	require(timewheel_create_named("restore", &settings, 0, 0, 0) == 0);
	require(timewheel_open_named(&user.wheel, "restore", READ_WRITE) == 0);
	follow();
	writer = thread_start(interfere, &seed);
	reader = thread_start(await_event, NULL);
	for (uint64_t id = 0; id < IDS; next_id = ++id) {
		/* The race, made certain. */
		if (id % 50 == 2)
			cancel(id);
		if (id == IDS / 2)
			replace_keeper();
		restore(id);
	}
	is_restored = true;
	read_feed(TIMEWHEEL_KEEPER_CURRENT);
	pthread_join(writer, NULL);
	pthread_join(reader, NULL);

	for (uint64_t id = DUE_ID + 1; id < IDS; id++)
		check(id);
	require(timewheel_destroy_named("restore", TIMEWHEEL_DESTROY_FORCE) == 0);
}
