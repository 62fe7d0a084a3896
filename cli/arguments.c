// SPDX-License-Identifier: MIT
#include <glib.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <timewheel.h>

#include "cli/arguments.h"
#include "cli/formats/numbers.h"
#include "cli/formats/printable.h"
#include "cli/formats/times.h"
#include "cli/formats/zones.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

uint64_t number_from(const char *what, const char *text)
{
	uint64_t value = 0;
	const char *fault = parse_number(text, &value);

	if (fault)
		fail(EXIT_BAD_INPUT, "%s '%s' %s", what, text, fault);
	return value;
}

uint64_t duration_from(const char *what, const char *text)
{
	uint64_t ns = 0;
	const char *fault = parse_duration(text, &ns);

	if (fault)
		fail(EXIT_BAD_INPUT, "%s '%s' %s", what, text, fault);
	return ns;
}

uint64_t count_from(const char *what, const char *text, uint64_t most)
{
	uint64_t count = number_from(what, text);

	if (!count || count > most)
		fail(EXIT_BAD_INPUT, "%s %s is out of range; use 1 to %llu", what, text,
		     (unsigned long long)most);
	return count;
}

uint64_t limit_from(const char *what, const char *text, uint64_t most)
{
	uint64_t limit = number_from(what, text);

	if (limit > most)
		fail(EXIT_BAD_INPUT, "%s %s is out of range; use 0 to %llu", what, text,
		     (unsigned long long)most);
	return limit;
}

const char *key_from(const char *text)
{
	const char *fault = tw_fault_of_key(text);

	if (fault)
		fail(EXIT_BAD_INPUT, "the key '%.60s' %s", printable_key(text), fault);
	return text;
}

static struct tw_zone *named_zone(const char *name)
{
	struct tw_zone *zone = NULL;
	const char *fault = *name ? zone_open(&zone, name) : "is not a known time zone";

	if (g_regex_match_simple("^(UTC|GMT)[+-]0*[1-9]", name, G_REGEX_CASELESS, 0))
		fail(EXIT_BAD_INPUT, "--zone '%s' is ambiguous, as POSIX counts hours west; give "
		     "an offset such as +03:00, or a name such as Europe/Berlin", name);
	if (fault)
		fail(EXIT_BAD_INPUT, "--zone '%s' %s", name, fault);
	return zone;
}

const char *zone_name_from(const struct invocation *call)
{
	const char *name = call->options[OPTION_ZONE];

	return name && strcmp(name, "local") != 0 ? name : NULL;
}

struct tw_zone *shown_zone_from(const struct invocation *call)
{
	const char *name = zone_name_from(call), *fault;
	struct tw_zone *zone;

	if (!call->options[OPTION_ZONE])
		return NULL;
	if (name)
		return named_zone(name);
	fault = zone_open(&zone, NULL);
	if (fault)
		fail(EXIT_BAD_INPUT, "TZ '%s' %s", own_zone_name(), fault);
	return zone;
}

struct date_orders date_orders_from(const struct invocation *call)
{
	const char *name = call->options[OPTION_DATE_ORDER];
	struct date_orders orders = {};

	if (name && !parse_date_order(name, &orders))
		fail(EXIT_BAD_INPUT, "--date-order '%s' is not dmy, mdy or ymd", name);
	return orders;
}

struct time_rules time_rules_from(const struct invocation *call)
{
	const char *name = zone_name_from(call), *unit = call->options[OPTION_TIME_UNIT];
	struct time_rules rules = { .zone = name ? named_zone(name) : NULL };

	if (unit && !parse_time_unit(unit, &rules.unit_ns))
		fail(EXIT_BAD_INPUT, "--time-unit '%s' is not s, ms, us or ns", unit);
	rules.date_orders = date_orders_from(call);
	if (call->options[OPTION_AFTER])
		rules.after_ns = duration_from("--after", call->options[OPTION_AFTER]);
	return rules;
}

static uint32_t numeric_id(const char *kind, const char *name)
{
	uint64_t id;

	if (parse_number(name, &id) || id >= UINT32_MAX)
		fail(EXIT_BAD_INPUT, "there is no %s '%s'; give its name or its number",
		     kind, name);
	return id;
}

uint32_t uid_from(const char *name)
{
	const struct passwd *user = getpwnam(name);

	return user ? user->pw_uid : numeric_id("user", name);
}

uint32_t gid_from(const char *name)
{
	const struct group *group = getgrnam(name);

	return group ? group->gr_gid : numeric_id("group", name);
}

void check_name(const char *name)
{
	if (!tw_is_wheel_name(name))
		fail(EXIT_BAD_INPUT, "'%s' is not a wheel's name: use 1 to %d of a-z 0-9 _ -", name,
		     TIMEWHEEL_NAME_MAX);
}
