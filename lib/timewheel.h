/* SPDX-License-Identifier: MIT */
/*
 * libtimewheel: /dev/timewheel from C and C++. <linux/timewheel.h> has the
 * records and the rules that timers follow.
 *
 * Errors. A function that returns int gives -errno on failure, and otherwise 0
 * unless it says more. Opening gives -ENOENT if there is no such node,
 * -ENODEV if the node is not the device, and -EOPNOTSUPP if the loaded module is too
 * old; so does a call that such a module lacks. No function prints or exits.
 *
 * Servers. Where TIMEWHEEL_DIR is set, named wheels are there and user wheels give
 * -EDESTADDRREQ. While a wheel's server is away, takes find no event and other calls give
 * -ECONNREFUSED. -ECONNRESET and -ETIMEDOUT leave open whether a request took effect.
 *
 * Relays. On a relayed wheel a request returns when PostgreSQL has committed it, and a query
 * asks the table, also with TIMEWHEEL_OPEN_NONBLOCK. After -ENOTCONN (no database) and -EDEADLK
 * (a row stayed locked) that request was not done. A listing's old cursor gives -ESTALE.
 *
 * Threads. The globals, each under a lock, are time zones and served wheels. Any number
 * of threads may use one struct timewheel at once, if none closes it meanwhile. A struct
 * timewheel_tasks and its tasks belong to one thread at a time; give each
 * thread its own. After fork() only one side may use or free a set of tasks.
 * Every descriptor is close-on-exec.
 */
#ifndef TIMEWHEEL_H
#define TIMEWHEEL_H

#include <linux/timewheel.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TIMEWHEEL_MILLISECOND	1000000ULL
#define TIMEWHEEL_SECOND	(1000 * TIMEWHEEL_MILLISECOND)
#define TIMEWHEEL_MINUTE	(60 * TIMEWHEEL_SECOND)
#define TIMEWHEEL_HOUR		(60 * TIMEWHEEL_MINUTE)
#define TIMEWHEEL_DAY		(24 * TIMEWHEEL_HOUR)

/* Wheels */

struct timewheel;

#define TIMEWHEEL_OPEN_READ	1	/* events and queries */
#define TIMEWHEEL_OPEN_WRITE	2	/* requests */
#define TIMEWHEEL_OPEN_NONBLOCK	4
#define TIMEWHEEL_OPEN_MANUAL_CLOCK 8	/* in-process wheels only */

/* Always readable and writable. @settings may be NULL for the defaults. */
int timewheel_open_private(struct timewheel **wheel, const struct timewheel_settings *settings,
			   unsigned int flags);
int timewheel_open_user(struct timewheel **wheel, unsigned int flags);
int timewheel_open_named(struct timewheel **wheel, const char *name, unsigned int flags);

/*
 * As a private wheel, but in this process: it needs no module and starts no
 * thread. After fork() only one side may use it.
 */
int timewheel_open_in_process(struct timewheel **wheel, const struct timewheel_settings *settings,
			      unsigned int flags);
void timewheel_close(struct timewheel *wheel);

#define TIMEWHEEL_REASON_SIZE	512

/*
 * For an @err from opening the device, gives the cause and the remedy in a line of
 * ASCII, as "timewheel doctor" would. @name is the named wheel, or NULL. Returns 0.
 */
int timewheel_explain(int err, const char *name, char reason[TIMEWHEEL_REASON_SIZE]);

/* The time on the wheel's clock, as deadlines count it. A manual clock starts at 0. */
int64_t timewheel_get_time(struct timewheel *wheel);

/* The wall clock as the wheel has it, from 1970. A manual one starts at the real time. */
int64_t timewheel_get_wall_time(struct timewheel *wheel);

/* Steps a manual clock's wall time, either way. No time passes. Errors are as below. */
int timewheel_set_wall_time(struct timewheel *wheel, int64_t ns);

/* Moves a manual clock on. -EINVAL: it is no such clock. -ERANGE: past 100 years in all. */
int timewheel_advance(struct timewheel *wheel, uint64_t ns);

/*
 * For any event loop: readable while an event waits. Do not close it. That of an
 * in-process wheel is only for polling, and on a real clock can be readable with
 * no event, so that timewheel_read() gets to do the wheel's own work. That of a
 * served wheel is only for polling too, and asking for it starts a thread.
 */
