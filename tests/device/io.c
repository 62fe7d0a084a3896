// SPDX-License-Identifier: MIT
/* Also runs: test on stock */
/* read, write, poll and their relatives. */
#include <liburing.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include "harness.h"

#define REQUEST_SIZE	((long)sizeof(struct timewheel_request))
#define EVENT_SIZE	((long)sizeof(struct timewheel_event))

/* The end of usable memory. */
static char *edge_of_memory(void)
{
	char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	assert_ok(mprotect(pages + PAGE, PAGE, PROT_NONE));
	return pages + PAGE;
}

TEST(a_write_stops_at_the_first_refusal)
{
	struct timewheel_request batch[100];
	int fd = private_wheel();

	for (int i = 0; i < 100; i++)
		batch[i] = SET(i, i == 70 ? UINT64_MAX : HOUR);
	assert_int_equal(write(fd, batch, sizeof(batch)), 70 * REQUEST_SIZE);
	assert_errno(write(fd, batch + 70, 30 * REQUEST_SIZE), ERANGE);
	assert_int_equal(timers_in(fd), 70);
}

TEST(records_are_whole)
{
	struct timewheel_request batch[2] = { SET(1, 0), SET(2, 0) };
	struct timewheel_event events[2];
	int fd = private_wheel();

	assert_errno(write(fd, batch, REQUEST_SIZE + 1), EINVAL);
	assert_errno(write(fd, batch, REQUEST_SIZE - 1), EINVAL);
	assert_int_equal(write(fd, batch, 0), 0);
	assert_int_equal(timers_in(fd), 0);
	assert_int_equal(write(fd, batch, sizeof(batch)), sizeof(batch));
	assert_errno(read(fd, events, EVENT_SIZE - 1), EINVAL);
	assert_int_equal(read(fd, events, sizeof(events) - 1), EVENT_SIZE);
	assert_int_equal(next_event(fd).id, 2);
}

TEST(a_bad_buffer_loses_no_event)
{
	char *edge = edge_of_memory();
	int fd = private_wheel();

	set_many(fd, 3, 1, 0);
	assert_errno(read(fd, edge, EVENT_SIZE), EFAULT);
	assert_errno(read(fd, edge - 20, EVENT_SIZE), EFAULT);
	assert_errno(read(fd, edge - 20, 3 * EVENT_SIZE), EFAULT);
	assert_int_equal(read(fd, edge - EVENT_SIZE - 20, 3 * EVENT_SIZE), EVENT_SIZE);
	assert_int_equal(next_event(fd).id, 2);

	assert_ok(set_format(fd, TIMEWHEEL_FORMAT_TEXT));
	assert_errno(read(fd, edge - 3, 100), EFAULT);
	assert_ok(mprotect(edge, PAGE, PROT_READ));
	assert_errno(read(fd, edge, 100), EFAULT);
	assert_string_equal(next_line(fd), "3 data=0 count=1\n");
}

TEST(a_bad_buffer_ends_a_write_after_whole_requests)
{
	static const char text[] = "set 2 1h\ncancel 1";
	char *edge = edge_of_memory();
	int fd = private_wheel();

	memcpy(edge - REQUEST_SIZE - 8, &SET(1, HOUR), REQUEST_SIZE);
	assert_errno(write(fd, edge, REQUEST_SIZE), EFAULT);
	assert_errno(write(fd, edge - REQUEST_SIZE + 8, REQUEST_SIZE), EFAULT);
	assert_int_equal(write(fd, edge - REQUEST_SIZE - 8, 2 * REQUEST_SIZE), REQUEST_SIZE);

	assert_ok(set_format(fd, TIMEWHEEL_FORMAT_TEXT));
	memcpy(edge - strlen(text), text, sizeof(text) - 1);
	assert_int_equal(write(fd, edge - strlen(text), 100), strlen("set 2 1h\n"));
	assert_said(fd, "\n");
	memset(edge - 2000, '#', 2000);
	assert_errno(write(fd, edge - 2000, 3000), EFAULT);
	assert_said(fd, "set 3 1h\n");
	assert_int_equal(timers_in(fd), 3);
}

TEST(a_read_fills_pages_never_touched)
{
	struct timewheel_event *events = shared_memory(1000 * EVENT_SIZE);
	int fd = private_wheel();

	set_many(fd, 1000, 0, 0);
	assert_int_equal(read(fd, events, EVENT_SIZE), EVENT_SIZE);
	assert_int_equal(read(fd, events + 1, 999 * EVENT_SIZE), 999 * EVENT_SIZE);
	for (int i = 0; i < 1000; i++)
		assert_int_equal(events[i].id, i);
}

