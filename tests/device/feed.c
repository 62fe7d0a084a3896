// SPDX-License-Identifier: MIT
/* The feed of changes and fsync(), with the test as the keeper. */
#include <linux/aio_abi.h>
#include <sys/syscall.h>

#include "feed.h"

#define WHOLE	TIMEWHEEL_CHANGE_WHOLE
#define GONE	TIMEWHEEL_CHANGE_GONE
#define FATE	TIMEWHEEL_CHANGE_FATE
#define OF_WHEEL TIMEWHEEL_CHANGE_OF_WHEEL
/* More sets than the feed holds. */
#define FLOOD	70000

static uint64_t buffer[(1 << 20) / 8];
static struct timewheel_changes state;
static const char *unseen, *end;
static const struct timewheel_change *latest;

static int read_into(int keeper, void *room, uint32_t size)
{
	state = (struct timewheel_changes){ (uintptr_t)room, size };
	return control(keeper, TIMEWHEEL_IOC_CHANGES, &state);
}

static void read_feed(int keeper)
{
	int bytes = read_into(keeper, buffer, sizeof(buffer));

	assert_between(bytes, 0, sizeof(buffer));
	unseen = (const char *)buffer;
	end = unseen + bytes;
}

static const struct timewheel_change *next_change(void)
{
	assert_true(unseen < end);
	latest = (const void *)unseen;
	unseen += sizeof(*latest) + record_of(latest)->size;
	return latest;
}

/* That the feed has this change and no other. */
static const struct timewheel_record *only_change(int keeper, uint32_t cause, uint32_t flags)
{
	const struct timewheel_change *change;

	read_feed(keeper);
	change = next_change();
	assert_ptr_equal(unseen, end);
	assert_int_equal(change->number, state.last);
	assert_int_equal(change->cause, cause);
	assert_int_equal(change->flags, flags);
	return record_of(change);
}

/* Reads all that the feed has, and returns how many changes that is. */
static size_t drain(int keeper)
{
	size_t count = 0;

	do {
		for (read_feed(keeper); unseen < end; count++)
			next_change();
	} while (state.flags & TIMEWHEEL_FEED_MORE);
	return count;
}

static void save_all(int keeper)
{
	drain(keeper);
	assert_ok(report(keeper, state.last, CURRENT));
}

static int new_keeper(uint32_t flags)
{
	int keeper = open_binary(NODE, O_RDWR | O_NONBLOCK);

	assert_ok(follow(keeper, flags));
	return keeper;
}

static int current_keeper(void)
{
	int keeper = new_keeper(0);

	save_all(keeper);
	return keeper;
}

static int keyed(int fd, struct timewheel_request request)
{
	struct timewheel_keyed_request one = { request };
	int result = control(fd, TIMEWHEEL_IOC_SUBMIT,
			     &(struct timewheel_submit){ (uintptr_t)&one, 1 });

	return result < 0 ? result : 0;
}

static int restore(int keeper, uint64_t id)
{
	return keyed(keeper, REQUEST(TIMEWHEEL_OP_RESTORE, TIMEWHEEL_NEW, .id = id));
}

static short polled(int fd)
{
	struct pollfd entry = { fd, POLLIN | POLLPRI };

	poll(&entry, 1, 0);
	return entry.revents;
}

/* Returns once the child waits in its sync. It holds no keeper's file. */
static pid_t start_sync(int keeper, int (*sync)(int fd), int expected)
{
	pid_t child;

	IN_CHILD(child) {
		close(keeper);
		assert_int_equal(result_of(sync(open_text(NODE, O_WRONLY))), expected);
	}
	await_sleep(child);
	return child;
}

static void assert_still_waits(pid_t child)
{
	sleep_for(50 * MS);
	assert_int_equal(waitpid(child, NULL, WNOHANG), 0);
}