int timewheel_fd(const struct timewheel *wheel);

/*
 * Applies requests in order, in one system call if all succeed. Returns the
 * error of the first that fails. @applied, unless NULL, gets how many took effect.
 */
int timewheel_submit(struct timewheel *wheel, const struct timewheel_request *requests,
		     size_t count, size_t *applied);

/* One request each. @flags are those of struct timewheel_request. */
int timewheel_set(struct timewheel *wheel, uint64_t id, uint64_t when_ns, uint64_t period_ns,
		  uint64_t data, unsigned int flags);
int timewheel_cancel(struct timewheel *wheel, uint64_t id, unsigned int flags);
int timewheel_ack(struct timewheel *wheel, uint64_t id, uint64_t receipt, unsigned int flags);
int timewheel_clear(struct timewheel *wheel);

/*
 * Waits until all that the wheel has done is on disk. -EINVAL: it never had a
 * keeper. -EIO: that is gone, failing or still restoring. -EINTR: a signal came.
 */
int timewheel_sync(struct timewheel *wheel);

/* Returns how many events it took, at least 1; or -EAGAIN, -EINTR, or -EPROTO at a job. */
int timewheel_read(struct timewheel *wheel, struct timewheel_event *events, size_t most);

int timewheel_configure(struct timewheel *wheel, const struct timewheel_settings *settings);
int timewheel_get_version(struct timewheel *wheel);	/* returns it */

/* Two names for one call. */
int timewheel_describe(struct timewheel *wheel, struct timewheel_status *status);
int timewheel_get_status(struct timewheel *wheel, struct timewheel_status *status);

/* A plain timer. The fields are as in struct timewheel_record. */
struct timewheel_timer {
	__u64 id;
	__u64 data;
	__s64 deadline_ns;
	__u64 period_ns;
	__u64 rounds;
	__u32 slot;
	__u32 state;
	__u32 attempt;
	__u32 reserved[3];
};

/* Like timewheel_read(), this and the next give -EPROTO at a job. */
int timewheel_get_timer(struct timewheel *wheel, uint64_t id, struct timewheel_timer *timer);

/* Start with *@cursor at 0. Returns how many it filled in, and 0 at the end. */
int timewheel_list_timers(struct timewheel *wheel, uint64_t *cursor,
			  struct timewheel_timer *timers, size_t most);

/* The time on a TIMEWHEEL_CLOCK_*, as deadlines count it; or -EINVAL. */
int64_t timewheel_now(unsigned int clock);

/* Jobs: timers with keys and payloads. These calls work on plain timers too. */

/* An event or a timer. The first fields are as in struct timewheel_record. */
struct timewheel_job {
	uint64_t id;
	uint64_t data;
	int64_t deadline_ns;
	int64_t due_ns;
	uint64_t period_ns;
	uint64_t receipt;
	uint64_t count;
	uint64_t rounds;
	uint32_t slot;
	uint32_t state;
	uint32_t attempt;
	uint32_t has_id;	/* 1 if the key is a number, which is then in id */
	const char *key;	/* never NULL */
	const void *payload;	/* with a NUL after it; NULL only if it was skipped */
	size_t payload_size;
	const char *cron;	/* the rule of a series; else these three are NULL */
	const char *zone;
	const struct timewheel_series *series;
	/* Why its last attempt failed: NULL if it did not, or for an event; empty if untold. */
	const char *error;
	const void *reserved[1];
	uint32_t flags;		/* TIMEWHEEL_RECORD_* */
	uint32_t lease_ms;
};

/*
 * As struct timewheel_keyed_request. Leave the fields that the op does not use zero.
 * A set with a rule has no time or period, and is refused as timewheel_calendar_new() would.
 * One with no flags whose delay is its period keeps its phase, as with TIMEWHEEL_DEFAULT_DELAY.
 */
struct timewheel_job_request {
	uint16_t op;
	uint16_t flags;
	uint32_t attempt;
	uint32_t state;
	uint32_t marks;
	uint64_t id;		/* if key is NULL */
	uint64_t when_ns;
	uint64_t period_ns;
	uint64_t data;		/* or the receipt */
	uint64_t due_ns;
	uint64_t count;
	const char *key;
	const void *payload;
	size_t payload_size;
	const char *cron;	/* set, restore: makes it a series */
	const char *zone;	/* NULL for the caller's own */
	/* restore: as a job had it. With no cron, its rule is the bytes that follow it. */
	const struct timewheel_series *series;
	const char *error;	/* retry, bury, restore: of any length, or NULL */
	const void *reserved;
};

