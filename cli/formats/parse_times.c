// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <glib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <timewheel.h>

#include "cli/formats/numbers.h"
#include "cli/formats/times.h"
#include "engine/words.h"

#define DAY_SECONDS	86400

static const char too_far[] = "is more than 100 years ahead";
static const char not_a_time[] = "is not a time such as 2027-01-31T09:00:00Z";

static bool skip(const char **text, const char *prefix)
{
	size_t length = strlen(prefix);

	if (strncasecmp(*text, prefix, length) != 0)
		return false;
	*text += length;
	return true;
}

static bool skip_any(const char **text, const char *characters)
{
	if (!**text || !strchr(characters, **text))
		return false;
	++*text;
	return true;
}

bool parse_clock(const char *name, uint32_t *clock)
{
	*clock = strcasecmp(name, "boottime") == 0 ? TIMEWHEEL_CLOCK_BOOTTIME :
						     TIMEWHEEL_CLOCK_MONOTONIC;
	return strcasecmp(name, tw_clock_name(*clock)) == 0;
}

const char *parse_duration(const char *text, uint64_t *ns)
{
	u64 duration;

	if (*text && strcmp(text, "0") != 0 && !text[strspn(text, DIGITS ".")])
		return "has no unit; add one of ns, us, ms, s, m, h, d";
	if (!tw_parse_duration(text, strlen(text), &duration))
		return "is not a duration such as 250ms, 1.5s, 30m, 1h30m or 2d";
	*ns = duration;
	return duration > TIMEWHEEL_HORIZON_NS ? too_far : NULL;
}

static bool take_field(const char **text, int least, int most, int *value)
{
	int digits = 0;

	for (*value = 0; digits < most && isdigit((unsigned char)**text); digits++)
		*value = *value * 10 + *(*text)++ - '0';
	return digits >= least;
}

/* 2027-01-31, 20270131, or with the slashes or dots of other year-first forms. */
static bool take_date(const char **text, struct tm *civil)
{
	int least;

	if (!take_field(text, 4, 4, &civil->tm_year))
		return false;
	least = skip_any(text, "-/.") ? 1 : 2;
	if (!take_field(text, least, 2, &civil->tm_mon) ||
	    (least == 1 && !skip_any(text, "-/.")) || !take_field(text, least, 2, &civil->tm_mday))
		return false;
	civil->tm_year -= 1900;
	civil->tm_mon--;
	return true;
}

static bool take_time_of_day(const char **text, struct tm *civil, u64 *fraction_ns)
{
	bool colons = strspn(*text, DIGITS) <= 2;
	char *fraction;
	bool valid;
	int digits;

	if (!take_field(text, 1, 2, &civil->tm_hour) || (colons && !skip(text, ":")) ||
	    !take_field(text, 2, 2, &civil->tm_min))
		return false;
	if (colons ? !skip(text, ":") : !isdigit((unsigned char)**text))
		return true;
	if (!take_field(text, 2, 2, &civil->tm_sec))
		return false;
	if (!skip_any(text, ".,"))
		return true;
	digits = (int)strspn(*text, DIGITS);
	fraction = g_strdup_printf("0.%.*s", digits, *text);
	*text += digits;
	valid = tw_parse_decimal(fraction, strlen(fraction), TIMEWHEEL_SECOND, fraction_ns);
	g_free(fraction);
	return valid;
}

static bool take_half_of_day(const char **text, struct tm *civil)
{
	bool afternoon = skip(text, "pm");

	if (!afternoon && !skip(text, "am"))
		return true;
	if (civil->tm_hour < 1 || civil->tm_hour > 12)
		return false;
	civil->tm_hour = civil->tm_hour % 12 + 12 * afternoon;
	return true;
}

static bool parse_zone(const char *text, long *offset)
{
	int hours, minutes = 0, sign = *text == '-' ? -1 : 1;

	*offset = 0;
	if (skip(&text, "z") || skip(&text, "utc") || skip(&text, "gmt"))
		return !*text;
	if (!skip_any(&text, "+-") || !take_field(&text, 2, 2, &hours))
		return false;
	if ((skip(&text, ":") || *text) && !take_field(&text, 2, 2, &minutes))
		return false;
	*offset = sign * (hours * 3600L + minutes * 60L);
	return !*text && hours < 24 && minutes < 60;
}

