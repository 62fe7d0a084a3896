// SPDX-License-Identifier: MIT
/* Durations: the device's own, and the intervals that databases and ISO 8601 write. */
#include <timewheel.h>

#include "cli/formats/numbers.h"
#include "cli/formats/scan.h"
#include "cli/formats/times.h"
#include "lib/vocabulary.h"

#define WEEK		(7 * TIMEWHEEL_DAY)
#define NOT_FIXED	0

static const char not_a_duration[] =
	"is not a duration such as 250ms, 1.5s, 30m, 1h30m, 2d, 00:30:00 or PT30M";

struct unit {
	const char *name;
	uint64_t ns;
};

/* Each may end in an s. */
static const struct unit unit_words[] = {
	{ "year", NOT_FIXED }, { "yr", NOT_FIXED }, { "y", NOT_FIXED },
	{ "month", NOT_FIXED }, { "mon", NOT_FIXED }, { "mo", NOT_FIXED },
	{ "week", WEEK }, { "wk", WEEK }, { "w", WEEK },
	{ "day", TIMEWHEEL_DAY }, { "hour", TIMEWHEEL_HOUR },
	{ "hr", TIMEWHEEL_HOUR }, { "minute", TIMEWHEEL_MINUTE }, { "min", TIMEWHEEL_MINUTE },
	{ "second", TIMEWHEEL_SECOND }, { "sec", TIMEWHEEL_SECOND },
	{ "millisecond", TIMEWHEEL_MILLISECOND }, { "microsecond", 1000 }, { "nanosecond", 1 },
	{}
};

static const struct unit iso_date_units[] = {
	{ "Y", NOT_FIXED }, { "M", NOT_FIXED }, { "W", WEEK }, { "D", TIMEWHEEL_DAY }, {}
};

static const struct unit iso_time_units[] = {
	{ "H", TIMEWHEEL_HOUR }, { "M", TIMEWHEEL_MINUTE }, { "S", TIMEWHEEL_SECOND }, {}
};

struct sum {
	uint64_t ns;
	bool has_months;
};

static void add_ns(struct sum *sum, uint64_t ns)
{
	if (__builtin_add_overflow(sum->ns, ns, &sum->ns))
		sum->ns = UINT64_MAX;
}

static bool add(struct sum *sum, const char *number, size_t length, uint64_t unit)
{
	uint64_t ns;

	if (!tw_read_decimal(number, length, unit == NOT_FIXED ? 1 : unit, &ns))
		return false;
	sum->has_months |= unit == NOT_FIXED && ns;
	add_ns(sum, ns);
	return true;
}

/* A number and one of @units, as "30 min" or "30M". */
static bool take_amount(const char **text, const struct unit *units, struct sum *sum)
{
	size_t length = strspn(*text, DIGITS ".");
	const char *number = *text, *rest = number + length;

	skip(&rest, " ");
	for (; units->name; units++) {
		if (skip(&rest, units->name)) {
			*text = rest;
			return add(sum, number, length, units->ns);
		}
	}
	return false;
}

/* P1DT2H, less its P. */
static bool parse_iso(const char *text, struct sum *sum)
{
	const struct unit *units = iso_date_units;

	do {
		if (units == iso_date_units && skip(&text, "T"))
			units = iso_time_units;
		if (!take_amount(&text, units, sum))
			return false;
	} while (*text);
	return true;
}

/* 36:00:00.5. The seconds are needed, since 01:30 may be hours or minutes. */
static bool parse_colons(const char *text, struct sum *sum)
{
	size_t digits = count_digits(text);
	const char *rest = text + digits;

	return count_digits(rest + 1) == 2 && rest[1] < '6' && rest[3] == ':' &&
	       count_digits(rest + 4) == 2 && rest[4] < '6' &&
	       add(sum, text, digits, TIMEWHEEL_HOUR) && add(sum, rest + 1, 2, TIMEWHEEL_MINUTE) &&
	       add(sum, rest + 4, strlen(rest + 4), TIMEWHEEL_SECOND);
}

/* "1h30m", "1 hour 30 mins", "2w3d" or "2 days, 0:30:00". */
static bool parse_words(const char *text, struct sum *sum)
{
	uint64_t rest;

	do {
		if (tw_read_duration(text, &rest)) {
			add_ns(sum, rest);
			return true;
		}
		if (text[count_digits(text)] == ':')
			return parse_colons(text, sum);
		if (!take_amount(&text, unit_words, sum))
			return false;
		skip(&text, "s");
		skip(&text, ",");
		skip(&text, " ");
	} while (*text);
	return true;
}

/* 3M and 3M2D. After hours, or before seconds, it is plainly minutes. */
static bool has_m_for_months(const char *text)
{
	size_t length = strspn(text, DIGITS ". ");

	return length && text[length] == 'M' && !g_ascii_isalpha(text[length + 1]) &&
	       (!text[length + 1] || strpbrk(text, "wWdDhH"));
}

const char *parse_duration(const char *text, uint64_t *ns)
{
	struct sum sum = {};

	if (*text && strcmp(text, "0") != 0 && is_only_digits_and_points(text))
		return "has no unit; add one of ns, us, ms, s, m, h, d";
	if (has_m_for_months(text))
		return "has an upper-case M, which may mean months; write m for minutes, or give "
		       "it in days";
	if (skip(&text, "P") ? !parse_iso(text, &sum) : !parse_words(text, &sum))
		return not_a_duration;
	if (sum.has_months)
		return "has months or years, which have no fixed length; give it in days";
	*ns = sum.ns;
	return sum.ns > TIMEWHEEL_HORIZON_NS ? TOO_FAR : NULL;
}