static void ignore(int signal)
{
}

TEST(a_blocked_read_is_interrupted_or_restarted)
{
	int fd = open_binary(DEVICE, O_RDWR);
	struct timewheel_event event;
	pid_t reader;

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = ignore, .sa_flags = SA_RESTART },
		  NULL);
	IN_CHILD(reader) {
		assert_errno(read(fd, &event, sizeof(event)), EINTR);
		assert_int_equal(read(fd, &event, sizeof(event)), sizeof(event));
		assert_int_equal(event.id, 9);
	}
	await_sleep(reader);
	kill(reader, SIGUSR1);
	await_sleep(reader);
	kill(reader, SIGUSR2);
	await_sleep(reader);
	assert_ok(set(fd, 9, 10 * MS));
	join(reader);
}

TEST(poll_select_and_epoll_follow_the_events)
{
	int fd = private_wheel(), level = epoll_on(fd, EPOLLIN);
	int edge = epoll_on(fd, EPOLLIN | EPOLLET);
	struct pollfd polled = { fd, POLLIN | POLLOUT };
	struct epoll_event ready;
	fd_set set;

	assert_int_equal(poll(&polled, 1, 0), 1);
	assert_int_equal(polled.revents, POLLOUT);
	assert_int_equal(epoll_wait(level, &ready, 1, 0), 0);

	for (int round = 0; round < 2; round++) {
		assert_ok(set(fd, 1, 20 * MS));
		assert_int_equal(epoll_wait(edge, &ready, 1, 10000), 1);
		assert_int_equal(epoll_wait(edge, &ready, 1, 0), 0);
		assert_int_equal(epoll_wait(level, &ready, 1, 0), 1);
		assert_int_equal(epoll_wait(level, &ready, 1, 0), 1);
		FD_ZERO(&set);
		FD_SET(fd, &set);
		assert_int_equal(select(fd + 1, &set, NULL, NULL, NULL), 1);
		next_event(fd);
		assert_int_equal(epoll_wait(level, &ready, 1, 0), 0);
	}
}

TEST(a_record_may_straddle_two_segments)
{
	struct timewheel_request batch[2] = { SET(1, 0), SET(2, 0, .data = 22) };
	struct timewheel_event events[2];
	struct iovec out[] = { { batch, 50 }, { NULL, 0 }, { (char *)batch + 50, 30 } };
	struct iovec in[] = { { events, 53 }, { (char *)events + 53, 43 } };
	int fd = private_wheel();

	assert_int_equal(writev(fd, out, 3), sizeof(batch));
	assert_int_equal(readv(fd, in, 2), sizeof(events));
	assert_int_equal(events[1].id, 2);
	assert_int_equal(events[1].data, 22);
}

TEST(io_uring_reads_and_writes)
{
	struct timewheel_request request = SET(5, 20 * MS);
	int fd = open_binary(DEVICE, O_RDWR);
	struct timewheel_event event;
	struct io_uring_cqe *done;
	struct io_uring ring;

	assert_errno(preadv2(fd, &(struct iovec){ &event, sizeof(event) }, 1, -1, RWF_NOWAIT),
		     EAGAIN);
	assert_ok(io_uring_queue_init(4, &ring, 0));
	io_uring_prep_read(io_uring_get_sqe(&ring), fd, &event, sizeof(event), 0);
	io_uring_prep_write(io_uring_get_sqe(&ring), fd, &request, sizeof(request), 0);
	assert_int_equal(io_uring_submit(&ring), 2);
	assert_ok(io_uring_wait_cqe(&ring, &done));
	assert_int_equal(done->res, sizeof(request));
	io_uring_cqe_seen(&ring, done);
	assert_ok(io_uring_wait_cqe(&ring, &done));
	assert_int_equal(done->res, sizeof(event));
	assert_int_equal(event.id, 5);
}

static long write_nowait(int fd, const void *bytes, size_t length)
{
	return result_of(pwritev2(fd, &(struct iovec){ (void *)bytes, length }, 1, -1, RWF_NOWAIT));
}