TEST(each_change_is_fed_with_its_cause)
{
	static const uint16_t answers[] = { TIMEWHEEL_OP_RETRY, TIMEWHEEL_OP_SNOOZE };
	int fd = named_wheel(.lease_ns = HOUR), keeper = current_keeper();
	int64_t before = now();
	uint64_t receipt;

	assert_ok(set(fd, 1, 0, .data = 9));
	assert_int_equal(only_change(keeper, TIMEWHEEL_OP_SET, WHOLE)->data, 9);
	assert_between(latest->time_ns, before, now());
	assert_between(time_on(CLOCK_REALTIME) - state.wall_offset_ns, before, now() + SECOND);
	for (size_t i = 0; i < ARRAY_SIZE(answers); i++) {
		receipt = next_event(fd).receipt;
		assert_int_equal(only_change(keeper, TIMEWHEEL_CAUSE_DELIVERY, 0)->attempt, i + 1);
		assert_ok(submit(fd, REQUEST(TIMEWHEEL_OP_EXTEND, .id = 1, .when_ns = HOUR,
					     .data = receipt)));
		assert_int_equal(only_change(keeper, TIMEWHEEL_OP_EXTEND, 0)->state,
				 TIMEWHEEL_STATE_LEASED);
		assert_ok(submit(fd, REQUEST(answers[i], .id = 1, .data = receipt)));
		assert_int_equal(only_change(keeper, answers[i], i ? 0 : FATE)->attempt, 1);
	}
	receipt = next_event(fd).receipt;
	drain(keeper);
	assert_ok(submit(fd, REQUEST(TIMEWHEEL_OP_BURY, .id = 1, .data = receipt)));
	assert_int_equal(only_change(keeper, TIMEWHEEL_OP_BURY, FATE)->state,
			 TIMEWHEEL_STATE_DEAD);
	assert_ok(submit(fd, REQUEST(TIMEWHEEL_OP_REVIVE, .id = 1)));
	assert_int_equal(only_change(keeper, TIMEWHEEL_OP_REVIVE, 0)->attempt, 0);
	receipt = next_event(fd).receipt;
	drain(keeper);
	assert_ok(ack(fd, 1, receipt));
	assert_int_equal(only_change(keeper, TIMEWHEEL_OP_ACK, GONE | FATE)->id, 1);

	set_many(fd, 2, 2, HOUR);
	drain(keeper);
	assert_ok(cancel(fd, 2));
	assert_int_equal(only_change(keeper, TIMEWHEEL_OP_CANCEL, GONE | FATE)->id, 2);
	assert_ok(control(fd, TIMEWHEEL_IOC_CLEAR, NULL));
	assert_int_equal(only_change(keeper, TIMEWHEEL_CAUSE_CLEAR, GONE | FATE)->id, 3);
	assert_ok(submit(fd, REQUEST(TIMEWHEEL_OP_PAUSE)));
	only_change(keeper, TIMEWHEEL_OP_PAUSE, OF_WHEEL);
	assert_int_equal(state.flags, TIMEWHEEL_FEED_PAUSED);
	assert_ok(timewheel_change_max("test", 5));
	only_change(keeper, TIMEWHEEL_CAUSE_LIMITS, OF_WHEEL);

	assert_ok(cancel(fd, 4));
	assert_int_equal(set(fd, 4, 0, .flags = TIMEWHEEL_EXISTING), -ENOENT);
	assert_int_equal(drain(keeper), 0);
}

TEST(a_delivery_with_no_lease_ends_a_timer_or_moves_it_on)
{
	int fd = named_wheel(), keeper = current_keeper();
	int64_t first;

	assert_ok(set(fd, 1, 0));
	drain(keeper);
	next_event(fd);
	only_change(keeper, TIMEWHEEL_CAUSE_DELIVERY, GONE | FATE);
	assert_ok(set(fd, 1, 0, .period_ns = HOUR));
	drain(keeper);
	first = next_event(fd).deadline_ns;
	assert_int_equal(only_change(keeper, TIMEWHEEL_CAUSE_DELIVERY, FATE)->deadline_ns,
			 first + HOUR);
}

