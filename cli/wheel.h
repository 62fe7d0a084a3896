/* SPDX-License-Identifier: MIT */
/* Reaching the wheel that a command is about. A failure is explained, and ends the program. */
#ifndef CLI_WHEEL_H
#define CLI_WHEEL_H

#include <timewheel.h>

#include "cli/options.h"

#define DEVICE_PATH	"/dev/timewheel"
#define NAMED_FOLDER	"/dev/timewheels/"
#define SYSFS_PREFIX	"/sys/class/timewheel/wheel-"

struct timewheel *open_wheel(const struct invocation *call, unsigned int flags);
/* For checks that a caller without read access goes without: returns NULL, and says nothing. */
struct timewheel *open_wheel_if_readable(const struct invocation *call);
/* Like check(), for the result of creating, changing or destroying the wheel @name. */
void check_admin(int err, const char *action, const char *name);

/* Visits each timer once. @job lasts only for the call. @flags is TIMEWHEEL_SKIP_PAYLOADS or 0. */
typedef void job_fn(const struct timewheel_job *job, void *context);
void visit_jobs(struct timewheel *wheel, unsigned int flags, job_fn *function, void *context);
/* The same in constant memory, but a timer that the wheel moves meanwhile may come twice. */
void walk_jobs(struct timewheel *wheel, unsigned int flags, job_fn *function, void *context);

struct timewheel_status status_of(struct timewheel *wheel);
const char *kind_of(const struct timewheel_status *status);

static inline uint64_t timers_held(const struct timewheel_counters *counters)
{
	return counters->pending + counters->due + counters->leased + counters->dead;
}

#endif
