// SPDX-License-Identifier: MIT
/* What open files and stuck calls can hold: memory, up to a limit, and other readers. */
#include <limits.h>
#include <linux/userfaultfd.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>

#include "harness.h"

#define CGROUP		"/sys/fs/cgroup/holding/"
#define LONGEST		TIMEWHEEL_PAYLOAD_MAX
#define QUOTA		(1 << 20)
#define FIT		(QUOTA / LONGEST)
#define TOO_MANY	(FIT + 8)

static char payload[LONGEST];

static int set_long(int fd, const char *bytes)
{
	struct timewheel_keyed_request set = {
		SET(1, 0, .period_ns = HOUR), .payload = (uintptr_t)bytes,
		.payload_size = LONGEST,
	};
	int result = control(fd, TIMEWHEEL_IOC_SUBMIT,
			     &(struct timewheel_submit){ (uintptr_t)&set, 1 });

	return result == 1 ? 0 : result;
}

static const char *long_line(void)
{
	static char line[LONGEST + 64];

	sprintf(line, "set 1 0 payload=%0*d\n", LONGEST, 0);
	return line;
}

/* Gives a user's wheel one long payload, and the user room for a few more. */
static int open_with_quota(void)
{
	int limit = open_text(MAX_USER_BYTES, O_WRONLY), fd;

	assert_ok(seteuid(1000));
	setfsuid(0);
	fd = open_text(DEVICE, O_WRONLY);
	assert_ok(set_long(fd, payload));
	assert_true(dprintf(limit, "%d", QUOTA) > 0);
	return fd;
}

/* One page that is there, and then some whose faults wait until *@faults is closed. */
static char *missing_pages(int *faults)
{
	char *pages = mmap(NULL, PAGE + 4L * LONGEST, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = {
		{ (uintptr_t)pages + PAGE, 4L * LONGEST }, UFFDIO_REGISTER_MODE_MISSING
	};

	memset(pages, ' ', PAGE);
	*faults = (int)syscall(SYS_userfaultfd, O_NONBLOCK);
	assert_ok(ioctl(*faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }));
	assert_ok(ioctl(*faults, UFFDIO_REGISTER, &range));
	return pages;
}

static bool has_faulted(int faults)
{
	struct uffd_msg fault;

	return read(faults, &fault, sizeof(fault)) > 0;
}

TEST(unfinished_lines_stay_within_the_quota)
{
	int held = 0, fd = open_with_quota();
	long result;

	do
		result = result_of(write(open_text(DEVICE, O_WRONLY), long_line(), LONGEST));
	while (result == LONGEST && ++held < TOO_MANY);
	assert_int_equal(result, -EDQUOT);
	assert_between(held, FIT - 3, FIT);
	assert_said(fd, "cancel 1\n");
}

/* Each file keeps the payload that it began to read, which its replacement was to free. */
TEST(half_read_events_stay_within_the_quota)
{
	int fd = open_with_quota(), readers[TOO_MANY], held = 0, err;
	char byte;

	do {
		readers[held] = open_text(DEVICE, O_RDONLY);
		assert_int_equal(read(readers[held], &byte, 1), 1);
		err = set_long(fd, payload);
	} while (!err && ++held < TOO_MANY);
	assert_int_equal(err, -EDQUOT);
	assert_between(held, FIT - 3, FIT);
	close(readers[0]);
	assert_ok(set_long(fd, payload));
}

struct crowd {
	int fd, faults;
	char *pages;
	pthread_barrier_t start;
	atomic_int refused;
	pthread_t threads[TOO_MANY];
};

static void *submit_missing_payload(void *argument)
{
	struct crowd *crowd = argument;

	pthread_barrier_wait(&crowd->start);
	crowd->refused += set_long(crowd->fd, crowd->pages + PAGE) == -EDQUOT;
	return NULL;
}

static void *write_missing_line(void *argument)
{
	struct crowd *crowd = argument;

	pthread_barrier_wait(&crowd->start);
	crowd->refused += result_of(write(crowd->fd, crowd->pages, LONGEST)) == -ENOMEM;
	return NULL;
}

