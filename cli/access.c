// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/access.h"
#include "cli/arguments.h"
#include "lib/served.h"
#include "program/messages.h"

static noreturn void fail_without_device(void)
{
	fail(EXIT_NO_DEVICE, DEVICE_PATH " is missing or not the device; load the module with "
	     "'sudo modprobe timewheel', or set TIMEWHEEL_DIR to use a server; "
	     "'timewheel doctor' tells more");
}

static noreturn void fail_without_wheel(const char *name)
{
	fail(EXIT_NOT_FOUND, "there is no wheel '%s'; 'timewheel wheels' lists them, and "
	     "'sudo timewheel create' makes one", name);
}

static void refuse_old_module(int err, const char *name)
{
	char reason[TIMEWHEEL_REASON_SIZE];

	if (err != -EOPNOTSUPP)
		return;
	timewheel_explain(err, name, reason);
	fail(EXIT_REFUSED, "%s", reason);
}

/* For an error in reaching a server. */
static void check_served(int err, const char *name)
{
	char reason[TIMEWHEEL_REASON_SIZE];

	if (!err || !tw_served_folder())
		return;
	timewheel_explain(err, name, reason);
	if (err == -EDESTADDRREQ)
		fail(EXIT_BAD_INPUT, "TIMEWHEEL_DIR is set, and only named wheels are there; add "
		     "-w NAME, or unset it for the module's user wheel");
	if (err == -ENOENT || err == -ENOTDIR || err == -EACCES)
		fail(err == -EACCES ? EXIT_REFUSED : EXIT_NOT_FOUND, "%s", reason);
	fail(exit_status_for(err), "cannot use '%s': %s", name, explain(err));
}

void check_admin(int err, const char *action, const char *name)
{
	if (err == -EPERM && tw_served_folder())
		fail(EXIT_REFUSED, "cannot %s '%s': that takes the user who runs its server, or "
		     "root", action, name);
	check_served(err, name);
	refuse_old_module(err, NULL);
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

int try_open_wheel(struct timewheel **wheel, const char *name, unsigned int flags)
{
	return name ? timewheel_open_named(wheel, name, flags) : timewheel_open_user(wheel, flags);
}

struct timewheel *open_wheel(const struct invocation *call, unsigned int flags)
{
	const char *name = call->options[OPTION_WHEEL];
	struct timewheel *wheel;
	int err;

	if (name)
		check_name(name);
	err = try_open_wheel(&wheel, name, flags);

	check_served(err, name);
	refuse_old_module(err, name);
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
	struct timewheel *wheel;
	int err = try_open_wheel(&wheel, call->options[OPTION_WHEEL], TIMEWHEEL_OPEN_READ);

	return err ? NULL : wheel;
}

struct timewheel_status status_of(struct timewheel *wheel)
{
	struct timewheel_status status;

	check(tw_describe_at_once(wheel, &status), "look at the wheel");
	return status;
}

void walk_jobs(struct timewheel *wheel, const struct timewheel_selection *selection,
	       unsigned int flags, job_fn *function, void *context)
{
	struct timewheel_job *jobs;
	uint64_t cursor = 0;
	int count;

	while ((count = timewheel_select_jobs(wheel, selection, &cursor, &jobs, SIZE_MAX,
					      flags)) > 0) {
		for (int i = 0; i < count; i++)
			function(&jobs[i], context);
		free(jobs);
	}
	check(count, "list the timers");
}

const char *kind_of(const struct timewheel_status *status)
{
	return status->kind == TIMEWHEEL_KIND_USER ? "user" : "named";
}
