// SPDX-License-Identifier: MIT
/* Nothing here is a time_t or a long, which end in 2038 on 32-bit machines. */
#include <glib.h>
#include <stdio.h>
#include <timewheel.h>

#include "cli/clock.h"
#include "cli/formats/numbers.h"
#include "cli/formats/scan.h"
#include "cli/formats/times.h"
#include "cli/formats/zones.h"
#include "lib/vocabulary.h"

#define ZONE_CHARACTERS	G_CSET_A_2_Z G_CSET_a_2_z DIGITS "/_+-"
/* Browsers and Java put it before AM and PM. */
#define NARROW_SPACE	"\xe2\x80\xaf"

static const char not_a_zone[] = "does not end in a zone such as Z, +01:00 or Europe/Berlin";

/* From 1973 to 5138, a count since 1970 has so many digits in one unit only. */
static const struct time_unit {
	const char *name, *hint;
	uint64_t ns;
	size_t least_digits;
} time_units[] = {
	{ "ns", "looks like nanoseconds since 1970; if so, use --time-unit ns", 1, 18 },
	{ "us", "looks like microseconds since 1970; if so, use --time-unit us", 1000, 15 },
	{ "ms", "looks like milliseconds since 1970; if so, use --time-unit ms", 1000000, 12 },
	{ "s", "looks like seconds since 1970, which take an @ in front, or --time-unit s",
	  TIMEWHEEL_SECOND, 9 },
	{}
};

/* What a calendar and a clock show. */
struct civil {
	struct date date;
	int hour, minute, second, fraction_ns;
};

bool parse_time_unit(const char *name, uint64_t *ns)
{
	const struct time_unit *unit = time_units;

	while (unit->name && strcasecmp(name, unit->name) != 0)
		unit++;
	*ns = unit->ns;
	return unit->name;
}

/* What follows the point. It is rounded up, so as never to be early. */
static bool take_fraction(const char **text, int *ns)
{
	const char *start = *text;
	bool has_more = false;

	if (!take_field(text, 1, 9, ns))
		return false;
	for (ptrdiff_t digits = *text - start; digits < 9; digits++)
		*ns *= 10;
	for (; g_ascii_isdigit(**text); ++*text)
		has_more |= **text != '0';
	*ns += has_more;
	return true;
}

static bool take_time_of_day(const char **text, struct civil *civil)
{
	bool colons = count_digits(*text) <= 2;

	if (!take_field(text, 1, 2, &civil->hour) || (colons && !skip(text, ":")) ||
	    !take_field(text, 2, 2, &civil->minute))
		return false;
	if (colons ? !skip(text, ":") : !g_ascii_isdigit(**text))
		return true;
	if (!take_field(text, 2, 2, &civil->second))
		return false;
	return !skip_any(text, ".,") || take_fraction(text, &civil->fraction_ns);
}

/* Area/City. Abbreviations are not unique, and POSIX would take UTC+3 to be west of UTC. */
static bool begins_with_place(const char *text)
{
	size_t letters = strspn(text, G_CSET_A_2_Z G_CSET_a_2_z);

	return letters && text[letters] == '/';
}

static bool take_half_of_day(const char **text, struct civil *civil)
{
	bool afternoon = skip(text, "pm");

	if (!afternoon && (!**text || begins_with_place(*text) || !skip(text, "am")))
		return true;
	if (civil->hour < 1 || civil->hour > 12)
		return false;
	civil->hour = civil->hour % 12 + 12 * afternoon;
	return true;
}

static const char *count_seconds(const struct civil *civil, int64_t *as_if_utc)
{
	g_autoptr(GDateTime) time = NULL;
	const struct date *date = &civil->date;

	time = g_date_time_new_utc(date->year, date->month, date->day, civil->hour, civil->minute,
				   civil->second);
	if (!time)
		return NOT_IN_CALENDAR;
	if (date->weekday && date->weekday != g_date_time_get_day_of_week(time))
		return "has the wrong weekday for its date";
	*as_if_utc = g_date_time_to_unix(time);
	return NULL;
}

static const char *bad_zone(const char *source, const char *name, const char *cause)
{
	static char fault[256];

	snprintf(fault, sizeof(fault), "%s '%.60s', which %s", source, name, cause);
	return fault;
}

/* All of @text is Europe/Berlin or [Europe/Berlin]. */
static const char *parse_place(const char *text, struct tw_zone **zone)
{
	const char *end = skip(&text, "[") ? "]" : "";
	size_t length = strspn(text, ZONE_CHARACTERS);
	const char *cause;
	char name[64];

	g_strlcpy(name, text, MIN(length + 1, sizeof(name)));
	if (strcmp(text + length, end) != 0 ||
	    !(begins_with_place(name) || strcmp(name, "UTC") == 0))
		return not_a_zone;
	cause = zone_open(zone, name);
	return cause ? bad_zone("names", name, cause) : NULL;
}

