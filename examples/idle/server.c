// SPDX-License-Identifier: MIT
/*
 * Usage: idle PORT QUIET_MS THREADS
 *
 * A TCP echo server on the loopback address that closes a connection after a
 * quiet spell. Each thread has its own listener, epoll set and private wheel.
 */
#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <timewheel.h>
#include <unistd.h>

struct connection {
	int fd;
	struct timewheel_task *timeout;
};

static uint16_t port;
static uint64_t quiet_ns;

/* Freeing the task withdraws its timer, so whoever gets this fd next is safe. */
static void drop(struct connection *connection)
{
	timewheel_task_free(connection->timeout);
	close(connection->fd);
	free(connection);
}

static void time_out(struct timewheel_task *task, void *connection)
{
	drop(connection);
}

static int watch(int epoll, int fd, void *tag)
{
	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { tag } });
}

static void accept_all(int listener, int epoll, struct timewheel_tasks *tasks)
{
	int fd;

	while ((fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0) {
		struct connection *connection = malloc(sizeof(*connection));

		if (!connection)
			err(1, "malloc");
		connection->fd = fd;
		if (timewheel_task_new(&connection->timeout, tasks, time_out, connection) ||
		    timewheel_task_after(connection->timeout, quiet_ns) ||
		    watch(epoll, fd, connection))
			drop(connection);
	}
}

/* A peer that does not read its echoes is dropped too. */
static void echo(struct connection *connection, struct timewheel_tasks *tasks)
{
	char buffer[4096];
	ssize_t bytes = recv(connection->fd, buffer, sizeof(buffer), 0);

	if (bytes > 0 && send(connection->fd, buffer, bytes, MSG_NOSIGNAL) == bytes)
		timewheel_task_touch(connection->timeout, timewheel_tasks_now(tasks));
	else if (bytes >= 0 || errno != EAGAIN)
		drop(connection);
}

static int listen_on_port(void)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, SOMAXCONN))
		err(1, "port %u", port);
	return fd;
}

static void *serve(void *unused)
{
	int listener = listen_on_port(), epoll = epoll_create1(0);
	struct timewheel_tasks *tasks;
	struct epoll_event ready[256];
	int result = timewheel_tasks_new(&tasks, NULL);

	if (result)
		errx(1, "/dev/timewheel: %s", strerror(-result));
	if (watch(epoll, listener, &listener) || watch(epoll, timewheel_tasks_fd(tasks), tasks))
		err(1, "epoll");

	for (;;) {
		int count = epoll_wait(epoll, ready, 256, -1);
		bool due = false;

		for (int i = 0; i < count; i++) {
			if (ready[i].data.ptr == &listener)
				accept_all(listener, epoll, tasks);
			else if (ready[i].data.ptr == tasks)
				due = true;
			else
				echo(ready[i].data.ptr, tasks);
		}
		/* Last, since a timeout frees a connection that @ready may point to. */
		if (due)
			timewheel_tasks_dispatch(tasks, 0);
	}
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 4 || atoi(argv[1]) < 1 || atoi(argv[2]) < 1 || atoi(argv[3]) < 1)
		errx(2, "usage: idle PORT QUIET_MS THREADS");
	port = atoi(argv[1]);
	quiet_ns = atoi(argv[2]) * TIMEWHEEL_MILLISECOND;
	for (int i = 1; i < atoi(argv[3]); i++)
		if (pthread_create(&thread, NULL, serve, NULL))
			errx(1, "cannot start a thread");
	serve(NULL);
}