TEST(a_death_that_nobody_watches_wakes_the_keeper)
{
	int fd = named_wheel(.lease_ns = SECOND, .attempts = 1), keeper = current_keeper();

	assert_ok(set(fd, 1, 0));
	next_event(fd);
	assert_int_equal(drain(keeper), 2);
	await_readable(keeper);
	assert_int_equal(only_change(keeper, TIMEWHEEL_CAUSE_LEASE_END, FATE)->state,
			 TIMEWHEEL_STATE_DEAD);
}

TEST(a_fed_payload_outlives_its_timer_and_its_wheel)
{
	static const size_t sizes[] = { 0, 1, 100, BLOCK, BLOCK + 1, TIMEWHEEL_PAYLOAD_MAX };
	int fd = named_wheel(), keeper = current_keeper();

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_ok(set_keyed(fd, "key", HOUR, noise() + i, sizes[i]));
	assert_ok(timewheel_destroy_named("test", TIMEWHEEL_DESTROY_FORCE));
	assert_true(polled(keeper) & POLLHUP);
	read_feed(keeper);
	assert_int_equal(state.flags, TIMEWHEEL_FEED_ENDED);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		const struct timewheel_record *record = record_of(next_change());

		assert_string_equal((const char *)(record + 1), "key");
		assert_int_equal(record->payload_size, sizes[i]);
		assert_ok(memcmp(payload_of(record), noise() + i, sizes[i]));
	}
	assert_ptr_equal(unseen, end);
	assert_ok(report(keeper, state.last - 1, CURRENT));
}

TEST(a_small_or_bad_buffer_loses_no_change)
{
	int fd = named_wheel(), keeper = current_keeper();

	assert_ok(set(fd, 1, HOUR));
	assert_ok(set_keyed(fd, "key", HOUR, noise(), 2 * BLOCK));
	assert_int_equal(read_into(keeper, NULL, BLOCK), -EFAULT);
	assert_int_equal(read_into(keeper, buffer, 1U << 31), -EINVAL);
	assert_between(read_into(keeper, buffer, BLOCK), 1, 200);
	assert_int_equal(state.flags, TIMEWHEEL_FEED_MORE);
	assert_int_equal(state.last, 2);
	assert_int_equal(read_into(keeper, buffer, BLOCK), -EMSGSIZE);
	assert_int_equal(only_change(keeper, TIMEWHEEL_OP_SET, WHOLE)->payload_size, 2 * BLOCK);
}

TEST(a_full_feed_leaves_a_gap_and_then_goes_round)
{
	int fd = named_wheel(), keeper = current_keeper();
	uint64_t number;

	assert_int_equal(submit_many(fd, SET(1, HOUR), FLOOD, 0), FLOOD);
	assert_int_equal(polled(keeper), POLLIN | POLLPRI);
	assert_int_equal(counter(fd, unsaved), FLOOD);
	assert_between(drain(keeper), FLOOD / 2, FLOOD - 1);
	assert_int_equal(state.last, 1 + FLOOD);
	assert_int_equal(polled(keeper), 0);
	assert_ok(report(keeper, state.last, CATCHING_UP));

	number = state.last;
	set_many(fd, 1000, 0, HOUR);
	read_feed(keeper);
	for (int i = 0; i < 1000; i++) {
		const struct timewheel_change *change = next_change();

		assert_int_equal(change->number, ++number);
		assert_int_equal(record_of(change)->id, i);
	}
}

