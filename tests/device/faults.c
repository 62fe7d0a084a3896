// SPDX-License-Identifier: MIT
/* Runs: test on debug; all on newest */
/*
 * Each allocation and user copy of an operation fails in turn, by the kernel's
 * fault injection. kmemleak and the module's reference count watch for leaks.
 */
#include "feed.h"

#define DEBUGFS	"/sys/kernel/debug/"
#define EARLIER	126	/* two full blocks, and an index about to grow */

/* Makes one call through failing(), and returns its error or 0. */
typedef int operation_fn(int fd);

static int fail_nth, nth, last_nth = INT32_MAX;
static bool a_fault_was_injected;

static void start_failing(void)
{
	dprintf(fail_nth, "%d", nth);
}

static long stop_failing(long result)
{
	char left[16] = "";

	result = result_of(result);
	/* With one call still to go, this read's own copy is the one to fail. */
	a_fault_was_injected = pread(fail_nth, left, sizeof(left) - 1, 0) > 0 && atoi(left) == 0;
	while (write(fail_nth, "0", 1) < 0)
		;
	return result;
}

#define failing(call) (start_failing(), stop_failing(call))

static void sweep(operation_fn *operation, int least_faults)
{
	write_file(DEBUGFS "failslab/ignore-gfp-wait", "N");
	write_file(DEBUGFS "failslab/verbose", "0");
	write_file(DEBUGFS "fail_page_alloc/ignore-gfp-wait", "N");
	write_file(DEBUGFS "fail_page_alloc/ignore-gfp-highmem", "N");
	write_file(DEBUGFS "fail_page_alloc/min-order", "0");
	write_file(DEBUGFS "fail_page_alloc/verbose", "0");
	write_file(DEBUGFS "fail_usercopy/verbose", "0");
	assert_ok(mlockall(MCL_CURRENT | MCL_FUTURE));
	fail_nth = open_text("/proc/thread-self/fail-nth", O_RDWR);

	for (nth = 1, a_fault_was_injected = true; a_fault_was_injected && nth <= last_nth; nth++) {
		int fd = private_wheel(), err;

		set_many(fd, EARLIER, 0, HOUR, .data = 5);
		err = operation(fd);
		if (err != -ENOMEM && err != -EFAULT)
			assert_ok(err);
		assert_true(a_fault_was_injected || !err);
		for (int id = 0; id < EARLIER; id++)
			assert_int_equal(timer_of(fd, id).data, 5);
		close(fd);
	}
	assert_between(nth - 2, least_faults, 1000);
}

static int open_as(int mode)
{
	int fd = (int)failing(open(DEVICE, mode));

	if (fd < 0)
		return fd;
	assert_said(fd, "set 1 1h\ncancel 1\n");
	return close(fd);
}

static int open_private_wheel(int unused)
{
	return open_as(O_RDWR);
}

static int open_user_wheel(int unused)
{
	return open_as(O_WRONLY);
}

TEST(opening_survives_faults)
{
	sweep(open_private_wheel, 4);
	sweep(open_user_wheel, 4);
}

static int write_records(int fd)
{
	struct timewheel_request batch[300];
	long bytes;

	for (int i = 0; i < 300; i++)
		batch[i] = SET(EARLIER + i, HOUR);
	bytes = failing(write(fd, batch, sizeof(batch)));
	assert_int_equal(timers_in(fd), EARLIER + (bytes < 0 ? 0 : bytes / sizeof(*batch)));
	return bytes < 0 ? (int)bytes : 0;
}

static int write_lines(int fd)
{
	char text[300 * 12 + 1], *rest = text + 5;
	long bytes;

	for (int i = 0; i < 300; i++)
		sprintf(text + i * 12L, "set %d 10h\n", EARLIER + i);
	assert_ok(set_format(fd, TIMEWHEEL_FORMAT_TEXT));
	assert_int_equal(write(fd, text, 5), 5);
	bytes = failing(write(fd, rest, strlen(rest)));
	assert_said(fd, rest + (bytes < 0 ? 0 : bytes));
	assert_int_equal(timers_in(fd), EARLIER + 300);
	assert_int_equal(counter(fd, replaced), 0);
	return bytes < 0 ? (int)bytes : 0;
}

