/* SPDX-License-Identifier: MIT */
/* libtimewheel for Node. src/native.d.ts describes each function as JavaScript sees it. */
#ifndef TIMEWHEEL_ADDON_H
#define TIMEWHEEL_ADDON_H

#define NAPI_VERSION 8

#include <errno.h>
#include <node_api.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "served.h"

enum { WATCH_EVENTS, WATCH_SYNC, WATCH_KINDS };

/* What the thread of a sync or an errand needs, which may outlive JavaScript. */
struct shared {
	struct timewheel *wheel;
	unsigned int clock;
	bool has_manual_clock;
	atomic_int users;
	atomic_int sync_result;
	int sync_fd;	/* an eventfd, or -1 before the first sync */
};

/* A call that can take long, and so has a thread. It lasts until that and its handle have ended. */
struct errand {
	struct shared *shared;
	const struct errand_kind *kind;
	atomic_int users;
	atomic_bool is_done;
	int fd;		/* an eventfd, readable once it is done; -1 until it starts */
	int result;

	/* Each kind uses some of these. */
	char *text;	/* the prefix or the key */
	uint64_t cursor, count;
	struct timewheel_selection selection;
	struct timewheel_history_query query;
	struct timewheel_job_request *requests;
	uint32_t nr_requests;
	void *found;	/* jobs or entries of history */
	struct timewheel_status status;
	struct timewheel_tuning tuning;
};

/* Of a wheel, or of a worker or an errand on one. */
struct handle {
	struct shared *shared;	/* NULL once closed */
	struct timewheel_worker *worker;
	struct errand *errand;
	struct timewheel_waiter *waiter;	/* a wheel's, from its first wait */
	struct watch *watches[WATCH_KINDS];
};

/* One call from JavaScript. Reading a bad argument sets @err, and gives zero or NULL. */
struct call {
	napi_env env;
	napi_value arguments[4];
	struct handle *handle;
	struct timewheel *wheel;
	int err;
};

/* values.c */
bool succeeded(struct call *call, napi_status status);
bool is_absent(struct call *call, napi_value value);
napi_value element(struct call *call, napi_value array, uint32_t index);
uint32_t to_u32(struct call *call, napi_value value);
uint64_t to_u64(struct call *call, napi_value value);
char *to_text(struct call *call, napi_value value);	/* to free; NULL if it is absent */
napi_value from_number(struct call *call, double number);
napi_value from_u64(struct call *call, uint64_t number);
napi_value from_s64(struct call *call, int64_t number);
napi_value from_ns(struct call *call, int64_t ns);	/* as milliseconds */
napi_value from_text(struct call *call, const char *text);
napi_value from_bytes(struct call *call, const void *bytes, size_t size);
napi_value from_values(struct call *call, const napi_value *values, size_t count);

#define TUPLE(call, ...) \
	from_values(call, (napi_value[]){ __VA_ARGS__ }, \
		    sizeof((napi_value[]){ __VA_ARGS__ }) / sizeof(napi_value))

/* handles.c */
struct handle *to_handle(struct call *call, napi_value value);
void release(struct shared *shared);
/* Frees @handle if the call has failed, or does now. */
napi_value wrap_handle(struct call *call, struct handle *handle);
napi_value js_open(struct call *call);
napi_value js_close(struct call *call);

/* jobs.c */
#define PAGE	256	/* the most jobs or entries in one array */
void read_request(struct call *call, napi_value tuple, struct timewheel_job_request *request);
void free_texts(const struct timewheel_job_request *request);
struct timewheel_tuning to_tuning(struct call *call, napi_value change, napi_value tuple);
napi_value from_tuning(struct call *call, const struct timewheel_tuning *tuning);
napi_value from_status(struct call *call, const struct timewheel_status *status);
napi_value from_jobs(struct call *call, struct timewheel_job *jobs, int count);
int64_t wall_offset(struct call *call);
napi_value from_job(struct call *call, const struct timewheel_job *job, int64_t offset);
napi_value js_submit(struct call *call);
napi_value js_take(struct call *call);
napi_value js_get(struct call *call);
napi_value js_list(struct call *call);
napi_value js_status(struct call *call);
napi_value js_tune(struct call *call);

/* errands.c */
void release_errand(struct errand *errand);
napi_value js_new_errand(struct call *call);
napi_value js_start_errand(struct call *call);
napi_value js_finish_errand(struct call *call);

/* waiting.c */
int start_thread(void *(*run)(void *), void *argument);
void stop_watch(struct watch *watch);
napi_value js_watch(struct call *call);
napi_value js_unwatch(struct call *call);
napi_value js_start_sync(struct call *call);
napi_value js_finish_sync(struct call *call);

/* worker.c */
napi_value js_match_prefix(struct call *call);
napi_value js_new_worker(struct call *call);
napi_value js_next_step(struct call *call);
napi_value js_finish(struct call *call);
napi_value js_stop(struct call *call);

#endif