/* As timewheel_submit(). */
int timewheel_submit_jobs(struct timewheel *wheel, const struct timewheel_job_request *requests,
			  size_t count, size_t *applied);

/* One request each. @flags are those of struct timewheel_request. */
int timewheel_set_job(struct timewheel *wheel, const char *key, uint64_t when_ns,
		      const void *payload, size_t payload_size, unsigned int flags);
int timewheel_set_series(struct timewheel *wheel, const char *key, const char *cron,
			 const char *zone, const void *payload, size_t payload_size,
			 unsigned int flags);
int timewheel_cancel_job(struct timewheel *wheel, const char *key, unsigned int flags);
int timewheel_revive_job(struct timewheel *wheel, const char *key, unsigned int flags);
int timewheel_move_job(struct timewheel *wheel, const char *key, uint64_t when_ns,
		       unsigned int flags);
int timewheel_run_job_now(struct timewheel *wheel, const char *key, unsigned int flags);
int timewheel_pause(struct timewheel *wheel);
int timewheel_resume(struct timewheel *wheel);

/*
 * For an event, of which they use the key and the receipt. With a @delay_ns of 0
 * and TIMEWHEEL_DEFAULT_DELAY, extend is by one lease and retry after the back-off.
 * Retry, snooze and bury give -ENOLCK for an event with no lease, since its job is gone.
 */
int timewheel_ack_job(struct timewheel *wheel, const struct timewheel_job *job, unsigned int flags);
int timewheel_extend_job(struct timewheel *wheel, const struct timewheel_job *job,
			 uint64_t delay_ns, unsigned int flags);
int timewheel_retry_job(struct timewheel *wheel, const struct timewheel_job *job,
			uint64_t delay_ns, unsigned int flags);
int timewheel_snooze_job(struct timewheel *wheel, const struct timewheel_job *job,
			 uint64_t delay_ns, unsigned int flags);
int timewheel_bury_job(struct timewheel *wheel, const struct timewheel_job *job,
		       unsigned int flags);

/* The same, and they say why. @error may be NULL. */
int timewheel_retry_job_with_error(struct timewheel *wheel, const struct timewheel_job *job,
				   uint64_t delay_ns, const char *error, unsigned int flags);
int timewheel_bury_job_with_error(struct timewheel *wheel, const struct timewheel_job *job,
				  const char *error, unsigned int flags);

/*
 * Each returns how many jobs it left in *@jobs, which may be fewer than @most
 * although there are more. That array, its keys and its payloads are one piece of
 * memory, for the caller to free(); with no job it is NULL.
 *
 * Taking blocks as timewheel_read() does. Leasing is taking with TIMEWHEEL_WITH_LEASE,
 * so every job has a receipt. Getting gives 1 or -ENOENT. Listing gives 0 at the end;
 * its @flags is TIMEWHEEL_SKIP_PAYLOADS or 0.
 */
int timewheel_take_jobs(struct timewheel *wheel, struct timewheel_job **jobs, size_t most);
int timewheel_lease_jobs(struct timewheel *wheel, struct timewheel_job **jobs, size_t most);
int timewheel_get_job(struct timewheel *wheel, const char *key, struct timewheel_job **jobs);
int timewheel_list_jobs(struct timewheel *wheel, uint64_t *cursor, struct timewheel_job **jobs,
			size_t most, unsigned int flags);

/* Many jobs at once, in bounded memory. A selection that is NULL or all zero has every job. */
struct timewheel_selection {
	const char *prefix;	/* of their keys, or NULL */
	uint32_t states;	/* TIMEWHEEL_IN_STATE() of each, or 0 for any */
	uint32_t reserved[5];
};

/* As timewheel_list_jobs(). */
int timewheel_select_jobs(struct timewheel *wheel, const struct timewheel_selection *selection,
			  uint64_t *cursor, struct timewheel_job **jobs, size_t most,
			  unsigned int flags);