TEST(writing_survives_faults)
{
	sweep(write_records, 10);
	sweep(write_lines, 10);
}

static int read_records(int fd)
{
	struct timewheel_event events[100] = {};
	long bytes;

	set_many(fd, 100, EARLIER, 0);
	bytes = failing(read(fd, events, sizeof(events)));
	for (long i = 0; i < 100; i++) {
		if (i >= bytes / (long)sizeof(*events))
			events[i] = next_event(fd);
		assert_int_equal(events[i].id, EARLIER + i);
	}
	return bytes < 0 ? (int)bytes : 0;
}

static int list_timers(int fd)
{
	struct plain_record timers[EARLIER + 1] = {};
	struct timewheel_fetch walk = FETCH_INTO(timers);
	int count = (int)failing(ioctl(fd, TIMEWHEEL_IOC_WALK, &walk)), rest;

	/* Whatever it stopped at, the listing goes on from there. */
	rest = control(fd, TIMEWHEEL_IOC_WALK, &walk);
	assert_int_equal((count < 0 ? 0 : count) + rest, EARLIER);
	return count < 0 ? count : 0;
}

TEST(reading_and_listing_survive_faults)
{
	sweep(read_records, 3);
	sweep(list_timers, 8);
}

/* Long enough for a blob of three parts, and with bytes that text must encode. */
#define LONG_PAYLOAD	(2 * BLOCK + 100)
#define KEY		"order:1"

static char payload[LONG_PAYLOAD], line[3 * LONG_PAYLOAD + 64];
static size_t payload_size;

static void sweep_payloads(operation_fn *operation, int least_if_short, int least_if_long)
{
	for (size_t i = 0; i < sizeof(payload); i++)
		payload[i] = (char)(i % 23 ? 'a' + i % 23 : 0);
	payload_size = 100;
	sweep(operation, least_if_short);
	payload_size = LONG_PAYLOAD;
	sweep(operation, least_if_long);
}

static const char *line_after(const char *start)
{
	char *end = stpcpy(line, start);

	for (size_t i = 0; i < payload_size; i++)
		end = payload[i] ? mempcpy(end, &payload[i], 1) : stpcpy(end, "%00");
	stpcpy(end, "\n");
	return line;
}

static int set_job(int fd, size_t size)
{
	struct timewheel_keyed_request set = {
		SET(0, 0), (uintptr_t)KEY, (uintptr_t)payload, strlen(KEY), size,
	};

	return ioctl(fd, TIMEWHEEL_IOC_SUBMIT, &(struct timewheel_submit){ (uintptr_t)&set, 1 });
}

static struct timewheel_record records[400];

static int fetch_records(int fd, unsigned long command)
{
	struct timewheel_fetch fetch = { (uintptr_t)records, sizeof(records), 1 };

	if (command == TIMEWHEEL_IOC_FIND) {
		fetch.key = (uintptr_t)KEY;
		fetch.key_size = strlen(KEY);
	}
	memset(records, 0xff, sizeof(records));
	return ioctl(fd, command, &fetch);
}

/* Down to the zeros that fill the record, and the byte after it. */
static void assert_fetched(size_t size)
{
	const char *key = (const char *)&records[1], *at = key + sizeof(KEY);

	assert_string_equal(key, KEY);
	assert_int_equal(records->payload_size, size);
	assert_memory_equal(at, payload, size);
	for (at += size; at < (const char *)records + records->size; at++)
		assert_int_equal(*at, 0);
	assert_int_equal((uint8_t)*at, 0xff);
}

static void assert_holds_job(int fd, size_t size)
{
	assert_int_equal(fetch_records(fd, TIMEWHEEL_IOC_FIND), 1);
	assert_fetched(size);
	assert_int_equal(counter(fd, stored_bytes), strlen(KEY) + size);
}

static int error_in(long result)
{
	return result < 0 ? (int)result : 0;
}

