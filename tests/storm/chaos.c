// SPDX-License-Identifier: MIT
/* Threads that share a few descriptors, and send them anything. Only the kernel can fail. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "storm.h"

#define FIRST_FD	100
#define NR_FDS		4
#define THREADS		2

static atomic_ulong *total_calls;

static uint64_t any_number(unsigned int *seed)
{
	static const uint64_t edges[] = {
		0, 0, 0, 1, 8, 10000, 1000000, TIMEWHEEL_HORIZON_NS, INT64_MAX, UINT64_MAX,
	};

	if (below(seed, 4))
		return edges[below(seed, ARRAY_SIZE(edges))];
	return ((uint64_t)rand_r(seed) << 33 ^ rand_r(seed)) >> below(seed, 64);
}

static void reopen(int fd, unsigned int *seed)
{
	static const int modes[] = { O_RDONLY, O_WRONLY, O_RDWR, O_RDWR, O_RDWR };
	int fresh = open(below(seed, 2) ? "/dev/timewheel" : "/dev/timewheels/chaos",
			 modes[below(seed, ARRAY_SIZE(modes))] | (below(seed, 4) ? O_NONBLOCK : 0));

	ioctl(fresh, TIMEWHEEL_IOC_SET_FORMAT, &(uint32_t){ below(seed, 2) });
	dup2(fresh, fd);
	close(fresh);
}

/* Mostly sound, or the first would end every batch. */
static long write_records(int fd, unsigned int *seed)
{
	struct timewheel_request batch[100];
	size_t count = below(seed, ARRAY_SIZE(batch));

	for (size_t i = 0; i < count; i++) {
		batch[i] = (struct timewheel_request){ 1 + below(seed, 3), .id = below(seed, 500) };
		if (batch[i].op == TIMEWHEEL_OP_SET) {
			batch[i].flags = below(seed, 3);
			batch[i].when_ns = any_number(seed) % (TIMEWHEEL_HORIZON_NS + 1);
			batch[i].period_ns = any_number(seed) % (TIMEWHEEL_HORIZON_NS + 1);
		}
		if (!below(seed, 50))
			((uint64_t *)&batch[i])[below(seed, 5)] = any_number(seed);
	}
	return write(fd, batch, count * sizeof(*batch) + !below(seed, 20) * (count < 99));
}

static long write_text(int fd, unsigned int *seed)
{
	static const char *const pieces[] = {
		"set 1 0\n", "set 2 1ms every=1ns\n", "set 3", " 2ms\n", "cancel 1\n", "clear\n",
		"clear\nconfig tick=10us slots=8 lease=1ms\n",
		"clear\nconfig clock=boottime lease=0\n",
		"ack 1 receipt=1\n", "#", "\r\n", "\xef\xbb\xbf", "9999999999", "@", " ",
	};
	char text[1024] = "", *end = text;

	for (int count = (int)below(seed, 20); count > 0; count--)
		end = stpcpy(end, pieces[below(seed, ARRAY_SIZE(pieces))]);
	return write(fd, text, end - text + !below(seed, 20));
}

static long call_ioctl(int fd, unsigned int *seed)
{
	static const unsigned long commands[] = {
		TIMEWHEEL_IOC_SET_FORMAT, TIMEWHEEL_IOC_VERSION, TIMEWHEEL_IOC_STATUS,
		TIMEWHEEL_IOC_GET, TIMEWHEEL_IOC_LIST, TIMEWHEEL_IOC_CLEAR, TIMEWHEEL_IOC_CONFIGURE,
		TIMEWHEEL_IOC_CREATE, TIMEWHEEL_IOC_DESTROY, TIMEWHEEL_IOC_SET_MAX,
		TIMEWHEEL_IOC_NEXT_USER, _IOWR(TIMEWHEEL_IOC_MAGIC, 8, uint64_t),
	};
	unsigned long command = commands[below(seed, ARRAY_SIZE(commands))];
	struct timewheel_timer listed[50];
	union {
		uint64_t words[40];
		struct timewheel_destroy destroy;
	} argument = {};
	uint64_t *words = argument.words;

	for (int count = (int)below(seed, 4); count > 0; count--)
		words[below(seed, 1 + _IOC_SIZE(command) / 8)] = any_number(seed);
	if (command == TIMEWHEEL_IOC_LIST) {
		words[1] = below(seed, 10) ? (uintptr_t)listed : 8;
		words[2] = below(seed, ARRAY_SIZE(listed));
	} else if (_IOC_NR(command) >= 16 && command != TIMEWHEEL_IOC_NEXT_USER) {
		/* With no name it may destroy root's wheel, which is never the ledger's. */
		strncpy((char *)words, below(seed, 4) ? "chaos" : "", TIMEWHEEL_NAME_SIZE);
		if (command == TIMEWHEEL_IOC_DESTROY)
			argument.destroy.flags = below(seed, 4);
	}
	return ioctl(fd, command, below(seed, 30) ? words : NULL);
}

static long read_file(const char *path)
{
	int fd = open(path, O_RDONLY);
	char text[1024];
	long bytes = read(fd, text, sizeof(text));

	close(fd);
	return bytes;
}

static long wait_in_epoll(int fd, unsigned int *seed)
{
	struct epoll_event event = { EPOLLIN | (below(seed, 2) ? EPOLLEXCLUSIVE : EPOLLET) };
	int epoll = epoll_create1(0);

	epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
	epoll_wait(epoll, &event, 1, 1);
	return close(epoll);
}

static long make_a_call(int fd, unsigned int *seed)
{
	unsigned int choice = below(seed, 40);
	char buffer[4096];

	if (choice < 10)
		return write_records(fd, seed);
	if (choice < 16)
		return write_text(fd, seed);
	if (choice < 24)
		return read(fd, below(seed, 20) ? buffer : NULL, below(seed, 2 << below(seed, 12)));
	if (choice < 34)
		return call_ioctl(fd, seed);
	if (choice == 34)
		return wait_in_epoll(fd, seed);
	if (choice == 35)
		return read_file("/sys/class/timewheel/wheel-chaos/pending");
	if (choice == 36) {
		snprintf(buffer, sizeof(buffer), "/proc/self/fdinfo/%d", fd);
		return read_file(buffer);
	}
	reopen(fd, seed);
	return 0;
}

static void *make_calls(void *argument)
{
	unsigned int *seed = argument;

	for (;; ++*total_calls)
		make_a_call(FIRST_FD + (int)below(seed, NR_FDS), seed);
	return NULL;
}

static void ignore(int signal)
{
}

void chaos_work(unsigned int seed, atomic_ulong *calls)
{
	unsigned int seeds[THREADS];
	pthread_t threads[THREADS];

	total_calls = calls;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL);
	timewheel_create_named("chaos", NULL, 0, 0, 0);
	for (int i = 0; i < NR_FDS; i++)
		reopen(FIRST_FD + i, &seed);
	for (int i = 0; i < THREADS; i++) {
		seeds[i] = rand_r(&seed);
		require(pthread_create(&threads[i], NULL, make_calls, &seeds[i]) == 0);
	}
	/* Frees those that block in a read. */
	for (;; usleep(10000))
		pthread_kill(threads[below(&seed, THREADS)], SIGUSR1);
}