/*
 * Each leaves in *@count how many jobs that was, also if it fails part way. A job that no longer
 * fits the selection when its turn comes is left alone. Reviving takes only the dead ones, those
 * with the oldest deadline first, and needs a wheel that is open both ways.
 */
int timewheel_count_jobs(struct timewheel *wheel, const struct timewheel_selection *selection,
			 uint64_t *count);
int timewheel_cancel_jobs(struct timewheel *wheel, const struct timewheel_selection *selection,
			  uint64_t *count);
int timewheel_revive_jobs(struct timewheel *wheel, const struct timewheel_selection *selection,
			  uint64_t *count);

/*
 * Changes the settings that @tuning->change names, on a wheel that may hold jobs, and fills in
 * all of them. With no change it only looks. A private or in-process wheel gains or loses its
 * lease only while it is empty, else -EBUSY; and -ENOLCK is for max_running where it has none.
 */
int timewheel_tune(struct timewheel *wheel, struct timewheel_tuning *tuning);

/* History: what became of jobs. The keeper or the server has it. */

/* An outcome besides TIMEWHEEL_FATE_*: entries may be missing here. */
#define TIMEWHEEL_HISTORY_GAP	255

struct timewheel_history_entry {
	int64_t time_ns;	/* since 1970 */
	struct timewheel_fate fate;
	const char *key;	/* NULL for a gap */
	const char *error;	/* NULL if there is no text */
	const void *reserved[2];
};

#define TIMEWHEEL_HISTORY_NEWEST_FIRST	1

struct timewheel_history_query {
	const char *key;	/* only that job's entries, and the gaps; or NULL */
	int64_t since_ns;	/* none from before this; 0 for all */
	uint64_t cursor;	/* 0 to start; then leave it as the last call did */
	uint32_t flags;
	uint32_t reserved[5];
};

/*
 * Returns how many entries it left in *@entries, oldest first, as one piece of memory for the
 * caller to free(). At the end it gives 0 and NULL; to follow the history, ask again later. A
 * cursor may be used on in the other direction. -ENODATA: the wheel has no database.
 * -ECONNREFUSED: its keeper is not running.
 */
int timewheel_read_history(struct timewheel *wheel, struct timewheel_history_query *query,
			   struct timewheel_history_entry **entries, size_t most);

/*
 * Waiters: for an event loop that shares its wheel with other processes. An event wakes all
 * who poll timewheel_fd(), but only one waiter. On the module's a waiter has a thread.
 */

struct timewheel_waiter;

/* It may outlive the wheel. A child of fork() can only free it. */
int timewheel_waiter_new(struct timewheel_waiter **waiter, struct timewheel *wheel);
void timewheel_waiter_free(struct timewheel_waiter *waiter);

/* Each time that taking gives -EAGAIN, arm the waiter, and wait until this is readable. */
int timewheel_waiter_fd(const struct timewheel_waiter *waiter);
void timewheel_waiter_arm(struct timewheel_waiter *waiter);

/* For a loop that stops waiting, so that the next event wakes another at once. */
void timewheel_waiter_disarm(struct timewheel_waiter *waiter);

/*
 * Workers: all the rules for running handlers, but for the running. The caller asks for
 * steps, starts and stops handlers as those say, and reports how each ended. The worker's
 * own thread renews the leases meanwhile. Any threads may use one worker at once. In a
 * child of fork() it has ended, and its calls do nothing.
 */

struct timewheel_worker;

#define TIMEWHEEL_WORKER_UNTIL_IDLE	1	/* it ends when nothing is due or running */

/* Start from TIMEWHEEL_WORKER_DEFAULTS. Times are real, on a manual clock too. */
struct timewheel_worker_settings {
	uint32_t concurrency;	/* jobs at once */
	uint32_t flags;
	uint64_t time_limit_ns;	/* for each handler; 0 for none */
	uint64_t grace_ns;	/* that handlers have to finish after a stop */
	uint64_t wind_down_ns;	/* that a handler has to end once it is asked to */
	uint64_t most_jobs;	/* it ends after this many; 0 for no limit */
	uint64_t reserved[2];
};

#define TIMEWHEEL_WORKER_DEFAULTS \
	{ 1, 0, TIMEWHEEL_HOUR, 30 * TIMEWHEEL_SECOND, 2 * TIMEWHEEL_SECOND, 0, { 0, 0 } }

