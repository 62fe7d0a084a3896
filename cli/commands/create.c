// SPDX-License-Identifier: MIT
/* create: make a named wheel. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/formats/times.h"
#include "cli/messages.h"
#include "cli/wheel.h"

static uint32_t mode_from(const char *text)
{
	unsigned long mode = strtoul(text, NULL, 8);

	if (text[strspn(text, "01234567")] || !mode || mode > 0777)
		fail(EXIT_BAD_INPUT, "--mode '%s' is not in octal from 1 to 777, such as 660",
		     text);
	return mode;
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

static int run_create(const struct invocation *call)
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

const struct command create_command = {
	.name = "create",
	.usage = "NAME [--tick D] [--slots N] [--clock C] [--max N] [--lease D]\n"
		 "         [--owner U] [--group G] [--mode M]",
	.purpose = "Make /dev/timewheels/NAME.",
	.example = "create orders --lease 30s --group shop --mode 660",
	.least_operands = 1,
	.most_operands = 1,
	.takes = {
		[OPTION_TICK] = true, [OPTION_SLOTS] = true, [OPTION_CLOCK] = true,
		[OPTION_MAX] = true, [OPTION_LEASE] = true, [OPTION_OWNER] = true,
		[OPTION_GROUP] = true, [OPTION_MODE] = true,
	},
	.run = run_create,
};