static long local_offset_at(time_t moment)
{
	struct tm local;

	return localtime_r(&moment, &local) ? local.tm_gmtoff : 0;
}

/* mktime() would guess at a time that daylight saving skips or repeats. */
static const char *find_local_offset(time_t as_if_utc, long *offset)
{
	long before = local_offset_at(as_if_utc - DAY_SECONDS);
	long after = local_offset_at(as_if_utc + DAY_SECONDS);
	bool before_fits, after_fits;

	*offset = before;
	if (before == after)
		return NULL;
	before_fits = local_offset_at(as_if_utc - before) == before;
	after_fits = local_offset_at(as_if_utc - after) == after;
	if (before_fits && after_fits)
		return "is ambiguous, as clocks go back then; add an offset such as +01:00";
	if (!before_fits && !after_fits)
		return "does not exist here, as clocks go forward then";
	*offset = before_fits ? before : after;
	return NULL;
}

static const char *parse_time(const char *text, uint64_t *ns)
{
	struct tm civil = {}, normalised;
	const char *fault = NULL;
	u64 fraction_ns = 0;
	time_t seconds;
	long offset;

	if (!take_date(&text, &civil))
		return not_a_time;
	if (*text && (!skip_any(&text, "Tt ") || !take_time_of_day(&text, &civil, &fraction_ns)))
		return not_a_time;
	skip(&text, " ");
	if (!take_half_of_day(&text, &civil))
		return not_a_time;
	skip(&text, " ");

	normalised = civil;
	seconds = timegm(&normalised);
	if (normalised.tm_mon != civil.tm_mon || normalised.tm_mday != civil.tm_mday ||
	    civil.tm_min > 59 || civil.tm_sec > 59)
		return "is not a day and time in the calendar";
	if (!*text)
		fault = find_local_offset(seconds, &offset);
	else if (!parse_zone(text, &offset))
		fault = "does not end in a zone such as Z, UTC or +01:00";
	if (fault)
		return fault;
	if (seconds < offset)
		return "is before 1970";
	if (__builtin_mul_overflow(seconds - offset, TIMEWHEEL_SECOND, ns) ||
	    __builtin_add_overflow(*ns, fraction_ns, ns))
		return too_far;
	return NULL;
}

/* 01/02/2027 and 1.2.27, in which nothing says which number is the month. */
static bool has_year_last(const char *text)
{
	int number;

	return take_field(&text, 1, 2, &number) && skip_any(&text, "-/.") &&
	       take_field(&text, 1, 2, &number) && skip_any(&text, "-/.");
}

const char *parse_when(const char *text, uint64_t *ns, uint16_t *flags)
{
	size_t digits = strspn(text, DIGITS);
	const char *fault = NULL;
	u64 since_1970;

	if (has_year_last(text))
		return "is an ambiguous date; write the year first, as in 2027-01-31 09:00";
	if (skip(&text, "@")) {
		if (!tw_parse_decimal(text, strlen(text), TIMEWHEEL_SECOND, &since_1970))
			return "is not @ and the seconds since 1970";
		*ns = since_1970;
	} else if (!text[digits] && digits >= 9) {
		return "has no unit; seconds since 1970 take an @ in front";
	} else if ((digits == 4 && (text[4] == '-' || text[4] == '/')) ||
		   (digits == 4 && text[4] == '.' && has_year_last(text + 2)) ||
		   (digits == 8 && text[8] == 'T')) {
		fault = parse_time(text, ns);
	} else {
		return parse_duration(text, ns);
	}
	*flags |= TIMEWHEEL_WALL_CLOCK;
	if (!fault && *ns > time(NULL) * TIMEWHEEL_SECOND + TIMEWHEEL_HORIZON_NS)
		return too_far;
	return fault;
}
