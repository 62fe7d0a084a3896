// SPDX-License-Identifier: MIT
/* A process stuck on a page fault, for as long as it likes, holds up nobody. */
#include <linux/userfaultfd.h>
#include <sys/syscall.h>

#include "harness.h"

struct stall {
	int faults, wheel;
	char *page;
	bool writing;
	size_t comment;		/* bytes of one to write, from before the page */
	long result;
	pthread_t thread;
};

static void *use_page(void *argument)
{
	struct stall *stall = argument;
	size_t bytes = stall->comment + sizeof(struct timewheel_request);
	char *start = memset(stall->page - stall->comment, '#', stall->comment);

	stall->result = result_of(stall->writing ? write(stall->wheel, start, bytes) :
						   read(stall->wheel, stall->page, PAGE));
	return NULL;
}

static void begin(struct stall *stall)
{
	struct uffdio_register range = { .mode = UFFDIO_REGISTER_MODE_MISSING };
	struct uffd_msg fault;

	stall->page = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0) + PAGE;
	stall->faults = (int)syscall(SYS_userfaultfd, 0);
	range.range = (struct uffdio_range){ (uintptr_t)stall->page, PAGE };
	assert_ok(ioctl(stall->faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }));
	assert_ok(ioctl(stall->faults, UFFDIO_REGISTER, &range));
	assert_ok(pthread_create(&stall->thread, NULL, use_page, stall));
	assert_int_equal(read(stall->faults, &fault, sizeof(fault)), sizeof(fault));
}

/* The page turns out to be zeros. */
static long end(struct stall *stall)
{
	close(stall->faults);
	assert_ok(pthread_join(stall->thread, NULL));
	return stall->result;
}

TEST(a_stuck_reader_holds_no_event)
{
	int fd = private_wheel();
	struct stall stall = { .wheel = fd };

	set_many(fd, 2, 1, 0);
	begin(&stall);
	assert_ok(cancel(fd, 1, .flags = TIMEWHEEL_EXISTING));
	assert_int_equal(next_event(fd).id, 2);
	assert_int_equal(end(&stall), -EAGAIN);

	assert_ok(set_format(fd, TIMEWHEEL_FORMAT_TEXT));
	assert_said(fd, "set 3 0\nset 4 0\n");
	begin(&stall);
	assert_string_equal(next_line(fd), "3 data=0 count=1\n");
	assert_int_equal(end(&stall), strlen("4 data=0 count=1\n"));
	assert_string_equal(stall.page, "4 data=0 count=1\n");
}

TEST(a_stuck_writer_holds_no_lock)
{
	int fd = named_wheel();
	struct stall stall = { .wheel = open_text(NODE, O_RDWR), .writing = true };

	begin(&stall);
	assert_said(stall.wheel, "set 1 1ms\n");
	assert_int_equal(next_event(fd).id, 1);
	assert_int_equal(end(&stall), -EINVAL);

	stall.wheel = fd;
	begin(&stall);
	assert_ok(set(fd, 2, MS));
	assert_int_equal(next_event(fd).id, 2);
	assert_ok(timewheel_destroy_named("test", TIMEWHEEL_DESTROY_FORCE));
	assert_int_equal(end(&stall), -ENODEV);
}

TEST(a_write_that_faults_undoes_nothing_of_another)
{
	int fd = open_text(DEVICE, O_RDWR | O_NONBLOCK);
	struct stall stall = { .wheel = fd, .writing = true, .comment = 1024 };

	begin(&stall);
	assert_said(fd, "set 1 1h\nset 12");
	assert_ok(mprotect(stall.page, PAGE, PROT_NONE));
	assert_int_equal(end(&stall), -EFAULT);
	assert_said(fd, "3 0\n");
	assert_string_equal(next_line(fd), "123 data=0 count=1\n");
	assert_int_equal(timers_in(fd), 1);
}
