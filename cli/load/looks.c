// SPDX-License-Identifier: MIT
#include "cli/formats/scan.h"
#include "cli/formats/times.h"
#include "cli/load/looks.h"

bool is_ruled_line(const struct row *row)
{
	for (unsigned int column = 0; column < row->count; column++)
		if (row->cells[column].text[strspn(row->cells[column].text, "-+: ")])
			return false;
	return strstr(row->cells[row->count - 1].text, "--");
}

bool is_footer(const struct row *row, int *count)
{
	const char *text = row->cells[0].text;

	return row->count == 1 && skip(&text, "(") && take_field(&text, 1, 9, count) &&
	       (skip(&text, " rows)") || skip(&text, " row)")) && !*text;
}

bool begins_like_a_value(const char *text)
{
	text += strspn(text, "@+-");
	return g_ascii_isdigit(*text);
}

static bool is_a_time(const char *text)
{
	struct time_rules rules = {};
	uint16_t flags = 0;
	uint64_t ns;
	const char *fault = parse_when(text, &rules, &ns, &flags);

	tw_zone_put(rules.zone);
	return !fault;
}

bool has_digits(const struct row *row)
{
	for (unsigned int column = 0; column < row->count; column++)
		if (strpbrk(row->cells[column].text, DIGITS))
			return true;
	return false;
}

static bool has_a_value(const struct row *row)
{
	unsigned int first = row_first_column(row);

	if (first + 1 == row->count && strchr(row->cells[first].text, ' '))
		return false;
	for (unsigned int column = first; column < row->count; column++)
		if (begins_like_a_value(row->cells[column].text))
			return true;
	return false;
}

/* Nothing begins like a value in "alice,PT30M", "bob,Jan 5 2027" or "cy,@daily". */
bool looks_like_data(const struct columns *columns, const struct row *row)
{
	return has_a_value(row) || is_a_time(row_value(row, columns->of[ROLE_WHEN])) ||
	       *row_value(row, columns->of[ROLE_CRON]);
}

/* "1000 30m" or "1000 2027-01-31 09:00", but not "2027 orders". */
static bool lacks_separator(const char *text)
{
	const char *rest = text + strspn(text, DIGITS);
	char word[64];

	if (rest == text || !skip_any(&rest, " |:"))
		return false;
	rest += strspn(rest, " |");
	g_strlcpy(word, rest, MIN(strcspn(rest, " ") + 1, sizeof(word)));
	return (strspn(word, DIGITS) == 4 && word[4] == '-') || strspn(word, DIGITS) >= 9 ||
	       is_a_time(word) || is_a_time(rest);
}

bool looks_like_bad_data(const struct row *row)
{
	unsigned int first = row_first_column(row);

	for (unsigned int column = first; column < row->count; column++)
		if (*row->cells[column].text && !*row_value(row, column))
			return true;
	return lacks_separator(row->cells[first].text);
}
