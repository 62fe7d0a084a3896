/* SPDX-License-Identifier: MIT */
/* The date with which a time begins. */
#ifndef CLI_FORMATS_DATES_H
#define CLI_FORMATS_DATES_H

#include <stdbool.h>

#define NOT_A_TIME	"is not a time such as 2027-01-31T09:00:00Z"
#define NOT_IN_CALENDAR	"is not a day and time in the calendar"

/* The weekday is 0 if none was written. */
struct date {
	int year, month, day, weekday;
};

/* Of a date that does not begin with a year of four digits. */
enum date_order { DAY_FIRST, MONTH_FIRST, YEAR_FIRST, NR_DATE_ORDERS };

/* A bit for each order that an option or an earlier date has ruled out. */
struct date_orders {
	unsigned int ruled_out;
};

/* The fault of a date that the orders which are left read differently. */
extern const char *const ambiguous_date;

/* Leaves only dmy, mdy or ymd. */
bool parse_date_order(const char *name, struct date_orders *orders);
/*
 * Returns whether *@text begins like a date. Then it moves past that and rules out the orders
 * that do not fit; or sets *@fault, in words that follow the value.
 */
bool take_date(const char **text, struct date_orders *orders, struct date *date,
	       const char **fault);
/* With no time of day. */
bool is_date_alone(const char *text);

#endif
