/* SPDX-License-Identifier: MIT */
/* The queues of bench/jobs, each with its files in FOLDER. */
#ifndef BENCH_STORES_H
#define BENCH_STORES_H

#include "bench/jobs/queue.h"

#define FOLDER	"/tmp/disk/store"

struct store {
	const char *name;
	const struct queue *single, *batched;
	/* Returns once all that FOLDER has is restored. With @syncing, every reply is flushed. */
	void (*start)(bool syncing);
	void (*connect)(void);	/* anew, in a child */
	void (*sync)(void);	/* NULL if the reply was enough */
	void (*settle)(void);	/* waits for what is written unasked */
	void (*compact)(void);	/* may be NULL */
	void (*crash)(void);	/* leaves nothing but FOLDER */
};

extern const struct store kept_wheel, logged_beanstalkd, logged_redis;

void turn_history_off(void);
void signal_keeper(int signal);
int64_t keeper_peak_bytes(void);

int64_t folder_bytes(void);
void empty_folder(void);

#endif
