// SPDX-License-Identifier: MIT
/* Errors in words: the cause, and what to do about it. */
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

/* Messages quote files and arguments, which must not get to steer the terminal. */
static void print_message(const char *format, va_list arguments)
{
	char message[1024];

	vsnprintf(message, sizeof(message), format, arguments);
	for (char *at = message; *at; at++)
		if (iscntrl((unsigned char)*at))
			*at = '?';
	fprintf(stderr, "timewheel: %s\n", message);
}

void note(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_message(format, arguments);
	va_end(arguments);
}

void fail(int status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_message(format, arguments);
	va_end(arguments);
	exit(status);
}

/* For the errors that mean the same whatever was asked. */
const char *explain(int err)
{
	switch (-err) {
	case ENOSPC:
		return "the wheel is full; cancel timers, read some, or use 'timewheel set-max'";
	case EDQUOT:
		return "your wheels have used up their memory; cancel timers, or have root raise "
		       "/sys/module/timewheel/parameters/max_user_bytes";
	case ENOMEM:
		return "the host or this cgroup is out of memory; free some or raise memory.max";
	case ERANGE:
		return "it is more than 100 years ahead; check the date and the system clock";
	case ENODEV:
		return "the wheel was destroyed; create it again and set its timers anew";
	default:
		return strerror(-err);
	}
}

void check(int err, const char *action)
{
	if (err < 0)
		fail(err == -ENODEV ? EXIT_NOT_FOUND : EXIT_REFUSED, "cannot %s: %s", action,
		     explain(err));
}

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
		fail(EXIT_NOT_FOUND, NAMED_FOLDER "%s is a stale node or an ordinary file; remove "
		     "it and create the wheel again", name);
	if (name && err == -ENOENT && access("/sys/module/timewheel", F_OK) == 0)
		fail_without_wheel(name);
	if (err == -ENOENT || err == -ENODEV)
		fail_without_device();
	if (name && err == -EACCES)
		fail(EXIT_REFUSED, "you lack permission for " NAMED_FOLDER "%s: requests need "
		     "write access, and all else read access; join its group or change its mode",
		     name);
	if (err == -EACCES || err == -EPERM)
		fail(EXIT_REFUSED, "you lack permission for " DEVICE_PATH "; join the group "
		     "'timewheel', or run 'timewheel doctor'");
	check(err, "open the wheel");
	return wheel;
}