static int submit_new_job(int fd)
{
	int err = error_in(failing(set_job(fd, payload_size)));

	assert_int_equal(timers_in(fd), EARLIER + !err);
	if (err)
		assert_int_equal(counter(fd, stored_bytes), 0);
	else
		assert_holds_job(fd, payload_size);
	return err;
}

static int submit_larger_job(int fd)
{
	int err;

	assert_int_equal(set_job(fd, 1), 1);
	err = error_in(failing(set_job(fd, payload_size)));
	assert_holds_job(fd, err ? 1 : payload_size);
	return err;
}

static int submit_smaller_job(int fd)
{
	int err;

	assert_int_equal(set_job(fd, LONG_PAYLOAD), 1);
	err = error_in(failing(set_job(fd, payload_size - 1)));
	assert_holds_job(fd, err ? LONG_PAYLOAD : payload_size - 1);
	return err;
}

/* In two writes, so that the file has to keep the first half. */
static int write_job(int fd)
{
	size_t length = strlen(line_after("set " KEY " 0 payload=")), done;
	long first, second = 0;

	assert_ok(set_format(fd, TIMEWHEEL_FORMAT_TEXT));
	start_failing();
	first = result_of(write(fd, line, length / 2));
	if (first > 0)
		second = result_of(write(fd, line + first, length - first));
	stop_failing(0);
	done = (first < 0 ? 0 : first) + (second < 0 ? 0 : second);
	assert_int_equal(timers_in(fd), EARLIER + (done == length));
	assert_said(fd, line + done);
	assert_holds_job(fd, payload_size);
	return error_in(first) ?: error_in(second);
}

TEST(setting_jobs_survives_faults)
{
	sweep_payloads(submit_new_job, 6, 12);
	sweep_payloads(submit_larger_job, 5, 10);
	sweep_payloads(submit_smaller_job, 4, 10);
	sweep_payloads(write_job, 4, 12);
}

static int look_at_job(int fd, unsigned long command)
{
	int err;

	assert_int_equal(set_job(fd, payload_size), 1);
	err = error_in(failing(fetch_records(fd, command)));
	if (!err)
		assert_fetched(payload_size);
	assert_holds_job(fd, payload_size);
	return err;
}

static int find_job(int fd)
{
	return look_at_job(fd, TIMEWHEEL_IOC_FIND);
}

static int walk_to_job(int unused)
{
	int fd = private_wheel(), err = look_at_job(fd, TIMEWHEEL_IOC_WALK);

	close(fd);
	return err;
}

/* Only a long payload can count as delivered despite a fault, and then its lease brings it back. */
static int take_job(int unused)
{
	int fd = private_wheel(.lease_ns = HOUR), err;

	assert_int_equal(set_job(fd, payload_size), 1);
	err = error_in(failing(fetch_records(fd, TIMEWHEEL_IOC_TAKE)));
	if (!err)
		assert_fetched(payload_size);
	if (!err || payload_size != LONG_PAYLOAD)
		assert_int_equal(counter(fd, leased), !err);
	assert_holds_job(fd, payload_size);
	close(fd);
	return err;
}

static int read_job(int fd)
{
	size_t length = strlen(line_after(KEY " data=0 count=1 payload=")), done;
	static char text[sizeof(line)];
	long bytes;

	assert_int_equal(set_job(fd, payload_size), 1);
	assert_ok(set_format(fd, TIMEWHEEL_FORMAT_TEXT));
	memset(text, 0, sizeof(text));
	bytes = failing(read(fd, text, sizeof(text)));
	done = bytes < 0 ? 0 : bytes;
	if (done < length)
		assert_int_equal(read(fd, text + done, sizeof(text) - done), length - done);
	assert_string_equal(text, line);
	assert_int_equal(timers_in(fd), EARLIER);
	return error_in(bytes);
}

TEST(fetching_jobs_survives_faults)
{
	sweep_payloads(find_job, 4, 7);
	sweep_payloads(walk_to_job, 3, 6);
	sweep_payloads(take_job, 2, 5);
	sweep_payloads(read_job, 1, 20);
}