#define TIMEWHEEL_STEP_RUN		1	/* start a handler for the job */
#define TIMEWHEEL_STEP_CANCELLED	2	/* the job is gone; log that, and tell it */
/* At the next three, stop the handler. How it then ends is ignored. */
#define TIMEWHEEL_STEP_LOST		3	/* the lease ran out; log that */
#define TIMEWHEEL_STEP_TIME_LIMIT	4	/* the attempt has failed; log that */
#define TIMEWHEEL_STEP_SHUTDOWN		5	/* the grace is over; the job will be handed back */
/* It has not stopped, and the lease is no longer renewed. Kill it or leave it, and finish. */
#define TIMEWHEEL_STEP_GIVE_UP		6

struct timewheel_step {
	uint32_t kind;
	uint32_t padding;
	uint64_t receipt;			/* names the job */
	const struct timewheel_job *job;	/* to run; it lasts until it is finished */
	uint64_t reserved[2];
};

/* How a handler ended, and what became of its job. */
#define TIMEWHEEL_OUTCOME_DONE		1	/* acknowledged */
#define TIMEWHEEL_OUTCOME_FAILED	2	/* retried */
#define TIMEWHEEL_OUTCOME_HANDED_BACK	3	/* due at once, with no attempt used */
/* These are only returned. */
#define TIMEWHEEL_OUTCOME_ANSWERED	4	/* the handler's own answer stands */
#define TIMEWHEEL_OUTCOME_LOST		5	/* the lease was lost, and no step has said so */
#define TIMEWHEEL_OUTCOME_IGNORED	6	/* a step has, or the job was finished before */

/*
 * @wheel is open for reading and writing, does not block, and outlives the worker. @settings
 * may be NULL. -ENOLCK: it is a private or in-process wheel with no lease.
 */
int timewheel_worker_new(struct timewheel_worker **worker, struct timewheel *wheel,
			 const struct timewheel_worker_settings *settings);

/* Unfinished jobs have failed, or after a stop are handed back. No call may be under way. */
void timewheel_worker_free(struct timewheel_worker *worker);

/*
 * Returns 1 with a step, or 0 when the worker has ended. After -EAGAIN, wait until the
 * descriptor is readable. Any other error has stopped the worker; go on until it has ended.
 */
int timewheel_worker_next(struct timewheel_worker *worker, struct timewheel_step *step);
int timewheel_worker_fd(const struct timewheel_worker *worker);

/* Answers for a handler that has ended, and frees its place. Returns what became of the job. */
int timewheel_worker_finish(struct timewheel_worker *worker, uint64_t receipt,
			    unsigned int outcome);

/* The same for TIMEWHEEL_OUTCOME_FAILED, and it says why. @error may be NULL. */
int timewheel_worker_fail(struct timewheel_worker *worker, uint64_t receipt, const char *error);

/* For a job whose key begins with none of a worker's prefixes. */
#define TIMEWHEEL_NO_HANDLER	"this worker has no handler for the key"

/* Returns the place of the longest of @prefixes that @key begins with, or -ENOENT. */
int timewheel_match_prefix(const char *const *prefixes, size_t count, const char *key);

#define TIMEWHEEL_STOP_NOW	1	/* ends the grace too, as at a second signal */

/* It takes no more jobs, and the grace begins. Not for a signal handler. */
void timewheel_worker_stop(struct timewheel_worker *worker, unsigned int flags);

/* Calendars: a rule as in crontab(5), in a time zone. Times are nanoseconds since 1970. */

/* It never changes, so any threads may share it. */
struct timewheel_calendar;

/*
 * A @zone of NULL is the caller's own. -EINVAL is for a malformed rule, one that
 * never occurs or an unknown zone; then @reason, unless NULL, gets words for the user.
 */
int timewheel_calendar_new(struct timewheel_calendar **calendar, const char *rule, const char *zone,
			   char reason[TIMEWHEEL_REASON_SIZE]);
void timewheel_calendar_free(struct timewheel_calendar *calendar);

/* As a timer stores them: the rule with single spaces, and the zone by its name. */
const char *timewheel_calendar_rule(const struct timewheel_calendar *calendar);
const char *timewheel_calendar_zone(const struct timewheel_calendar *calendar);

