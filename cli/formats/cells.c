// SPDX-License-Identifier: MIT
#include "cli/clock.h"
#include "cli/formats/cells.h"
#include "cli/formats/keys.h"
#include "cli/formats/numbers.h"
#include "cli/formats/scan.h"
#include "engine/words.h"

/*
 * A column that passed through floating point or DECIMAL ends in ".0" or ".00";
 * under 10^15 nothing was lost. But 1.000 is a thousand in much of the world.
 */
const char *parse_cell_number(const char *text, __u64 *value)
{
	size_t digits = strspn(text, DIGITS);
	size_t zeros = text[digits] == '.' ? strspn(text + digits + 1, "0") : 0;
	uint64_t number = 0;
	const char *fault;
	char whole[16];

	if (digits && digits < sizeof(whole) && zeros && !text[digits + 1 + zeros]) {
		if (zeros == 3 && digits <= 3 && *text != '0')
			return "is ambiguous, as the point may group thousands; write plain digits";
		g_strlcpy(whole, text, digits + 1);
		text = whole;
	}
	fault = parse_number(text, &number);
	*value = number;
	return fault;
}

/* 1.2E+17, 1001.50, 1,001, 1 001 or -5; or what is left where a spreadsheet had no number. */
static bool looks_mangled(const char *text)
{
	static const char pattern[] =
		"^(?:[-+]?[0-9]+(?:(?:[.,' ]|\xc2\xa0|\xe2\x80[\xaf\x99])[0-9]{3})*+"
		"(?:[0-9]*[.,]?[0-9]+)?(?:[eE][-+][0-9]+)?|[0-9][.,][0-9]+[eE][0-9]+|"
		"##+|#N/A|#[A-Z/0]+[!?]|NaN|nan)$";
	static GRegex *regex;

	/* Most keys show at a glance that they are none of those. */
	if (!strchr(DIGITS "-+#Nn", *text) || (g_ascii_isdigit(*text) && strpbrk(text, "abcdf_:")))
		return false;
	regex = regex ?: g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	return text[strspn(text, DIGITS)] && g_regex_match(regex, text, 0, NULL);
}

const char *parse_cell_key(const char *text, bool as_text, struct batch_timer *timer)
{
	static char advice[160];
	size_t size = strlen(text);
	const char *fault;

	if (!as_text && tw_parse_number(text, size, &timer->id))
		return NULL;
	if (as_text || size > TIMEWHEEL_KEY_MAX || !looks_mangled(text)) {
		timer->job->key_size = size;
		return parse_key(text, true, &timer->job->key);
	}
	fault = parse_cell_number(text, &timer->id);
	if (!fault)
		return NULL;
	g_snprintf(advice, sizeof(advice), "%s; or if it is a key, use --text-key", fault);
	return advice;
}

static const char *open_calendar(struct timewheel_calendar **calendar, const char *cron,
				 const char *zone)
{
	static char reason[TIMEWHEEL_REASON_SIZE];
	int err = timewheel_calendar_new(calendar, cron, zone, reason);

	if (err && err != -EINVAL)
		g_snprintf(reason, sizeof(reason), "zone: cannot read it: %s", strerror(-err));
	return err ? reason : NULL;
}

const char *parse_cell_rule(const char *cron, const char *zone, struct tw_stored_series *room,
			    struct batch_timer *timer)
{
	struct timewheel_calendar *calendar;
	const char *fault = open_calendar(&calendar, cron, zone);
	int64_t first;
	char *end;

	if (fault)
		return fault;
	first = timewheel_calendar_next(calendar, wall_clock_now());
	end = stpcpy(room->rule, timewheel_calendar_rule(calendar));
	end = stpcpy(end + 1, timewheel_calendar_zone(calendar));
	timewheel_calendar_free(calendar);

	room->head = (struct timewheel_series){ .rule_size = end - room->rule };
	timer->job->series = &room->head;
	timer->when_ns = first;
	timer->flags = TIMEWHEEL_WALL_CLOCK;
	return first < 0 ? "rule: it does not occur again" : NULL;
}

const char *check_cell_zone(const char *zone)
{
	struct timewheel_calendar *calendar;
	const char *fault = open_calendar(&calendar, "@daily", zone);

	timewheel_calendar_free(calendar);
	return fault;
}