TEST(the_feed_holds_32_mib_of_payloads)
{
	int fd = named_wheel(), keeper = current_keeper();

	for (int i = 0; i < 520; i++)
		assert_ok(set_keyed(fd, "key", HOUR, noise(), TIMEWHEEL_PAYLOAD_MAX));
	assert_between(drain(keeper), 500, 512);
	assert_ok(report(keeper, state.last, CURRENT));
	assert_ok(set_keyed(fd, "key", HOUR, noise(), TIMEWHEEL_PAYLOAD_MAX));
	assert_int_equal(drain(keeper), 1);
}

TEST(what_was_not_reported_done_is_fed_again)
{
	int fd = named_wheel(), keeper = current_keeper();
	struct timewheel_follow answer = {};

	set_many(fd, 3, 0, HOUR);
	assert_int_equal(drain(keeper), 3);
	assert_ok(report(keeper, 2, FAILING));
	assert_int_equal(counter(fd, keeper_error), ENOSPC);
	assert_int_equal(drain(keeper), 2);
	close(keeper);
	assert_int_equal(counter(fd, keeper), TIMEWHEEL_KEEPER_GONE);
	assert_ok(set(fd, 3, HOUR));
	assert_ok(control(fd, TIMEWHEEL_IOC_FOLLOW, &answer));
	assert_int_equal(answer.done, 2);
	assert_int_equal(answer.last, 5);
	assert_int_equal(drain(fd), 3);
}

TEST(a_keeper_cannot_report_what_it_has_not_read)
{
	int fd = named_wheel(), keeper = current_keeper();
	struct timewheel_report unsound[] = {
		{ 2, CURRENT }, { 0, CURRENT }, { 1, 0 }, { 1, TIMEWHEEL_KEEPER_GONE },
		{ 1, RESTORING }, { 1, FAILING }, { 1, CURRENT, EIO }, { 1, FAILING, 5000 },
		{ 1, CURRENT, 0, { 1 } },
	};

	assert_ok(set(fd, 1, HOUR));
	for (size_t i = 0; i < ARRAY_SIZE(unsound); i++)
		assert_int_equal(control(keeper, TIMEWHEEL_IOC_REPORT, &unsound[i]), -EINVAL);
	assert_int_equal(counter(fd, unsaved), 1);
	assert_int_equal(counter(fd, keeper), CURRENT);
}

TEST(only_the_owner_or_root_keeps_a_wheel_and_only_one_at_once)
{
	pid_t child;
	int fd;

	assert_ok(timewheel_create_named("test", NULL, 1000, 0, 0666));
	assert_int_equal(follow(private_wheel(), 0), -EBADF);
	assert_int_equal(follow(open_text(NODE, O_RDONLY), 0), -EBADF);
	assert_int_equal(follow(open_text(NODE, O_WRONLY), 0), -EBADF);
	fd = open_text(NODE, O_RDWR);
	assert_int_equal(follow(fd, TIMEWHEEL_FEED_PAUSED), -EINVAL);
	IN_CHILD(child) {
		become(1001);
		assert_int_equal(follow(fd, 0), -EPERM);
	}
	join(child);
	IN_CHILD(child) {
		become(1000);
		new_keeper(0);
	}
	join(child);
	new_keeper(0);
	assert_int_equal(follow(fd, 0), -EBUSY);
	assert_int_equal(read_into(fd, buffer, sizeof(buffer)), -EBADF);
	assert_int_equal(report(fd, 0, CURRENT), -EBADF);
}

static int sync_by_text(int fd)
{
	return write(fd, "sync\n", 5) == 5 ? 0 : -1;
}

static int sync_in_pieces(int fd)
{
	return write(fd, "sy", 2) == 2 && write(fd, "nc\n", 3) == 3 ? 0 : -1;
}

static int (*const syncs[])(int fd) = {
	fsync, fdatasync, sync_by_text, sync_in_pieces,
};

