// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/formats/keys.h"
#include "program/messages.h"
#include "cli/wheel.h"

static noreturn void fail_without_device(void)
{
	fail(EXIT_NO_DEVICE, DEVICE_PATH " is missing or not the device; load the module with "
	     "'sudo modprobe timewheel', or run 'timewheel doctor'");
}

static noreturn void fail_without_wheel(const char *name)
{
	fail(EXIT_NOT_FOUND, "there is no wheel '%s'; 'timewheel wheels' lists them, and "
	     "'sudo timewheel create' makes one", name);
}

void check_admin(int err, const char *action, const char *name)
{
	if (err == -ENODEV)
		fail_without_device();
	if (err == -ENOENT)
		fail_without_wheel(name);
	if (err == -EPERM || err == -EACCES)
		fail(EXIT_REFUSED, "cannot %s '%s': that takes root on the host (CAP_SYS_ADMIN); "
		     "use sudo", action, name);
	if (err)
		fail(EXIT_REFUSED, "cannot %s '%s': %s", action, name, explain(err));
}

struct timewheel *open_wheel(const struct invocation *call, unsigned int flags)
{
	const char *name = call->options[OPTION_WHEEL];
	struct timewheel *wheel;
	int err;

	if (name)
		check_name(name);
	err = name ? timewheel_open_named(&wheel, name, flags) : timewheel_open_user(&wheel, flags);

	if (name && err == -ENODEV)
		fail(EXIT_NOT_FOUND, NAMED_FOLDER "%s is a stale node or an ordinary file; run "
		     "'timewheel doctor'", name);
	if (name && err == -ENOENT && access("/sys/module/timewheel", F_OK) == 0)
		fail_without_wheel(name);
	if (err == -ENOENT || err == -ENODEV)
		fail_without_device();
	if (name && err == -EACCES)
		fail(EXIT_REFUSED, "you lack permission for " NAMED_FOLDER "%s: requests need "
		     "write access, and all else read access; join its group or change its mode",
		     name);
	if (name && err == -EPERM)
		fail(EXIT_REFUSED, "a device policy forbids opening " NAMED_FOLDER "%s; name it in "
		     "the container's --device, or in the service's DeviceAllow=", name);
	if (err == -EACCES || err == -EPERM)
		fail(EXIT_REFUSED, "you lack permission for " DEVICE_PATH "; join the group "
		     "'timewheel', or run 'timewheel doctor'");
	check(err, "open the wheel");
	return wheel;
}

struct timewheel *open_wheel_if_readable(const struct invocation *call)
{
	const char *name = call->options[OPTION_WHEEL];
	struct timewheel *wheel;
	int err = name ? timewheel_open_named(&wheel, name, TIMEWHEEL_OPEN_READ) :
			 timewheel_open_user(&wheel, TIMEWHEEL_OPEN_READ);

	return err ? NULL : wheel;
}

struct timewheel_status status_of(struct timewheel *wheel)
{
	struct timewheel_status status;

	check(timewheel_describe(wheel, &status), "look at the wheel");
	return status;
}

void walk_jobs(struct timewheel *wheel, unsigned int flags, job_fn *function, void *context)
{
	struct timewheel_job *jobs;
	uint64_t cursor = 0;
	int count;

	while ((count = timewheel_list_jobs(wheel, &cursor, &jobs, SIZE_MAX, flags)) > 0) {
		for (int i = 0; i < count; i++)
			function(&jobs[i], context);
		free(jobs);
	}
	check(count, "list the timers");
}

struct visit {
	GHashTable *seen;
	GStringChunk *keys;
	job_fn *function;
	void *context;
};

static void visit_if_new(const struct timewheel_job *job, void *context)
{
	struct visit *visit = context;

	if (g_hash_table_add(visit->seen, g_string_chunk_insert(visit->keys, job->key)))
		visit->function(job, visit->context);
}

void visit_jobs(struct timewheel *wheel, unsigned int flags, job_fn *function, void *context)
{
	struct visit visit = {
		g_hash_table_new(hash_key, g_str_equal), g_string_chunk_new(1 << 16), function,
		context,
	};

	walk_jobs(wheel, flags, visit_if_new, &visit);
	g_hash_table_unref(visit.seen);
	g_string_chunk_free(visit.keys);
}

const char *kind_of(const struct timewheel_status *status)
{
	return status->kind == TIMEWHEEL_KIND_USER ? "user" : "named";
}
