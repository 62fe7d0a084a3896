/* SPDX-License-Identifier: MIT */
/* Reaching the wheel that a command is about. A failure is explained, and ends the program. */
#ifndef CLI_ACCESS_H
#define CLI_ACCESS_H

#include <timewheel.h>

#include "cli/options.h"

#define DEVICE_PATH	"/dev/timewheel"
#define NAMED_FOLDER	"/dev/timewheels/"
#define SYSFS_PREFIX	"/sys/class/timewheel/wheel-"

struct timewheel *open_wheel(const struct invocation *call, unsigned int flags);
/* For checks that a caller without read access goes without: returns NULL, and says nothing. */
struct timewheel *open_wheel_if_readable(const struct invocation *call);
/* Says nothing, and returns 0 or -errno. A @name of NULL is the user wheel. */
int try_open_wheel(struct timewheel **wheel, const char *name, unsigned int flags);
/* Like check(), for the result of creating, changing or destroying the wheel @name. */
void check_admin(int err, const char *action, const char *name);

/*
 * @job lasts only for the call, and comes twice if the wheel moves it meanwhile.
 * @flags is TIMEWHEEL_SKIP_PAYLOADS or 0.
 */
typedef void job_fn(const struct timewheel_job *job, void *context);
void walk_jobs(struct timewheel *wheel, const struct timewheel_selection *selection,
	       unsigned int flags, job_fn *function, void *context);

/* Of a relayed wheel, the counters are as old as the last ask_relay(). */
struct timewheel_status status_of(struct timewheel *wheel);
const char *kind_of(const struct timewheel_status *status);

#endif