static void gather(struct crowd *crowd, void *(*call)(void *))
{
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN + (16 << 10));
	pthread_barrier_init(&crowd->start, NULL, TOO_MANY + 1);
	for (int i = 0; i < TOO_MANY; i++)
		assert_ok(pthread_create(&crowd->threads[i], &small, call, crowd));
}

/* Lets the calls begin, and returns how many got as far as their fault. */
static int count_stuck(struct crowd *crowd)
{
	int stuck = 0;

	pthread_barrier_wait(&crowd->start);
	while (stuck + crowd->refused < TOO_MANY) {
		if (has_faulted(crowd->faults))
			stuck++;
		else
			sleep_for(MS);
	}
	return stuck;
}

static void disperse(struct crowd *crowd)
{
	close(crowd->faults);
	for (int i = 0; i < TOO_MANY; i++)
		assert_ok(pthread_join(crowd->threads[i], NULL));
}

TEST(stuck_payloads_stay_within_the_quota)
{
	struct crowd crowd = {};

	crowd.pages = missing_pages(&crowd.faults);
	crowd.fd = open_with_quota();
	gather(&crowd, submit_missing_payload);
	assert_between(count_stuck(&crowd), FIT - 3, FIT);
	disperse(&crowd);
	assert_ok(set_long(crowd.fd, payload));
}

/* Its own pages are in place first, since faulting one in would call the OOM killer. */
static void write_from_a_full_cgroup(void)
{
	struct crowd crowd = { open_text(DEVICE, O_RDWR) };
	int limit = open_text(CGROUP "memory.max", O_WRONLY), refused, stuck;
	const char *line = long_line();

	assert_said(crowd.fd, line);
	assert_said(limit, "0");
	gather(&crowd, write_missing_line);
	assert_ok(mlockall(MCL_CURRENT));
	crowd.pages = missing_pages(&crowd.faults);
	write_file(CGROUP "cgroup.procs", "0");
	refused = say(crowd.fd, line) == -ENOMEM && set_long(crowd.fd, payload) == -ENOMEM;
	stuck = count_stuck(&crowd);
	assert_said(limit, "max");
	disperse(&crowd);
	assert_true(refused);
	assert_int_equal(stuck, 0);
	assert_int_equal(counter(crowd.fd, stored_bytes), LONGEST);
}

TEST(a_full_cgroup_gets_no_line_and_no_payload)
{
	pid_t child;

	make_memory_cgroup(CGROUP);
	IN_CHILD(child) {
		write_from_a_full_cgroup();
	}
	join(child);
	assert_ok(rmdir(CGROUP));
}

static void *read_into_missing_pages(void *argument)
{
	struct crowd *crowd = argument;

	assert_true(read(crowd->fd, crowd->pages, PAGE + 4L * LONGEST) > LONGEST);
	return NULL;
}

/* The first to wait shares the stuck reader's file, so it cannot use a wake-up. */
TEST(a_reader_stuck_in_a_long_event_holds_up_no_other_file)
{
	int fd = named_wheel(), done[2];
	struct crowd crowd = { open_text(NODE, O_RDONLY) };
	pid_t same_file, other_file;

	crowd.pages = missing_pages(&crowd.faults);
	assert_ok(set_long(fd, payload));
	assert_ok(pipe(done));
	assert_ok(pthread_create(crowd.threads, NULL, read_into_missing_pages, &crowd));
	while (!has_faulted(crowd.faults))
		sleep_for(MS);
	IN_CHILD(same_file) {
		read_once(crowd.fd);
	}
	await_sleep(same_file);
	IN_CHILD(other_file) {
		say(done[1], read_once(open_text(NODE, O_RDONLY)));
	}
	await_sleep(other_file);

	assert_ok(set(fd, 2, 0));
	assert_true(polls_readable(done[0], 10000));
	assert_string_equal(read_once(done[0]), "2 data=0 count=1\n");
	join(other_file);
	kill_and_join(same_file);
	close(crowd.faults);
	assert_ok(pthread_join(crowd.threads[0], NULL));
}