TEST(a_call_that_may_not_wait_does_little)
{
	static struct timewheel_request batch[20000];
	static struct timewheel_event events[20000];
	static char text[100000];
	int fd = private_wheel();

	for (size_t i = 0; i < ARRAY_SIZE(batch); i++)
		batch[i] = SET(i, 0);
	assert_between(write_nowait(fd, batch, sizeof(batch)), 1, 1024 * REQUEST_SIZE);
	assert_int_equal(write(fd, batch, sizeof(batch)), sizeof(batch));
	assert_between(preadv2(fd, &(struct iovec){ events, sizeof(events) }, 1, -1, RWF_NOWAIT), 1,
		       1056 * EVENT_SIZE);

	assert_ok(set_format(fd, TIMEWHEEL_FORMAT_TEXT));
	assert_between(write_nowait(fd, memset(text, '\n', sizeof(text)), sizeof(text)), 1, 8192);
	assert_int_equal(write_nowait(fd, memset(text, '#', sizeof(text)), sizeof(text)), -EAGAIN);
	assert_int_equal(write_nowait(fd, "config max=1\n", 13), -EAGAIN);
	assert_said(fd, "cle");
	assert_int_equal(write_nowait(fd, "ar\n", 3), -EAGAIN);
	assert_int_equal(counter(fd, cancelled) + counter(fd, refused), 0);
	assert_said(fd, "ar\n");
	assert_int_equal(timers_in(fd), 0);
}

TEST(io_uring_clears_in_a_thread_of_its_own)
{
	int fd = open_binary(DEVICE, O_RDWR);
	struct io_uring_cqe *done;
	struct io_uring ring;

	set_many(fd, 1000, 0, HOUR);
	assert_ok(set_format(fd, TIMEWHEEL_FORMAT_TEXT));
	assert_ok(io_uring_queue_init(4, &ring, 0));
	io_uring_prep_write(io_uring_get_sqe(&ring), fd, "clear\n", 6, 0);
	assert_int_equal(io_uring_submit(&ring), 1);
	assert_ok(io_uring_wait_cqe(&ring, &done));
	assert_int_equal(done->res, 6);
	assert_int_equal(timers_in(fd), 0);
}

TEST(splicing_is_refused_and_seeking_does_nothing)
{
	int fd = private_wheel(), file = memfd_create("text", 0), ends[2];

	assert_ok(pipe(ends));
	assert_said(file, "clear\n");
	assert_said(ends[1], "clear\n");
	assert_ok(set(fd, 1, 0));
	assert_errno(splice(fd, NULL, ends[1], NULL, 100, 0), EINVAL);
	assert_errno(splice(ends[0], NULL, fd, NULL, 6, 0), EINVAL);
	assert_errno(sendfile(ends[1], fd, NULL, 100), EINVAL);
	assert_errno(sendfile(fd, file, &(off_t){ 0 }, 6), EINVAL);
	assert_int_equal(lseek(fd, 100, SEEK_SET), 0);
	assert_int_equal(lseek(fd, -5, SEEK_CUR), 0);
	assert_int_equal(next_event(fd).id, 1);
}

static int pass_through_socket(int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} rights = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_control = &rights, .msg_controllen = sizeof(rights) };
	int ends[2];

	memcpy(CMSG_DATA(&rights.header), &fd, sizeof(fd));
	assert_ok(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
	assert_ok(sendmsg(ends[0], &message, 0));
	assert_ok(close(fd));
	assert_ok(recvmsg(ends[1], &message, 0));
	memcpy(&fd, CMSG_DATA(&rights.header), sizeof(fd));
	return fd;
}

TEST(a_private_wheel_belongs_to_its_open_file)
{
	int fd = private_wheel(), other = private_wheel(), copy = dup(fd);
	pid_t child;

	IN_CHILD(child) {
		assert_ok(set(fd, 1, 0));
	}
	join(child);
	assert_ok(close(fd));
	assert_quiet(other);
	assert_int_not_equal(status_of(copy).instance, status_of(other).instance);
	assert_int_equal(next_event(pass_through_socket(copy)).id, 1);
}

/* One hrtimer serves a user's wheels. KASAN reports it if that reaches the wheel that is gone. */
TEST(a_closed_wheel_is_not_woken_with_its_users_others)
{
	int fd = private_wheel(), closed = private_wheel();

	assert_ok(set(closed, 1, SECOND / 2));
	assert_ok(close(closed));
	assert_ok(set(fd, 2, SECOND));
	assert_int_equal(next_event(fd).id, 2);
}
