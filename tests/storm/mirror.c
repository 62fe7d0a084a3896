// SPDX-License-Identifier: MIT
/*
 * A keeper whose disk is copy.c. It joins a busy wheel, fails now and then, and waits
 * with no timeout. Beside it a thread syncs, and checks what each sync promises.
 */
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "storm.h"

static const char *wheel_name;
static struct timewheel *kept;
static int last_sync_fd;
static uint64_t buffer[2 * RECORD_WORDS];

/* The copy has the changes up to this one. It is exact once the listing's changes are in it. */
static uint64_t applied;
static bool is_exact;
/* The first of those that a failure lost, or 0. */
static uint64_t lost_change;

/* The same number for the syncing thread: before it is reported as on disk, and after. */
static _Atomic uint64_t on_disk, reported;
/* Odd while a sync may fail. */
static atomic_uint troubles;

static int call(unsigned long command, void *argument)
{
	int result = ioctl(timewheel_fd(kept), command, argument);

	require(result >= 0);
	return result;
}

static struct timewheel_follow follow(void)
{
	struct timewheel_follow state = {};

	require(timewheel_open_named(&kept, wheel_name, READ_WRITE) == 0);
	call(TIMEWHEEL_IOC_FOLLOW, &state);
	return state;
}

/* Returns whether @visit accepted every timer. */
static bool walk(bool (*visit)(const struct timewheel_record *timer))
{
	struct timewheel_fetch fetch = {
		(uintptr_t)buffer, sizeof(buffer), INT32_MAX, .flags = TIMEWHEEL_WITH_SERIES
	};
	bool accepted = true;
	int count;

	while ((count = call(TIMEWHEEL_IOC_WALK, &fetch))) {
		for (const struct timewheel_record *timer = (void *)buffer; count--;
		     timer = (const void *)timer + timer->size)
			accepted &= visit(timer);
	}
	return accepted;
}

static bool store(const struct timewheel_record *timer)
{
	copy_store(timer);
	return true;
}

static void copy_wheel(uint64_t after)
{
	copy_clear();
	walk(store);
	applied = after;
	is_exact = false;
}

static void apply(const struct timewheel_change *change)
{
	const struct timewheel_record *timer = (const void *)(change + 1);

	if (change->flags & TIMEWHEEL_CHANGE_WHOLE)
		copy_store(timer);
	else if (change->flags & TIMEWHEEL_CHANGE_GONE)
		require(copy_remove(timer) || !is_exact);
	else if (!(change->flags & TIMEWHEEL_CHANGE_OF_WHEEL))
		require(copy_update(timer) || !is_exact);
	applied++;
	tally(CHANGES, 1);
}

/* Returns whether that was all of the feed, and the copy is exact. */
static bool read_feed(unsigned int *seed)
{
	struct timewheel_changes changes = {
		(uintptr_t)buffer, sizeof(buffer) - below(seed, sizeof(buffer) / 2)
	};
	const void *at = buffer, *end = at + call(TIMEWHEEL_IOC_CHANGES, &changes);

	while (at < end) {
		const struct timewheel_change *change = at;

		require(change->number > applied && change->number <= changes.last);
		require(!lost_change || change->number == lost_change);
		lost_change = 0;
		if (change->number == applied + 1)
			apply(change);
		at += sizeof(*change) + ((const struct timewheel_record *)(change + 1))->size;
	}
	require(!lost_change);
	if (applied < changes.last) {
		tally(GAPS, 1);
		copy_wheel(changes.last);
		return false;
	}
	is_exact |= !(changes.flags & TIMEWHEEL_FEED_MORE);
	return !(changes.flags & TIMEWHEEL_FEED_MORE);
}

