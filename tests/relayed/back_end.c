// SPDX-License-Identifier: MIT
/*
 * Has the suites of ../rules run on relayed wheels, each with a relay and a queue of its own.
 * libpq's environment names a database that has the schema.
 */
#include "../rules/differences.h"
#include "../served/servers.h"

#define BOTH_WAYS	(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE)

const bool wakes_for_own_work, wheels_are_relayed = true;
const uint32_t kind_of_wheels = TIMEWHEEL_KIND_NAMED;

static struct timewheel *wheels[16];
static size_t nr_wheels;

/* A relay that stops would wait for the jobs that the test has left running. */
static void stop_relays(void)
{
	for (size_t i = 0; i < nr_wheels; i++)
		assert_ok(timewheel_clear(wheels[i]));
	stop_servers();
}

static void start_relay(char *name, const struct timewheel_settings *settings)
{
	struct timewheel_tuning tuning = {
		TIMEWHEEL_TUNE_LEASE | TIMEWHEEL_TUNE_ATTEMPTS | TIMEWHEEL_TUNE_BACKOFF |
		TIMEWHEEL_TUNE_BACKOFF_MAX,
		.lease_ns = settings->lease_ns ?: UNWANTED_LEASE,
		.attempts = settings->attempts,
		.backoff_ns = settings->backoff_ns,
		.backoff_max_ns = settings->backoff_max_ns,
	};

	assert_between(nr_wheels, 0, ARRAY_SIZE(wheels) - 1);
	spawn_server(name, (char *[]){ "timewheel-postgres", "relay", name, "-w", name, NULL });
	at_end_of_test(stop_relays);
	assert_ok(timewheel_open_named(&wheels[nr_wheels], name, BOTH_WAYS));
	assert_ok(timewheel_tune(wheels[nr_wheels++], &tuning));
}

int open_wheel(struct timewheel **wheel, const struct timewheel_settings *settings,
	       unsigned int flags)
{
	struct timewheel_status checked;
	char name[32];
	/* The relay takes no settings, so another wheel checks them and fills in the defaults. */
	int err = timewheel_open_in_process(wheel, settings, 0);

	if (err)
		return err;
	assert_ok(timewheel_describe(*wheel, &checked));
	timewheel_close(*wheel);
	snprintf(name, sizeof(name), "queue-%llx", (long long)now());
	start_relay(name, &checked.settings);
	return timewheel_open_named(wheel, name, flags | BOTH_WAYS);
}
