// SPDX-License-Identifier: MIT
/* create, destroy and set-max. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "clock.h"
#include "parse.h"

static uint32_t numeric_id(const char *kind, const char *name)
{
	uint64_t id;

	if (parse_number(name, &id) || id >= UINT32_MAX)
		fail(EXIT_BAD_INPUT, "there is no %s '%s'; give its name or its number",
		     kind, name);
	return id;
}

static uint32_t uid_from(const char *name)
{
	const struct passwd *user = getpwnam(name);

	return user ? user->pw_uid : numeric_id("user", name);
}

static uint32_t gid_from(const char *name)
{
	const struct group *group = getgrnam(name);

	return group ? group->gr_gid : numeric_id("group", name);
}

static uint32_t mode_from(const char *text)
{
	unsigned long mode = strtoul(text, NULL, 8);

	if (text[strspn(text, "01234567")] || !mode || mode > 0777)
		fail(EXIT_BAD_INPUT, "--mode '%s' is not in octal from 1 to 777, such as 660",
		     text);
	return mode;
}

static uint64_t count_from(const char *what, const char *text, uint64_t most)
{
	uint64_t count = number_from(what, text);

	if (!count || count > most)
		fail(EXIT_BAD_INPUT, "%s %s is out of range; use 1 to %llu", what, text,
		     (unsigned long long)most);
	return count;
}

static struct timewheel_settings settings_from(const char *const *options)
{
	struct timewheel_settings settings = { .tick_ns = TIMEWHEEL_MILLISECOND };

	if (options[OPTION_TICK])
		settings.tick_ns = duration_from("--tick", options[OPTION_TICK]);
	if (settings.tick_ns < TIMEWHEEL_TICK_MIN_NS || settings.tick_ns > TIMEWHEEL_TICK_MAX_NS)
		fail(EXIT_BAD_INPUT, "--tick %s is out of range; use 10us to 1h",
		     options[OPTION_TICK]);
	if (options[OPTION_LEASE])
		settings.lease_ns = duration_from("--lease", options[OPTION_LEASE]);
	if (settings.lease_ns && settings.lease_ns < settings.tick_ns)
		fail(EXIT_BAD_INPUT, "--lease %s is shorter than a tick; use 0, or %s or more",
		     options[OPTION_LEASE], format_duration(settings.tick_ns).text);
	if (options[OPTION_SLOTS])
		settings.slots = count_from("--slots", options[OPTION_SLOTS], TIMEWHEEL_SLOTS_MAX);
	if (options[OPTION_MAX])
		settings.max = count_from("--max", options[OPTION_MAX], TIMEWHEEL_TIMERS_MAX);
	if (options[OPTION_CLOCK] && !parse_clock(options[OPTION_CLOCK], &settings.clock))
		fail(EXIT_BAD_INPUT, "there is no clock '%s'; use monotonic or boottime",
		     options[OPTION_CLOCK]);
	return settings;
}

int command_create(const struct invocation *call)
{
	const char *const *options = call->options, *name = call->operands[0];
	struct timewheel_settings settings = settings_from(options);
	uint32_t uid = options[OPTION_OWNER] ? uid_from(options[OPTION_OWNER]) : geteuid();
	uint32_t gid = options[OPTION_GROUP] ? gid_from(options[OPTION_GROUP]) : getegid();
	uint32_t mode = options[OPTION_MODE] ? mode_from(options[OPTION_MODE]) : 0;
	int err;

	check_name(name);
	err = timewheel_create_named(name, &settings, uid, gid, mode);
	if (err == -EEXIST)
		fail(EXIT_REFUSED, "the wheel '%s' exists already; use it, or destroy it first",
		     name);
	check_admin(err, "create", name);
	return 0;
}

int command_destroy(const struct invocation *call)
{
	unsigned int flags = call->options[OPTION_FORCE] ? TIMEWHEEL_DESTROY_FORCE : 0;
	const char *name = call->operands[0];
	int err;

	if (call->options[OPTION_USER]) {
		err = timewheel_destroy_user(uid_from(name), flags);
		if (err == -ENOENT)
			fail(EXIT_NOT_FOUND, "user '%s' has no wheel; see 'timewheel wheels'",
			     name);
	} else {
		check_name(name);
		err = timewheel_destroy_named(name, flags);
	}
	if (err == -EBUSY)
		fail(EXIT_REFUSED, "the wheel '%s' is open or holds timers; save it if you need "
		     "them, then add --force", name);
	check_admin(err, "destroy", name);
	return 0;
}

int command_set_max(const struct invocation *call)
{
	uint64_t max = count_from("the maximum", call->operands[1], TIMEWHEEL_TIMERS_MAX);
	const char *name = call->operands[0];

	check_name(name);
	check_admin(timewheel_change_max(name, max), "change", name);
	return 0;
}