static void catch_up(unsigned int *seed)
{
	bool is_all;

	do {
		struct timewheel_report report = { .state = TIMEWHEEL_KEEPER_CATCHING_UP };

		is_all = read_feed(seed);
		report.done = applied;
		if (is_exact) {
			report.state = TIMEWHEEL_KEEPER_CURRENT;
			on_disk = applied;
		}
		call(TIMEWHEEL_IOC_REPORT, &report);
		reported = on_disk;
	} while (!is_all);
}

/* Loses what it reads, and says so or is replaced. Either way it must be fed that again. */
static void fail(unsigned int *seed)
{
	struct timewheel_changes changes = { (uintptr_t)buffer, sizeof(buffer) };

	troubles++;
	if (call(TIMEWHEEL_IOC_CHANGES, &changes))
		lost_change = buffer[offsetof(struct timewheel_change, number) / 8];
	tally(KEEPER_TROUBLES, lost_change != 0);
	if (below(seed, 2)) {
		call(TIMEWHEEL_IOC_REPORT,
		     &(struct timewheel_report){ applied, TIMEWHEEL_KEEPER_FAILING, EIO });
	} else {
		timewheel_close(kept);
		require(follow().done == applied);
	}
	catch_up(seed);
	troubles++;
}

static bool tick_off(const struct timewheel_record *timer)
{
	tally(MIRRORED, 1);
	return copy_tick_off(timer);
}

/* Last leases go on running out, so only a listing during which nothing changed counts. */
static void compare_with_wheel(unsigned int *seed)
{
	uint64_t before;
	bool is_same;

	do {
		catch_up(seed);
		before = applied;
		is_same = walk(tick_off) && copy_is_ticked_off();
		catch_up(seed);
	} while (applied != before);
	require(is_same);
}

static void *keep(void *seed)
{
	struct pollfd fds[2] = { { last_sync_fd, POLLIN } };

	for (unsigned int pass = 0; !fds[0].revents; pass++) {
		if (pass % 16 == 1)
			fail(seed);
		else
			catch_up(seed);
		fds[1] = (struct pollfd){ timewheel_fd(kept), below(seed, 2) ? POLLIN : POLLPRI };
		require(poll(fds, ARRAY_SIZE(fds), -1) > 0);
	}
	compare_with_wheel(seed);
	return NULL;
}

static void sync_once(struct timewheel *wheel)
{
	unsigned int troubles_before = troubles;
	uint64_t latest = reported;
	struct timewheel_status status;
	int err;

	require(timewheel_describe(wheel, &status) == 0);
	latest += status.counters.unsaved;
	err = timewheel_sync(wheel);
	if (err)
		require(err == -EIO && (troubles_before % 2 || troubles != troubles_before));
	else
		require(on_disk >= latest);
	tally(SYNCS, !err && status.counters.unsaved);
}

static void run(const char *name, unsigned int seed, int stop_fd)
{
	struct timewheel *wheel;
	pthread_t keeper;

	wheel_name = name;
	last_sync_fd = eventfd(0, 0);
	require(last_sync_fd >= 0 && timewheel_open_named(&wheel, name, READ_WRITE) == 0);
	copy_wheel(follow().last);
	keeper = thread_start(keep, &seed);
	do
		sync_once(wheel);
	while (!poll(&(struct pollfd){ stop_fd, POLLIN }, 1, 30));
	require(eventfd_write(last_sync_fd, 1) == 0);
	pthread_join(keeper, NULL);
}

/* For a wheel that has had no keeper. */
struct mirror mirror_start(const char *name, unsigned int seed)
{
	struct mirror mirror = { .stop_fd = eventfd(0, 0) };

	require(mirror.stop_fd >= 0);
	mirror.process = child_fork();
	if (!mirror.process) {
		run(name, seed, mirror.stop_fd);
		_exit(0);
	}
	return mirror;
}

/* Once nobody sends requests or takes events. */
void mirror_end(struct mirror mirror)
{
	require(eventfd_write(mirror.stop_fd, 1) == 0);
	child_end(mirror.process, 0);
	close(mirror.stop_fd);
}