/* Returns the first occurrence after @after_ns, or -ERANGE if that is past the year 2235. */
int64_t timewheel_calendar_next(const struct timewheel_calendar *calendar, int64_t after_ns);

/* Returns how many occurrences lie after @after_ns, up to and including @until_ns. */
int64_t timewheel_calendar_count(const struct timewheel_calendar *calendar, int64_t after_ns,
				 int64_t until_ns);

/*
 * Administration, with CAP_SYS_ADMIN, or as a server's own user. -ENOENT is for the wheel; no
 * device is -ENODEV.
 */

/* @settings may be NULL. A @mode of 0 means 0600. */
int timewheel_create_named(const char *name, const struct timewheel_settings *settings,
			   uint32_t uid, uint32_t gid, uint32_t mode);
int timewheel_change_max(const char *name, uint64_t max);
int timewheel_change_max_bytes(const char *name, uint64_t max_bytes);

/* @flags is TIMEWHEEL_DESTROY_FORCE, TIMEWHEEL_DESTROY_KEPT or 0. */
int timewheel_destroy_named(const char *name, unsigned int flags);
int timewheel_destroy_user(uint32_t uid, unsigned int flags);

/* The first user wheel from *@uid on, whose owner it leaves there; or -ENOENT. */
int timewheel_next_user(uint32_t *uid, struct timewheel_status *status);

/* Tasks: functions to run later, on a private wheel */

struct timewheel_tasks;
struct timewheel_task;

/* May set, touch, cancel or free any task, its own included. */
typedef void timewheel_task_fn(struct timewheel_task *task, void *argument);

/* @settings may be NULL, and has no lease and no realtime clock. */
int timewheel_tasks_new(struct timewheel_tasks **tasks, const struct timewheel_settings *settings);

/* The same on an in-process wheel. @flags is TIMEWHEEL_OPEN_MANUAL_CLOCK or 0. */
int timewheel_tasks_new_in_process(struct timewheel_tasks **tasks,
				   const struct timewheel_settings *settings, unsigned int flags);

/* As timewheel_advance(). It runs no task; dispatch afterwards. */
int timewheel_tasks_advance(struct timewheel_tasks *tasks, uint64_t ns);

/* Frees its tasks too, without running them. Not from a task's function. */
void timewheel_tasks_free(struct timewheel_tasks *tasks);

/* Readable when there is something to dispatch. Use it level-triggered. */
int timewheel_tasks_fd(const struct timewheel_tasks *tasks);

/* The time on their clock, for timewheel_task_touch() and timewheel_task_at(). */
int64_t timewheel_tasks_now(const struct timewheel_tasks *tasks);

/*
 * Runs what is due, after waiting up to @timeout_ms (-1: for ever) for the
 * descriptor. Returns how many tasks ran, which can be 0 before the timeout.
 *
 * -EINTR: a signal ended the wait. -EDEADLK: called from a task's function.
 */
int timewheel_tasks_dispatch(struct timewheel_tasks *tasks, int timeout_ms);

/* A task is not set at first. It can be set any number of times until freed. */
int timewheel_task_new(struct timewheel_task **task, struct timewheel_tasks *tasks,
		       timewheel_task_fn *function, void *argument);
void timewheel_task_free(struct timewheel_task *task);

/*
 * Each replaces what the task was set to before, or fails and changes nothing.
 * @flags is TIMEWHEEL_ABSOLUTE or TIMEWHEEL_WALL_CLOCK. A @period_ns of 0 runs
 * the task once.
 */
int timewheel_task_after(struct timewheel_task *task, uint64_t delay_ns);
int timewheel_task_at(struct timewheel_task *task, uint64_t when_ns, uint64_t period_ns,
		      unsigned int flags);
int timewheel_task_every(struct timewheel_task *task, uint64_t period_ns);

/* The task will not run, even if it is in the batch being dispatched. */
void timewheel_task_cancel(struct timewheel_task *task);

/*
 * Makes a task set by timewheel_task_after() wait its whole delay from @now_ns.
 * This is one store. It does nothing to any other task, or one that has run.
 */
void timewheel_task_touch(struct timewheel_task *task, int64_t now_ns);

/* The periods that the task's latest run stands for: over 1 if some were missed. */
uint32_t timewheel_task_count(const struct timewheel_task *task);

#ifdef __cplusplus
}
#endif

#endif
