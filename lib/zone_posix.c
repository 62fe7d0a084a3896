// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>

#include "lib/rule.h"
#include "lib/zone_posix.h"

#define HOUR_SECONDS	3600
/* A year to spare at each end, as a change near New Year may fall in the next or the last. */
#define FIRST_YEAR	(TW_FIRST_YEAR - 1)
#define LAST_YEAR	(TW_LAST_YEAR + 1)

static bool take(const char **text, char character)
{
	if (**text != character)
		return false;
	++*text;
	return true;
}

static bool take_number(const char **text, int least, int most, int *number)
{
	const char *start = *text;

	for (*number = 0; g_ascii_isdigit(**text) && *number <= most; ++*text)
		*number = *number * 10 + **text - '0';
	return *text > start && *number >= least && *number <= most;
}

/* CET or <+03>. */
static bool take_name(const char **text)
{
	bool is_quoted = take(text, '<');
	size_t length = strspn(*text, is_quoted ? G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+-" :
						  G_CSET_A_2_Z G_CSET_a_2_z);

	*text += length;
	return length >= 3 && (!is_quoted || take(text, '>'));
}

/* [+-]h[:m[:s]] */
static bool take_time(const char **text, int most_hours, int *time)
{
	int sign = !take(text, '+') && take(text, '-') ? -1 : 1, hours, minutes = 0, seconds = 0;

	if (!take_number(text, 0, most_hours, &hours) ||
	    (take(text, ':') && !take_number(text, 0, 59, &minutes)) ||
	    (take(text, ':') && !take_number(text, 0, 59, &seconds)))
		return false;
	*time = sign * (hours * HOUR_SECONDS + minutes * 60 + seconds);
	return true;
}

/* POSIX counts west. */
static bool take_offset(const char **text, int *offset)
{
	int west;

	if (!take_time(text, 24, &west))
		return false;
	*offset = -west;
	return true;
}

static bool take_day(const char **text, struct tw_yearly_change *change)
{
	if (take(text, 'M')) {
		change->form = 'M';
		return take_number(text, 1, 12, &change->month) && take(text, '.') &&
		       take_number(text, 1, 5, &change->week) && take(text, '.') &&
		       take_number(text, 0, 6, &change->day);
	}
	if (take(text, 'J'))
		change->form = 'J';
	return take_number(text, change->form == 'J', 365, &change->day);
}

/* RFC 8536 lets the time be up to a week from that day's midnight. */
static bool take_change(const char **text, struct tw_yearly_change *change)
{
	change->time = 2 * HOUR_SECONDS;
	return take(text, ',') && take_day(text, change) &&
	       (!take(text, '/') || take_time(text, 167, &change->time));
}

bool tw_posix_zone_parse(struct tw_posix_zone *posix, const char *text)
{
	*posix = (struct tw_posix_zone){};
	if (!take_name(&text) || !take_offset(&text, &posix->standard))
		return false;
	posix->daylight = posix->standard + (*text ? HOUR_SECONDS : 0);
	return !*text ||
	       (take_name(&text) && (*text == ',' || take_offset(&text, &posix->daylight)) &&
		take_change(&text, &posix->to_daylight) &&
		take_change(&text, &posix->to_standard) && !*text);
}

/* As GLib counts days, by which a multiple of 7 is a Sunday. */
static int first_of(int month, int year)
{
	GDate date;

	g_date_clear(&date, 1);
	g_date_set_dmy(&date, 1, month, year);
	return (int)g_date_get_julian(&date);
}

static int day_in(const struct tw_yearly_change *change, int year)
{
	int first, days;

	if (!change->form)
		return first_of(1, year) + change->day;
	/* This form never counts the 29th of February. */
	if (change->form == 'J')
		return first_of(1, year) + change->day - 1 +
		       (change->day >= 60 && g_date_is_leap_year(year));
	first = first_of(change->month, year);
	days = (change->day + 7 - first % 7) % 7 + 7 * (change->week - 1);
	return first + (days < g_date_get_days_in_month(change->month, year) ? days : days - 7);
}

static int64_t moment_in(const struct tw_yearly_change *change, int year, int offset_before)
{
	return (int64_t)(day_in(change, year) - TW_DAY_OF_1970) * TW_DAY_SECONDS + change->time -
	       offset_before;
}

size_t tw_posix_zone_changes(const struct tw_posix_zone *posix)
{
	return posix->standard == posix->daylight ? 0 : 2 * (LAST_YEAR - FIRST_YEAR + 1);
}

void tw_posix_zone_apply(const struct tw_posix_zone *posix, struct tw_zone *zone, int64_t after)
{
	for (int year = FIRST_YEAR; year <= LAST_YEAR && tw_posix_zone_changes(posix); year++) {
		int64_t start = moment_in(&posix->to_daylight, year, posix->standard);
		int64_t end = moment_in(&posix->to_standard, year, posix->daylight);
		bool starts_first = start < end;

		if (MIN(start, end) > after)
			tw_zone_change(zone, MIN(start, end),
				       starts_first ? posix->daylight : posix->standard);
		if (MAX(start, end) > after)
			tw_zone_change(zone, MAX(start, end),
				       starts_first ? posix->standard : posix->daylight);
	}
}

int tw_zone_from_posix(struct tw_zone **zone, const char *text)
{
	struct tw_posix_zone posix;

	if (!tw_posix_zone_parse(&posix, text))
		return -ENOENT;
	*zone = tw_zone_new(posix.standard, tw_posix_zone_changes(&posix));
	if (!*zone)
		return -ENOMEM;
	tw_posix_zone_apply(&posix, *zone, INT64_MIN);
	return 0;
}
