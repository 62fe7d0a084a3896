// SPDX-License-Identifier: MIT
/*
 * Usage: idle-demo PORT QUIET_MS
 *
 * 10,000 clients of the idle server. A quarter never speak. A quarter hang up
 * halfway through their quiet spell and connect again, which gives them an fd
 * that has just had a timer. The rest speak a few times and then fall silent.
 */
#include <err.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <timewheel.h>
#include <unistd.h>

#define CLIENTS		10000
#define ALLOWED_LATE_NS	((int64_t)(5 * TIMEWHEEL_MILLISECOND))

enum kind { SILENT, RETURNING, TALKING, NR_KINDS };

static struct client {
	enum kind kind;
	int fd, steps;
	int64_t active_from, active_until;	/* around its last connect or send */
} clients[CLIENTS];

static struct {
	const char *name;
	int closed;
	int64_t least_late, most_late;
} results[NR_KINDS] = {
	{ "never spoke", 0, INT64_MAX }, { "reused an fd", 0, INT64_MAX },
	{ "spoke, then stopped", 0, INT64_MAX },
};

static struct timewheel_tasks *tasks;
static int64_t quiet_ns;
static uint16_t port;
static int epoll, closed;

static int watch(int fd, struct client *client)
{
	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { client } });
}

static void connect_client(struct client *client)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };

	client->fd = socket(AF_INET, SOCK_STREAM, 0);
	if (connect(client->fd, (struct sockaddr *)&address, sizeof(address)) ||
	    watch(client->fd, client))
		err(1, "connect");
}

static void step(struct timewheel_task *task, void *argument)
{
	static const int steps[NR_KINDS] = { 1, 2, 5 };
	struct client *client = argument;

	if (client->steps && client->kind == RETURNING)
		close(client->fd);
	client->active_from = timewheel_tasks_now(tasks);
	if (!client->steps || client->kind == RETURNING)
		connect_client(client);
	else if (send(client->fd, "x", 1, MSG_NOSIGNAL) != 1)
		errx(1, "an active connection was closed");
	client->active_until = timewheel_tasks_now(tasks);
	if (++client->steps < steps[client->kind] && timewheel_task_after(task, quiet_ns / 2))
		errx(1, "cannot set a timer");
}

static void hear(struct client *client)
{
	typeof(*results) *result = &results[client->kind];
	int64_t late = timewheel_tasks_now(tasks) - client->active_from - quiet_ns;
	char byte;

	if (recv(client->fd, &byte, 1, MSG_DONTWAIT) > 0)
		return;
	close(client->fd);
	closed++;
	result->closed++;
	result->least_late = late < result->least_late ? late : result->least_late;
	late -= client->active_until - client->active_from;
	result->most_late = late > result->most_late ? late : result->most_late;
}

int main(int argc, char **argv)
{
	struct timewheel_task *task;
	struct epoll_event ready;
	int wrong = 0;

	if (argc != 3)
		errx(2, "usage: idle-demo PORT QUIET_MS");
	port = atoi(argv[1]);
	quiet_ns = atoi(argv[2]) * (int64_t)TIMEWHEEL_MILLISECOND;
	epoll = epoll_create1(0);
	if (timewheel_tasks_new(&tasks, NULL) || watch(timewheel_tasks_fd(tasks), NULL))
		errx(1, "cannot use /dev/timewheel");
	for (int i = 0; i < CLIENTS; i++) {
		clients[i].kind = i % 4 < TALKING ? i % 4 : TALKING;
		if (timewheel_task_new(&task, tasks, step, &clients[i]) ||
		    timewheel_task_after(task, quiet_ns / 10 + quiet_ns / 3 / CLIENTS * i))
			errx(1, "cannot set a timer");
	}

	while (closed < CLIENTS) {
		if (epoll_wait(epoll, &ready, 1, 2 * atoi(argv[2])) != 1)
			errx(1, "%d connections were never closed", CLIENTS - closed);
		if (ready.data.ptr)
			hear(ready.data.ptr);
		else
			timewheel_tasks_dispatch(tasks, 0);
	}

	printf("%-20s %7s   %s\n", "clients that", "closed", "after the quiet spell by");
	for (int kind = 0; kind < NR_KINDS; kind++) {
		printf("%-20s %7d   %.3f to %.3f ms\n", results[kind].name, results[kind].closed,
		       (double)results[kind].least_late / 1e6,
		       (double)results[kind].most_late / 1e6);
		wrong |= results[kind].least_late < 0 || results[kind].most_late > ALLOWED_LATE_NS;
	}
	puts(wrong ? "Some were closed early or late." : "None was closed early, and none late.");
	return wrong;
}
