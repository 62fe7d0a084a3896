// SPDX-License-Identifier: MIT
/* Threads that share a few descriptors, and send them anything. Only the kernel can fail. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "storm.h"

#define FIRST_FD	100
#define NR_FDS		4
#define THREADS		2

/* For payloads in either format, so each byte is one that text may have. */
static char filler[TIMEWHEEL_PAYLOAD_MAX + 2];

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
	size_t count = below(seed, 4) ? below(seed, ARRAY_SIZE(batch)) : 1;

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

static uint32_t any_size(unsigned int *seed)
{
	return below(seed, 16) ? below(seed, 2 << below(seed, 13)) :
				 TIMEWHEEL_PAYLOAD_MAX + 1 - below(seed, 3);
}

/* Few, so that requests meet each other's timers. */
static uint32_t any_key_size(unsigned int *seed)
{
	return below(seed, 3) ? 17 * below(seed, 16) + !below(seed, 50) : 0;
}

struct series {
	struct timewheel_series head;
	char rule[TIMEWHEEL_RULE_MAX];
};

/* Mostly sound and about now, with few rules, so that plans meet their series. */
static uintptr_t any_series(struct series *room, unsigned int *seed)
{
	int64_t first = timewheel_now(TIMEWHEEL_CLOCK_REALTIME) - below(seed, 1000000);
	int64_t due = first + below(seed, 2000000);

	*room = (struct series){ {
		first, due, below(seed, 4) ? due + below(seed, 5000000) : 0, 1 + any_number(seed),
		below(seed, 2) * below(seed, 3), below(seed, 4) ? 1 : TIMEWHEEL_RULE_MAX
	} };
	if (!below(seed, 10))
		((uint64_t *)&room->head)[below(seed, sizeof(room->head) / 8)] = any_number(seed);
	return (uintptr_t)room;
}

static struct timewheel_keyed_request any_keyed_request(struct series *room, unsigned int *seed)
{
	static const uint16_t ops[] = {
		TIMEWHEEL_OP_SET, TIMEWHEEL_OP_SET, TIMEWHEEL_OP_SET, TIMEWHEEL_OP_RESTORE,
		TIMEWHEEL_OP_RESTORE, TIMEWHEEL_OP_CANCEL, TIMEWHEEL_OP_REVIVE, TIMEWHEEL_OP_PLAN,
	};
	struct timewheel_keyed_request keyed = {
		{ ops[below(seed, ARRAY_SIZE(ops))] }, (uintptr_t)filler, (uintptr_t)filler,
		any_key_size(seed),
	};
	struct timewheel_request *request = &keyed.request;

	request->id = keyed.key_size ? 0 : below(seed, 50);
	if (request->op == TIMEWHEEL_OP_SET || request->op == TIMEWHEEL_OP_RESTORE) {
		request->when_ns = any_number(seed) % (TIMEWHEEL_HORIZON_NS + 1);
		request->period_ns = any_number(seed) % (TIMEWHEEL_HORIZON_NS + 1);
		keyed.payload_size = any_size(seed);
	}
	if (request->op == TIMEWHEEL_OP_RESTORE) {
		keyed.due_ns = any_number(seed) % (TIMEWHEEL_HORIZON_NS + 1);
		keyed.count = any_number(seed);
		keyed.attempt = any_number(seed);
		keyed.state = request->period_ns || below(seed, 2) ? 0 : TIMEWHEEL_STATE_DEAD;
	}
	if (request->op == TIMEWHEEL_OP_PLAN || (keyed.payload_size && !below(seed, 4))) {
		request->when_ns = 0;
		request->period_ns = 0;
		keyed.series = any_series(room, seed);
	}
	if (!below(seed, 30))
		((uint64_t *)&keyed)[below(seed, sizeof(keyed) / 8)] = any_number(seed);
	return keyed;
}

static long submit(int fd, const struct timewheel_keyed_request *requests, uint32_t count)
{
	return ioctl(fd, TIMEWHEEL_IOC_SUBMIT,
		     &(struct timewheel_submit){ (uintptr_t)requests, count });
}