static const char *find_local_offset(struct time_rules *rules, int64_t as_if_utc, int *offset)
{
	const char *cause = rules->zone ? NULL : zone_open(&rules->zone, NULL);

	rules->used_zone = true;
	return cause ? bad_zone("is a local time, and TZ is", own_zone_name(), cause) :
		       zone_find_offset(rules->zone, as_if_utc, offset);
}

/* @text is what follows the time of day: an offset, a place, both or neither. */
static const char *find_offset(const char *text, struct time_rules *rules, int64_t as_if_utc,
			       int *offset)
{
	bool is_utc = skip_word(&text, "z", 1) || skip_word(&text, "utc", 3) ||
		      skip_word(&text, "gmt", 3);
	bool has_offset = !is_utc && (*text == '+' || *text == '-');
	struct tw_zone *place = NULL;
	const char *fault;

	*offset = 0;
	if (has_offset && !take_offset(&text, offset))
		return not_a_zone;
	if (!*text)
		return is_utc || has_offset ? NULL : find_local_offset(rules, as_if_utc, offset);

	skip(&text, " ");
	fault = parse_place(text, &place);
	if (fault)
		return fault;
	if (has_offset && zone_offset_at(place, as_if_utc - *offset) != *offset)
		fault = "has an offset that its zone does not have then";
	else if (!has_offset && !is_utc)
		fault = zone_find_offset(place, as_if_utc, offset);
	tw_zone_put(place);
	return fault;
}

/* @text is what follows the date. */
static const char *parse_time(const char *text, struct civil *civil,
			      struct time_rules *rules, uint64_t *ns)
{
	int64_t seconds = 0;
	const char *fault;
	int offset = 0;

	if (*text && (!skip_any(&text, "Tt ") || !take_time_of_day(&text, civil)))
		return NOT_A_TIME;
	if (!skip(&text, NARROW_SPACE))
		skip(&text, " ");
	if (!take_half_of_day(&text, civil))
		return NOT_A_TIME;
	skip(&text, " ");

	fault = count_seconds(civil, &seconds) ?: find_offset(text, rules, seconds, &offset);
	if (fault)
		return fault;
	if (seconds < offset)
		return "is before 1970";
	if (__builtin_mul_overflow(seconds - offset, TIMEWHEEL_SECOND, ns) ||
	    __builtin_add_overflow(*ns, civil->fraction_ns, ns))
		return TOO_FAR;
	return NULL;
}

static const char *parse_since_1970(const char *text, uint64_t unit, uint64_t *ns)
{
	return tw_read_decimal(text, strlen(text), unit, ns) ? NULL :
	       "is not a count since 1970, such as @1801386000";
}

/* In the wrong unit, a time would be in 1970 and so due at once. */
static const char *parse_bare_number(const char *text, uint64_t unit_ns, uint64_t *ns)
{
	const struct time_unit *unit = time_units;

	while (count_digits(text) < unit->least_digits)
		unit++;
	if (!unit->name)
		return "is too small for a time since 1970; a delay takes a unit, as in 30m";
	return unit->ns == unit_ns ? parse_since_1970(text, unit_ns, ns) : unit->hint;
}

static const char *parse_any(const char *text, struct time_rules *rules, uint64_t *ns,
			     bool *is_delay)
{
	size_t digits = count_digits(text);
	struct civil civil = {};
	const char *fault;

	if (skip(&text, "@"))
		return parse_since_1970(text, TIMEWHEEL_SECOND, ns);
	if (take_date(&text, &rules->date_orders, &civil.date, &fault))
		return fault ?: parse_time(text, &civil, rules, ns);
	if (is_only_digits_and_points(text + digits) && (rules->unit_ns || digits >= 9))
		return parse_bare_number(text, rules->unit_ns, ns);
	*is_delay = true;
	return parse_duration(text, ns);
}

const char *parse_when(const char *text, struct time_rules *rules, uint64_t *ns, uint16_t *flags)
{
	bool is_delay = false;
	const char *fault = parse_any(text, rules, ns, &is_delay);

	if (fault)
		return fault;
	if (!is_delay)
		*flags |= TIMEWHEEL_WALL_CLOCK;
	if (__builtin_add_overflow(*ns, rules->after_ns, ns))
		return TOO_FAR;
	if (rules->has_no_horizon)
		return NULL;
	return *ns > (is_delay ? 0 : wall_clock_now()) + TIMEWHEEL_HORIZON_NS ? TOO_FAR : NULL;
}
