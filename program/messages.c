// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/served.h"
#include "program/messages.h"

static bool is_safe_to_show(gunichar character)
{
	return g_unichar_validate(character) && g_unichar_isprint(character) &&
	       character != 0x2028 && character != 0x2029;
}

/* Messages quote files and arguments, which must not get to steer the terminal. */
static void print_message(const char *format, va_list arguments)
{
	char message[1024];

	vsnprintf(message, sizeof(message), format, arguments);
	for (char *at = message; *at; at = g_utf8_next_char(at))
		if (!is_safe_to_show(g_utf8_get_char_validated(at, -1)))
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
		return "the wheel is full, by its max or its max_bytes; cancel timers, read some, "
		       "or use 'timewheel set-max'";
	case EMSGSIZE:
		return "a key has at most 255 bytes, and a payload 65536; store the rest elsewhere";
	case EDQUOT:
		return "your wheels have used up their memory; cancel timers, or have root raise "
		       "/sys/module/timewheel/parameters/max_user_bytes";
	case ENOMEM:
		return "the host or this cgroup is out of memory; free some or raise memory.max";
	case ERANGE:
		return "it is more than 100 years ahead; check the date and the system clock";
	case ENOLCK:
		return "receipt 0 is that of an event with no lease, whose job is gone; set it "
		       "again";
	case EOPNOTSUPP:
		return "the loaded module is too old for that; reboot, or load the new one";
	case ENODEV:
		return "the wheel was destroyed; create it again and set its timers anew";
	default:
		return tw_explain_served(err) ?: strerror(-err);
	}
}

int exit_status_for(int err)
{
	if (err == -ENODEV)
		return EXIT_NOT_FOUND;
	return err == -ECONNREFUSED || err == -ENOTCONN ? EXIT_NO_DEVICE : EXIT_REFUSED;
}

void check(int err, const char *action)
{
	if (err < 0)
		fail(exit_status_for(err), "cannot %s: %s", action, explain(err));
}

const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

void show_progress(const char *verb, size_t done, const char *unit)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "%s %zu %s\033[K\r", verb, done, unit);
}

void end_progress(void)
{
	if (isatty(STDERR_FILENO))
		fputs("\033[K", stderr);
}