TEST(a_sync_waits_for_earlier_changes_and_no_later_one)
{
	int fd = named_wheel(), keeper = current_keeper();

	for (size_t i = 0; i < ARRAY_SIZE(syncs); i++) {
		pid_t child;

		assert_ok(syncs[i](open_text(NODE, O_WRONLY)));
		set_many(fd, 2, 0, HOUR);
		assert_int_equal(polled(keeper), POLLIN);
		child = start_sync(keeper, syncs[i], 0);
		assert_int_equal(polled(keeper), POLLIN | POLLPRI);
		assert_ok(set(fd, 2, HOUR));
		drain(keeper);
		assert_ok(report(keeper, state.last - 2, CURRENT));
		assert_ok(report(keeper, state.last - 1, CATCHING_UP));
		assert_still_waits(child);
		assert_ok(report(keeper, state.last - 1, CURRENT));
		join(child);
		save_all(keeper);
	}
}

/* It may have begun another database. */
TEST(a_sync_waits_for_a_new_keeper_although_nothing_changed)
{
	int fd = named_wheel(), keeper;
	pid_t child;

	assert_ok(set(fd, 1, HOUR));
	close(current_keeper());
	keeper = new_keeper(0);
	child = start_sync(keeper, fsync, 0);
	assert_still_waits(child);
	save_all(keeper);
	join(child);
}

TEST(a_sync_wakes_a_keeper_that_lets_changes_gather)
{
	int fd = named_wheel(), keeper = current_keeper();
	pid_t child;

	assert_ok(set(fd, 1, HOUR));
	IN_CHILD(child) {
		int64_t start = now();
		int ready = poll(&(struct pollfd){ keeper, POLLPRI }, 1, 20000);
		int64_t waited = now() - start;

		/* First, or a failure would leave the parent in its sync for good. */
		save_all(keeper);
		assert_int_equal(ready, 1);
		assert_between(waited, 0, 19 * SECOND);
	}
	await_sleep(child);
	assert_ok(fsync(open_text(NODE, O_RDONLY)));
	join(child);
}

TEST(a_sync_says_why_it_cannot_succeed)
{
	int fd = named_wheel(), keeper;
	pid_t child;

	assert_errno(fsync(private_wheel()), EINVAL);
	for (size_t i = 0; i < ARRAY_SIZE(syncs); i++)
		assert_errno(syncs[i](open_text(NODE, O_WRONLY)), EINVAL);

	keeper = new_keeper(0);
	child = start_sync(keeper, fsync, -EIO);
	assert_ok(report(keeper, 0, FAILING));
	join(child);
	assert_errno(fsync(fd), EIO);
	save_all(keeper);
	assert_ok(fsync(fd));

	assert_ok(set(fd, 1, HOUR));
	child = start_sync(keeper, sync_by_text, -EIO);
	close(keeper);
	join(child);
	for (size_t i = 0; i < ARRAY_SIZE(syncs); i++)
		assert_errno(syncs[i](open_text(NODE, O_WRONLY)), EIO);
	assert_int_equal(say(open_text(NODE, O_WRONLY | O_SYNC), "set 2 1h\nsync\n"), 9);
	assert_int_equal(timers_in(fd), 2);

	child = start_sync(new_keeper(0), fsync, -ENODEV);
	assert_ok(timewheel_destroy_named("test", TIMEWHEEL_DESTROY_FORCE));
	join(child);
}

static void ignore(int signal)
{
}

TEST(a_signal_ends_a_sync_and_other_writers_go_on_meanwhile)
{
	int fd = named_wheel(), keeper = new_keeper(0), shared = open_text(NODE, O_WRONLY);
	pid_t child;

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(syncs); i++) {
		child = start_sync(keeper, syncs[i], -EINTR);
		kill(child, SIGUSR1);
		join(child);
	}
	IN_CHILD(child)
		sync_by_text(shared);
	await_sleep(child);
	assert_said(shared, "set 1 1h\n");
	assert_int_equal(timers_in(fd), 1);
	kill_and_join(child);

	IN_CHILD(child)
		assert_said(open_text(NODE, O_WRONLY), "sync");
	join(child);
}