static int configure(int unused)
{
	int fd = private_wheel(.slots = 16);
	int err = (int)failing(ioctl(fd, TIMEWHEEL_IOC_CONFIGURE,
				     SETTINGS(.slots = 512, .lease_ns = HOUR, .attempts = 3)));

	assert_int_equal(status_of(fd).settings.slots, err ? 16 : 512);
	assert_ok(set(fd, 1, MS));
	assert_int_equal(next_event(fd).id, 1);
	close(fd);
	return err;
}

TEST(configuring_survives_faults)
{
	sweep(configure, 2);
}

static int create(int fd)
{
	struct timewheel_create wheel = { "test" };
	int err = (int)failing(ioctl(fd, TIMEWHEEL_IOC_CREATE, &wheel));

	if (!err)
		write_file(NODE, "set 1 1h\n");
	assert_int_equal(timewheel_destroy_named("test", TIMEWHEEL_DESTROY_FORCE),
			 err ? -ENOENT : 0);
	assert_errno(access(SYSFS, F_OK), ENOENT);
	return err;
}

static int destroy(int fd)
{
	struct timewheel_destroy wheel = { "test", .flags = TIMEWHEEL_DESTROY_FORCE };
	int err;

	close(named_wheel());
	err = (int)failing(ioctl(fd, TIMEWHEEL_IOC_DESTROY, &wheel));
	assert_int_equal(timewheel_destroy_named("test", 0), err ? 0 : -ENOENT);
	assert_errno(access(NODE, F_OK), ENOENT);
	return err;
}

TEST(creating_and_destroying_survive_faults)
{
	sweep(create, 20);
	sweep(destroy, 1);
}

static int create_for_restoring(int fd)
{
	struct timewheel_create wheel = { "test", .flags = TIMEWHEEL_FEED_RESTORING };
	int err = (int)failing(ioctl(fd, TIMEWHEEL_IOC_CREATE, &wheel));

	if (!err)
		assert_string_equal(read_file(SYSFS "keeper"), "half_restored\n");
	assert_int_equal(timewheel_destroy_named("test", 0), err ? -ENOENT : 0);
	return err;
}

static void end_named(int fd)
{
	close(fd);
	assert_ok(timewheel_destroy_named("test", TIMEWHEEL_DESTROY_FORCE));
}

/* Only a fault in copying the answer out leaves the file the keeper. */
static int become_keeper(int unused)
{
	int fd = named_wheel();
	int err = (int)failing(ioctl(fd, TIMEWHEEL_IOC_FOLLOW, &(struct timewheel_follow){}));

	if (err != -EFAULT)
		assert_int_equal(counter(fd, keeper), err ? TIMEWHEEL_KEEPER_NONE : CATCHING_UP);
	close(fd);
	fd = open_text(NODE, O_RDWR);
	assert_ok(follow(fd, 0));
	end_named(fd);
	return err;
}

static int read_changes(int unused)
{
	struct timewheel_changes changes = { (uintptr_t)records, sizeof(records) };
	const struct timewheel_record *record = record_of((void *)records);
	int fd = named_wheel(), err;

	assert_ok(follow(fd, 0));
	assert_int_equal(set_job(fd, payload_size), 1);
	memset(records, 0, sizeof(records));
	err = error_in(failing(ioctl(fd, TIMEWHEEL_IOC_CHANGES, &changes)));
	if (err) {
		assert_ok(report(fd, 0, FAILING));
		assert_true(control(fd, TIMEWHEEL_IOC_CHANGES, &changes) > 0);
	}
	assert_int_equal(record->payload_size, payload_size);
	assert_memory_equal(payload_of(record), payload, payload_size);
	end_named(fd);
	return err;
}

/* Up to the ring. Each of its 2,048 pages would take a round, so the sweep stops among them. */
TEST(keeping_survives_faults)
{
	last_nth = 16;
	sweep(create_for_restoring, 5);
	sweep(become_keeper, 4);
	sweep_payloads(read_changes, 3, 6);
}
