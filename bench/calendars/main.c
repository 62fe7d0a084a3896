// SPDX-License-Identifier: MIT
/* Usage: calendars RULE ZONE...   Prints the nanoseconds of CPU time that each call takes. */
#include <err.h>
#include <stdio.h>
#include <time.h>
#include <timewheel.h>

#define NEW_YEAR	(1798761600 * TIMEWHEEL_SECOND)	/* 2027 */
#define CALLS		1000000
#define COUNTS		2000

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static struct timewheel_calendar *calendar_of(const char *rule, const char *zone)
{
	struct timewheel_calendar *calendar;
	char reason[TIMEWHEEL_REASON_SIZE];

	if (timewheel_calendar_new(&calendar, rule, zone, reason))
		errx(1, "cannot make a calendar: %s", reason);
	return calendar;
}

/* Scattered over ten years, as in run. */
static int64_t moment(int64_t call)
{
	return NEW_YEAR + call * 7654321 % 315360000 * TIMEWHEEL_SECOND;
}

static void lap(const char *name, int calls, double *start)
{
	printf("%s %.0f\n", name, (cpu_ns() - *start) / calls);
	*start = cpu_ns();
}

int main(int argc, char **argv)
{
	static struct timewheel_calendar *calendars[1024];
	int nr_zones = argc - 2;
	double start = cpu_ns();

	if (nr_zones < 1 || nr_zones > 1024)
		errx(2, "give a rule and 1 to 1024 zones");
	for (int i = 0; i < nr_zones; i++)
		calendars[i] = calendar_of(argv[1], argv[2 + i]);
	lap("first", nr_zones, &start);
	for (int i = 0; i < CALLS; i++)
		timewheel_calendar_free(calendar_of(argv[1], argv[2 + i % nr_zones]));
	lap("new", CALLS, &start);
	for (int i = 0; i < CALLS; i++)
		if (timewheel_calendar_next(calendars[i % nr_zones], moment(i)) <= moment(i))
			errx(1, "there is no next occurrence");
	lap("next", CALLS, &start);
	for (int i = 0; i < COUNTS; i++)
		if (timewheel_calendar_count(calendars[i % nr_zones], moment(i),
					     moment(i) + 36525 * TIMEWHEEL_DAY) < 1)
			errx(1, "there is no occurrence in 100 years");
	lap("count", COUNTS, &start);
	return 0;
}