/* It would wait in one of the workers that the whole kernel shares, where no signal reaches. */
TEST(a_sync_by_linux_aio_is_refused)
{
	struct iocb sync = { .aio_lio_opcode = IOCB_CMD_FSYNC, .aio_fildes = named_wheel() };
	int keeper = new_keeper(0);
	aio_context_t context = 0;
	struct io_event event;
	long count;

	assert_ok(syscall(SYS_io_setup, 1, &context));
	assert_int_equal(syscall(SYS_io_submit, context, 1, &(struct iocb *){ &sync }), 1);
	count = syscall(SYS_io_getevents, context, 1, 1, &event, &(struct timespec){ 5 });
	close(keeper);
	assert_int_equal(count, 1);
	assert_int_equal(event.res, -EINVAL);
}

TEST(a_wheel_is_paused_until_it_is_restored)
{
	int fd = named_wheel(), keeper = open_binary(NODE, O_RDWR);
	pid_t reader;

	assert_ok(set(fd, 1, HOUR));
	assert_int_equal(follow(keeper, TIMEWHEEL_FEED_RESTORING), -ENOTEMPTY);
	assert_int_equal(counter(fd, keeper), TIMEWHEEL_KEEPER_NONE);
	assert_ok(cancel(fd, 1));
	assert_ok(follow(keeper, TIMEWHEEL_FEED_RESTORING));
	assert_ok(restore(keeper, 1));
	assert_int_equal(drain(keeper), 0);
	assert_int_equal(state.flags, TIMEWHEEL_FEED_RESTORING | TIMEWHEEL_FEED_UNCLAIMED);
	assert_ok(report(keeper, state.last, RESTORING));
	assert_ok(restore(fd, 2));
	only_change(keeper, TIMEWHEEL_OP_RESTORE, WHOLE);
	assert_int_equal(state.flags, TIMEWHEEL_FEED_RESTORING);

	assert_ok(submit(fd, REQUEST(TIMEWHEEL_OP_RESUME)));
	assert_errno(fsync(fd), EIO);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_CLEAR, NULL), -EBUSY);
	close(keeper);
	assert_int_equal(counter(fd, keeper), TIMEWHEEL_KEEPER_HALF_RESTORED);
	assert_quiet(fd);

	IN_CHILD(reader)
		assert_int_equal(next_event(fd).id, 1);
	await_sleep(reader);
	save_all(new_keeper(TIMEWHEEL_FEED_RESTORING));
	join(reader);
	assert_int_equal(counter(fd, keeper), CURRENT);
}

TEST(a_cancel_amid_a_restore_reaches_the_keeper_first_or_is_refused)
{
	struct timewheel_create create = { "test", .flags = TIMEWHEEL_FEED_RESTORING };
	int fd, keeper;

	assert_ok(control(private_wheel(), TIMEWHEEL_IOC_CREATE, &create));
	fd = open_binary(NODE, O_RDWR | O_NONBLOCK);
	assert_ok(cancel(fd, 7));
	assert_ok(submit(fd, REQUEST(TIMEWHEEL_OP_PAUSE)));
	keeper = new_keeper(TIMEWHEEL_FEED_RESTORING);
	assert_int_equal(restore(keeper, 7), -ESTALE);
	assert_ok(restore(keeper, 8));
	read_feed(keeper);
	assert_int_equal(record_of(next_change())->id, 7);
	assert_ok(restore(keeper, 7));

	assert_between(submit_many(fd, REQUEST(TIMEWHEEL_OP_CANCEL, .id = 9), FLOOD, 0),
		       FLOOD / 2, FLOOD - 1);
	assert_int_equal(cancel(fd, 8), -ENOBUFS);
	assert_int_equal(timers_in(fd), 2);
	save_all(keeper);
	assert_int_equal(counter(fd, paused), 1);
}