static long submit_keyed(int fd, unsigned int *seed)
{
	struct timewheel_keyed_request batch[40];
	struct series series[ARRAY_SIZE(batch)];
	size_t count = below(seed, ARRAY_SIZE(batch));

	for (size_t i = 0; i < count; i++)
		batch[i] = any_keyed_request(&series[i], seed);
	return submit(fd, batch, count);
}

/* With the true receipt, twice, as random ones would never get past its check. */
static void answer(int fd, const struct timewheel_record *event, unsigned int *seed)
{
	for (int i = 0; i < 2; i++) {
		struct timewheel_keyed_request keyed = {
			{ TIMEWHEEL_OP_EXTEND + below(seed, 4), .id = event->id,
			  .when_ns = any_number(seed), .data = event->receipt },
			.key = (uintptr_t)key_of(event), .key_size = event->key_size,
		};

		if (!below(seed, 4))
			keyed.request.flags = TIMEWHEEL_DEFAULT_DELAY;
		submit(fd, &keyed, 1);
	}
}

static long fetch(int fd, unsigned int *seed)
{
	static const unsigned long commands[] = {
		TIMEWHEEL_IOC_TAKE, TIMEWHEEL_IOC_TAKE, TIMEWHEEL_IOC_FIND, TIMEWHEEL_IOC_WALK,
	};
	unsigned long command = commands[below(seed, ARRAY_SIZE(commands))];
	struct timewheel_record records[1000];
	struct timewheel_fetch asked = {
		below(seed, 20) ? (uintptr_t)records : 8,
		below(seed, 2) ? sizeof(records) : any_size(seed), 1 + below(seed, 50),
		.key = (uintptr_t)filler,
		.flags = (below(seed, 8) == 0) | below(seed, 2) * TIMEWHEEL_WITH_SERIES,
	};
	long count;

	records->receipt = 0;
	if (command == TIMEWHEEL_IOC_FIND)
		asked.key_size = any_key_size(seed);
	if (command == TIMEWHEEL_IOC_WALK)
		asked.cursor = any_number(seed);
	count = ioctl(fd, command, &asked);
	if (count > 0 && records->receipt)
		answer(fd, records, seed);
	return count;
}

/* It may lack its end, for another thread to go on with. */
static long write_long_line(int fd, unsigned int *seed)
{
	struct iovec pieces[] = {
		{ "set k 0 payload=%0A", 19 }, { filler, any_size(seed) }, { "\n", 1 },
	};

	return writev(fd, pieces, below(seed, 4) ? 3 : 2);
}

static long write_text(int fd, unsigned int *seed)
{
	static const char *const pieces[] = {
		"set 1 0\n", "set 2 1ms every=1ns\n", "set 3", " 2ms\n", "cancel 1\n", "clear\n",
		"clear\nconfig tick=10us slots=8 lease=1ms\n",
		"clear\nconfig clock=boottime lease=0 attempts=0 backoff=0\n",
		"clear\nconfig lease=1ms attempts=2 backoff=1ms max_bytes=300000\n",
		"clear\nconfig clock=realtime\n", "set 4 @1 every=1ms\n", "set 5 @4000000000\n",
		"set a%20b 0 payload=%00x\n", " payload=", "%", "revive k\n", "cancel k\n",
		"pause\n", "resume\n", "resume\n", "sync\n", "sy", "nc\n",
		"ack 1 receipt=1\n", "#", "\r\n", "\xef\xbb\xbf", "9999999999", "@", " ",
	};
	char text[2048] = "", *end = text;

	for (int count = (int)below(seed, 20); count > 0; count--)
		end = stpcpy(end, pieces[below(seed, ARRAY_SIZE(pieces))]);
	return write(fd, text, end - text + !below(seed, 20));
}

