/* SPDX-License-Identifier: MIT */
#ifndef BENCH_QUEUE_H
#define BENCH_QUEUE_H

#include "bench/bench.h"

#define KEY_SIZE	36
#define PAYLOAD_SIZE	100
#define LEASE_SECONDS	60
#define READ_AND_WRITE	(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE)

struct job {
	char key[KEY_SIZE + 1];
	unsigned int delay;	/* in seconds */
	uint64_t id;		/* for a queue that has no keys */
};

/* It has no byte that text must encode. */
extern const char payload[PAYLOAD_SIZE + 1];

/* Its key is random, and unique to @number. */
void name_job(struct job *job, size_t number);

/* One way to keep jobs. Each call gets up to BATCH of them, and sends them together. */
struct queue {
	/* @options are added to a server's command line. They end with NULL. */
	void (*open)(const char *const *options);
	void (*set)(struct job *const *jobs, size_t count);
	void (*cancel)(struct job *const *jobs, size_t count);
	/* Takes that many, which are due, and then acknowledges them. */
	void (*work)(size_t count);
	size_t (*held)(void);
	void (*close)(void);
};

extern const struct queue text_wheel, escaped_text_wheel, plain_text_wheel, binary_wheel;
extern const struct queue beanstalkd, redis;

/* redis.c. Has it rewrite its append-only file, which is then quickest to load. */
void compact_redis(void);
/* For a server that something else has started. */
void load_redis_script(void);
/* As its work(), unless no job is due. */
bool try_redis_work(size_t count);

/* timewheel.c. For a wheel that something else has created. */
#define WHEEL_NAME	"jobs"
struct timewheel *join_wheel(void);
struct timewheel *join_wheel_without_text(void);

/* lock.c */
void load_the_lock_with_jobs(size_t payload_size);

#endif
