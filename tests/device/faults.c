// SPDX-License-Identifier: MIT
/*
 * Each allocation and user copy of an operation fails in turn, by the kernel's
 * fault injection. kmemleak and the module's reference count watch for leaks.
 */
#include "harness.h"

#define DEBUGFS	"/sys/kernel/debug/"
#define EARLIER	126	/* two full blocks, and an index about to grow */

/* Makes one call through failing(), and returns its error or 0. */
typedef int operation_fn(int fd);

static int fail_nth, nth;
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

	for (nth = 1, a_fault_was_injected = true; a_fault_was_injected; nth++) {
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
	struct timewheel_request batch[200];
	long bytes;

	for (int i = 0; i < 200; i++)
		batch[i] = SET(EARLIER + i, HOUR);
	bytes = failing(write(fd, batch, sizeof(batch)));
	assert_int_equal(timers_in(fd), EARLIER + (bytes < 0 ? 0 : bytes / sizeof(*batch)));
	return bytes < 0 ? (int)bytes : 0;
}

static int write_lines(int fd)
{
	char text[200 * 12 + 1], *rest = text + 5;
	long bytes;

	for (int i = 0; i < 200; i++)
		sprintf(text + i * 12L, "set %d 10h\n", EARLIER + i);
	assert_ok(set_format(fd, TIMEWHEEL_FORMAT_TEXT));
	assert_int_equal(write(fd, text, 5), 5);
	bytes = failing(write(fd, rest, strlen(rest)));
	assert_said(fd, rest + (bytes < 0 ? 0 : bytes));
	assert_int_equal(timers_in(fd), EARLIER + 200);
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
	struct timewheel_timer timers[EARLIER + 1] = {};
	struct timewheel_list list = { 0, (uintptr_t)timers, ARRAY_SIZE(timers) };
	int err = (int)failing(ioctl(fd, TIMEWHEEL_IOC_LIST, &list));

	assert_int_equal(err ? list.cursor : list.count, err ? 0 : EARLIER);
	return err;
}

TEST(reading_and_listing_survive_faults)
{
	sweep(read_records, 3);
	sweep(list_timers, 8);
}

static int configure(int unused)
{
	int fd = private_wheel(.slots = 16);
	int err = (int)failing(ioctl(fd, TIMEWHEEL_IOC_CONFIGURE, SETTINGS(.slots = 512)));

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