static long call_ioctl(int fd, unsigned int *seed)
{
	static const unsigned long commands[] = {
		TIMEWHEEL_IOC_SET_FORMAT, TIMEWHEEL_IOC_VERSION, TIMEWHEEL_IOC_PLAN,
		TIMEWHEEL_IOC_DESCRIBE, TIMEWHEEL_IOC_CLEAR, TIMEWHEEL_IOC_CONFIGURE,
		TIMEWHEEL_IOC_CREATE, TIMEWHEEL_IOC_DESTROY, TIMEWHEEL_IOC_SET_MAX,
		TIMEWHEEL_IOC_NEXT_USER, TIMEWHEEL_IOC_SET_MAX_BYTES,
		_IOWR(TIMEWHEEL_IOC_MAGIC, 8, uint64_t),
	};
	unsigned long command = commands[below(seed, ARRAY_SIZE(commands))];
	union {
		uint64_t words[40];
		struct timewheel_destroy destroy;
	} argument = {};
	uint64_t *words = argument.words;

	for (int count = (int)below(seed, 4); count > 0; count--)
		words[below(seed, 1 + _IOC_SIZE(command) / 8)] = any_number(seed);
	if (_IOC_NR(command) >= 16 && command != TIMEWHEEL_IOC_NEXT_USER) {
		/* With no name it may destroy root's wheel, which is never the ledger's. */
		strncpy((char *)words, below(seed, 4) ? "chaos" : "", TIMEWHEEL_NAME_SIZE);
		if (command == TIMEWHEEL_IOC_DESTROY)
			argument.destroy.flags = below(seed, 4);
	}
	return ioctl(fd, command, below(seed, 30) ? words : NULL);
}

/* As a keeper would, but with any report. Other threads use the same file meanwhile. */
static long keep(int fd, unsigned int *seed)
{
	uint64_t buffer[(TIMEWHEEL_PAYLOAD_MAX + 1024) / 8];
	struct timewheel_changes changes = {
		below(seed, 20) ? (uintptr_t)buffer : 8,
		below(seed, 4) ? sizeof(buffer) : any_size(seed),
	};
	struct timewheel_report report = {
		.state = below(seed, 2) ? TIMEWHEEL_KEEPER_CURRENT : below(seed, 6),
	};

	ioctl(fd, TIMEWHEEL_IOC_FOLLOW, &(struct timewheel_follow){ !below(seed, 4) });
	ioctl(fd, TIMEWHEEL_IOC_CHANGES, &changes);
	report.done = changes.last - (below(seed, 2) ? 0 : below(seed, 10));
	report.error = report.state == TIMEWHEEL_KEEPER_FAILING ? EIO : 0;
	return ioctl(fd, TIMEWHEEL_IOC_REPORT, &report);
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
	unsigned int choice = below(seed, 70);
	char buffer[4096];

	if (choice < 10)
		return write_records(fd, seed);
	if (choice < 16)
		return write_text(fd, seed);
	if (choice < 18)
		return read(fd, below(seed, 20) ? buffer : NULL, sizeof(struct timewheel_event));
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
	if (choice < 44)
		return submit_keyed(fd, seed);
	if (choice < 52)
		return fetch(fd, seed);
	if (choice < 56)
		return write_long_line(fd, seed);
	if (choice < 64)
		return keep(fd, seed);
	if (choice < 66)
		return fsync(fd);
	reopen(fd, seed);
	return 0;
}

static void *make_calls(void *argument)
{
	unsigned int *seed = argument;

	for (;; tally(RANDOM_CALLS, 1))
		make_a_call(FIRST_FD + (int)below(seed, NR_FDS), seed);
	return NULL;
}

static void ignore(int signal)
{
}

void chaos_work(unsigned int seed)
{
	struct timewheel_settings settings = { .lease_ns = TIMEWHEEL_MILLISECOND, .attempts = 2 };
	unsigned int seeds[THREADS];
	pthread_t threads[THREADS];

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL);
	memset(filler, 'x', sizeof(filler));
	timewheel_create_named("chaos", &settings, 0, 0, 0);
	for (int i = 0; i < NR_FDS; i++)
		reopen(FIRST_FD + i, &seed);
	for (int i = 0; i < THREADS; i++) {
		seeds[i] = rand_r(&seed);
		threads[i] = thread_start(make_calls, &seeds[i]);
	}
	/* Frees those that block in a read or a sync. */
	for (;; usleep(10000))
		pthread_kill(threads[below(&seed, THREADS)], SIGUSR1);
}
