// SPDX-License-Identifier: MIT
#include "cli/formats/dates.h"
#include "cli/formats/scan.h"

#define ALL_ORDERS	((1U << NR_DATE_ORDERS) - 1)
/* POSIX puts a year of two digits in the last century from here on, and other programs do not. */
#define FIRST_DOUBTFUL_YEAR	69

const char *const ambiguous_date = "is an ambiguous date; use --date-order dmy, mdy or ymd, or "
				   "write the year first, as in 2027-01-31 09:00";

static const char *const months[] = {
	"January", "February", "March", "April", "May", "June", "July", "August", "September",
	"October", "November", "December", NULL
};

static const char *const weekdays[] = {
	"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday", NULL
};

bool parse_date_order(const char *name, struct date_orders *orders)
{
	static const char *const names[NR_DATE_ORDERS] = {
		[DAY_FIRST] = "dmy", [MONTH_FIRST] = "mdy", [YEAR_FIRST] = "ymd",
	};

	for (enum date_order order = 0; order < NR_DATE_ORDERS; order++) {
		if (g_ascii_strcasecmp(name, names[order]) == 0) {
			orders->ruled_out = ALL_ORDERS & ~(1U << order);
			return true;
		}
	}
	return false;
}

/* One of @names, or its first three letters. They count from 1. */
static bool take_name(const char **text, const char *const *names, int *number)
{
	for (int i = 0; names[i]; i++) {
		if (skip_word(text, names[i], strlen(names[i])) || skip_word(text, names[i], 3)) {
			*number = i + 1;
			return true;
		}
	}
	return false;
}

static bool skip_gap(const char **text)
{
	size_t length = strspn(*text, " ,-/.");

	*text += length;
	return length;
}

/* Of four digits or two. */
static bool take_year(const char **text, int *year, bool *is_short)
{
	*is_short = count_digits(*text) == 2;
	return (*is_short || count_digits(*text) == 4) && take_field(text, 2, 4, year) &&
	       **text != ':';
}

static const char *add_century(struct date *date)
{
	if (date->year >= FIRST_DOUBTFUL_YEAR)
		return "has a year that could be in either century; write all four digits";
	date->year += 2000;
	return NULL;
}

/* 31 Jan 2027, 31-Jan-27 or January 31, 2027, perhaps after a weekday. Moves only if so. */
static bool take_date_in_words(const char **text, const struct date_orders *orders,
			       struct date *date, const char **fault)
{
	const char *rest = *text;
	bool found, is_short;

	if (take_name(&rest, weekdays, &date->weekday))
		skip_gap(&rest);
	if (take_name(&rest, months, &date->month))
		found = skip_gap(&rest) && take_field(&rest, 1, 2, &date->day);
	else
		found = take_field(&rest, 1, 2, &date->day) && skip_gap(&rest) &&
			take_name(&rest, months, &date->month);
	if (!found || !skip_gap(&rest) || !take_year(&rest, &date->year, &is_short))
		return false;
	if (is_short && count_digits(*text) && (orders->ruled_out ^ ALL_ORDERS) == 1U << YEAR_FIRST)
		*date = (struct date){ date->day, date->month, date->year };
	if (is_short)
		*fault = add_century(date);
	*text = rest;
	return true;
}

/* 2027-01-31, 20270131, or with the slashes or dots of other year-first forms. */
static bool take_year_first(const char **text, struct date *date)
{
	int least;

	if (!take_field(text, 4, 4, &date->year))
		return false;
	least = skip_any(text, "-/.") ? 1 : 2;
	return take_field(text, least, 2, &date->month) && (least == 2 || skip_any(text, "-/.")) &&
	       take_field(text, least, 2, &date->day);
}

/* Of the @readings in each order, takes the one that @orders allow. */
static const char *choose(const struct date *readings, bool has_short_year,
			  struct date_orders *orders, struct date *date)
{
	unsigned int possible = 0, allowed;

	for (enum date_order order = 0; order < NR_DATE_ORDERS; order++) {
		const struct date *one = &readings[order];

		if ((has_short_year || order != YEAR_FIRST) &&
		    g_date_valid_dmy(one->day, one->month, one->year + 2000 * has_short_year))
			possible |= 1U << order;
	}
	allowed = possible & ~orders->ruled_out;
	if (!allowed)
		return possible ? "does not have its day and month in the order of the other "
				  "dates, or of --date-order" : NOT_IN_CALENDAR;
	orders->ruled_out = ALL_ORDERS & ~allowed;
	*date = readings[__builtin_ctz(allowed)];
	for (enum date_order order = 0; order < NR_DATE_ORDERS; order++)
		if (allowed & 1U << order && memcmp(date, &readings[order], sizeof(*date)) != 0)
			return ambiguous_date;
	return has_short_year ? add_century(date) : NULL;
}

/* 01/02/2027 and 1.2.27, in which nothing says which number is the month. Moves only if so. */
static bool take_three_numbers(const char **text, struct date_orders *orders, struct date *date,
			       const char **fault)
{
	const char *rest = *text;
	int first, second, third;
	bool is_short;

	if (!take_field(&rest, 1, 2, &first) || !skip_any(&rest, "-/.") ||
	    !take_field(&rest, 1, 2, &second) || !skip_any(&rest, "-/."))
		return false;
	if (take_year(&rest, &third, &is_short))
		*fault = choose((const struct date[]){
			[DAY_FIRST] = { third, second, first },
			[MONTH_FIRST] = { third, first, second },
			[YEAR_FIRST] = { first, second, third },
		}, is_short, orders, date);
	else
		*fault = NOT_A_TIME;
	*text = rest;
	return true;
}

/* But not 2027.5s, or 20270131, which is a count. */
static bool has_year_first(const char *text)
{
	size_t digits = count_digits(text);

	return (digits == 4 && (text[4] == '-' || text[4] == '/')) ||
	       (digits == 4 && text[4] == '.' && text[5 + count_digits(text + 5)] == '.') ||
	       (digits == 8 && text[8] == 'T');
}

bool take_date(const char **text, struct date_orders *orders, struct date *date, const char **fault)
{
	*fault = NULL;
	if (has_year_first(*text)) {
		if (!take_year_first(text, date))
			*fault = NOT_A_TIME;
	} else if (!take_three_numbers(text, orders, date, fault) &&
		   !take_date_in_words(text, orders, date, fault)) {
		return false;
	}
	skip(text, ",");
	return true;
}

bool is_date_alone(const char *text)
{
	const char *fault;

	return take_date(&text, &(struct date_orders){}, &(struct date){}, &fault) && !*text;
}
