// SPDX-License-Identifier: MIT
/* Also runs: test on tsan */
/* Calendars under the sanitizers. tests/tools/calendars.py checks their arithmetic. */
#include <glib.h>

#include "../harness/common.h"

#define THREADS		4
#define NEW_YEAR	(1798761600 * SECOND)	/* 2027 */
#define END		(8394105600 * SECOND)
#define ZONEINFO	"/usr/share/zoneinfo/"

static struct timewheel_calendar *calendar_of(const char *rule, const char *zone)
{
	struct timewheel_calendar *calendar;

	assert_ok(timewheel_calendar_new(&calendar, rule, zone, NULL));
	return calendar;
}

static int64_t first_noon(const char *zone)
{
	struct timewheel_calendar *calendar = calendar_of("0 12 * * *", zone);
	int64_t noon = timewheel_calendar_next(calendar, NEW_YEAR);

	timewheel_calendar_free(calendar);
	return noon - NEW_YEAR;
}

static void *make_and_ask(void *shared)
{
	for (int i = 0; i < 2000; i++) {
		assert_int_equal(first_noon("Asia/Kolkata"), 6 * HOUR + 30 * MINUTE);
		assert_int_equal(first_noon("America/New_York"), 17 * HOUR);
		assert_int_equal(first_noon("Europe/Berlin"), 11 * HOUR);
		assert_int_equal(timewheel_calendar_count(shared, NEW_YEAR, NEW_YEAR + i * HOUR),
				 i);
	}
	return NULL;
}

static void start_threads(pthread_t threads[THREADS], void *(*function)(void *), void *argument)
{
	for (int i = 0; i < THREADS; i++)
		assert_ok(pthread_create(&threads[i], NULL, function, argument));
}

static void join_threads(pthread_t threads[THREADS])
{
	for (int i = 0; i < THREADS; i++)
		assert_ok(pthread_join(threads[i], NULL));
}

TEST(threads_share_calendars_and_zones)
{
	struct timewheel_calendar *shared = calendar_of("@hourly", "Europe/Berlin");
	pthread_t threads[THREADS];

	start_threads(threads, make_and_ask, shared);
	join_threads(threads);
	timewheel_calendar_free(shared);
}

/* Makes an empty folder the current one, and the one that zones come from. */
static char *own_tzdata(void)
{
	char *folder = g_dir_make_tmp(NULL, NULL);

	assert_ok(chdir(folder));
	assert_ok(setenv("TZDIR", folder, 1));
	return folder;
}

#define MANY_NAMES	1500

static void *ask_for_many_names(void *unused)
{
	for (int i = 0; i < 2 * MANY_NAMES; i++) {
		char name[16];

		snprintf(name, sizeof(name), "Zone%d", i % MANY_NAMES);
		assert_int_equal(first_noon(name), 9 * HOUR);
	}
	return NULL;
}

TEST(a_calendar_outlives_a_cache_that_overflows)
{
	struct timewheel_calendar *held = calendar_of("0 12 * * *", "Europe/Berlin"), *gone;
	char *folder = own_tzdata(), name[16];
	pthread_t threads[THREADS];

	for (int i = 0; i < MANY_NAMES; i++) {
		snprintf(name, sizeof(name), "Zone%d", i);
		assert_ok(symlink(ZONEINFO "Etc/GMT-3", name));
	}
	start_threads(threads, ask_for_many_names, NULL);
	join_threads(threads);
	for (int i = 0; i < MANY_NAMES; i++) {
		snprintf(name, sizeof(name), "Zone%d", i);
		assert_ok(unlink(name));
	}
	assert_ok(rmdir(folder));
	assert_int_equal(timewheel_calendar_new(&gone, "@daily", "Europe/Berlin", NULL), -EINVAL);
	assert_int_equal(timewheel_calendar_next(held, NEW_YEAR), NEW_YEAR + 11 * HOUR);
	timewheel_calendar_free(held);
	g_free(folder);
}

TEST(new_calendars_follow_an_update_of_tzdata)
{
	struct timewheel_calendar *old;
	char *folder = own_tzdata();

	assert_ok(symlink(ZONEINFO "Europe/Berlin", "Here"));
	old = calendar_of("0 12 * * *", "Here");
	assert_ok(unlink("Here"));
	assert_ok(symlink(ZONEINFO "America/New_York", "Here"));
	sleep_for(1100 * MS);
	assert_int_equal(first_noon("Here"), 17 * HOUR);
	assert_int_equal(timewheel_calendar_next(old, NEW_YEAR), NEW_YEAR + 11 * HOUR);
	assert_ok(unlink("Here"));
	assert_ok(rmdir(folder));
	timewheel_calendar_free(old);
	g_free(folder);
}

static void assert_damaged(const char *bytes, size_t size)
{
	struct timewheel_calendar *calendar;
	char reason[TIMEWHEEL_REASON_SIZE];

	assert_true(g_file_set_contents_full("Here", bytes, (gssize)size, 0, 0600, NULL));
	assert_int_equal(timewheel_calendar_new(&calendar, "@daily", "Here", reason), -EINVAL);
	assert_non_null(strstr(reason, "'Here' is cut short or damaged"));
	assert_ok(unlink("Here"));
}

TEST(a_damaged_zone_is_an_error_that_names_it)
{
	g_autofree char *folder = own_tzdata();
	g_autofree char *bytes = NULL;
	const size_t count_of_changes = 32;
	gsize size;

	assert_true(g_file_get_contents(ZONEINFO "Europe/Berlin", &bytes, &size, NULL));
	for (size_t kept = 0; kept < size; kept++)
		assert_damaged(bytes, kept);
	/* It ends with ",M10.5.0/3\n", and there is no month 90. */
	bytes[size - strlen("10.5.0/3\n")] = '9';
	assert_damaged(bytes, size);
	bytes[size - strlen("10.5.0/3\n")] = '1';
	bytes[count_of_changes] = 0x7f;
	assert_damaged(bytes, size);
	assert_ok(rmdir(folder));
}

TEST(calendars_run_from_1970_to_2235)
{
	struct timewheel_calendar *calendar = calendar_of("* * * * * *", "Pacific/Auckland");

	assert_int_equal(timewheel_calendar_next(calendar, INT64_MIN), 0);
	assert_int_equal(timewheel_calendar_next(calendar, 0), SECOND);
	assert_int_equal(timewheel_calendar_next(calendar, END - SECOND - 1), END - SECOND);
	assert_int_equal(timewheel_calendar_next(calendar, END - SECOND), -ERANGE);
	assert_int_equal(timewheel_calendar_next(calendar, INT64_MAX), -ERANGE);
	assert_int_equal(timewheel_calendar_count(calendar, INT64_MIN, INT64_MAX), END / SECOND);
	assert_int_equal(timewheel_calendar_count(calendar, INT64_MAX, INT64_MIN), 0);
	assert_int_equal(timewheel_calendar_count(calendar, NEW_YEAR, NEW_YEAR), 0);
	timewheel_calendar_free(calendar);

	calendar = calendar_of("0 0 29 2 *", "America/Adak");
	assert_int_equal(timewheel_calendar_count(calendar, INT64_MIN, INT64_MAX), 64);
	assert_int_equal(timewheel_calendar_next(calendar, END - 24 * HOUR * 1000), -ERANGE);
	timewheel_calendar_free(calendar);
}
