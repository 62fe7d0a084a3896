// SPDX-License-Identifier: MIT
/*
 * Usage: power-cut COMMAND module|server SCENE BOOT SEED WALL_CLOCK_MS
 *
 * Has COMMAND restore the wheel, lists that, and plays a scene until the power
 * goes. It sets the clock, so it is only for the guests that ./run starts.
 */
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "load.h"

struct timewheel *wheel;
static struct client *self;

static void wait_until_caught_up(void)
{
	while (!keeper_is(TIMEWHEEL_KEEPER_CURRENT) || !sync_wheel(self))
		rest(MS);
	record("calm");
}

/* Sets and cancels meanwhile, and may kill the keeper halfway. */
static void meddle_with_restore(void)
{
	int kill_at = rand_r(&self->seed) % 100;

	for (int i = 0; i < 200 && !keeper_is(TIMEWHEEL_KEEPER_CURRENT); i++) {
		change_an_order(self);
		if (i == kill_at)
			replace_keeper(SIGKILL);
		rest(500 * US);
	}
}

static void trouble_keeper(int signal, bool overflow)
{
	record("trouble");
	if (signal == SIGSTOP)
		signal_keeper(SIGSTOP);
	if (overflow)
		overflow_the_feed();
	if (signal == SIGSTOP) {
		rest(100 * MS);
		signal_keeper(SIGCONT);
	} else {
		replace_keeper(signal);
	}
	wait_until_caught_up();
}

int main(int argc, char **argv)
{
	static const int signals[] = { SIGKILL, SIGSTOP, SIGTERM };
	unsigned int boot, seed;
	const char *scene;
	int64_t now_ms;

	if (argc != 7 || access("/run/disk", W_OK))
		errx(2, "this is for tests/power-cut/run to start in a guest");
	scene = argv[3];
	boot = strtoul(argv[4], NULL, 10);
	seed = strtoul(argv[5], NULL, 10);
	now_ms = strtoll(argv[6], NULL, 10);
	if (clock_settime(CLOCK_REALTIME, &(struct timespec){ now_ms / 1000, now_ms % 1000 * MS }))
		err(1, "set the clock");
	if (strcmp(argv[2], "server") == 0)
		setenv("TIMEWHEEL_DIR", "/run/disk", true);
	open_ledger();
	self = new_client(boot, seed);
	start_keeper(argv[1]);
	if (strcmp(scene, "end") != 0)
		start_watching_keeper();

	/* Not at every boot, since a change hides what the last cut did to that order. */
	if (strcmp(scene, "restore") == 0 || strcmp(scene, "trouble") == 0)
		meddle_with_restore();
	while (!keeper_is(TIMEWHEEL_KEEPER_CURRENT))
		rest(MS);
	list_wheel();
	if (strcmp(scene, "end") == 0) {
		signal_keeper(SIGTERM);
		return 0;
	}
	if (!boot)
		place_all_orders(self);
	wait_until_caught_up();
	start_clients(seed, strcmp(scene, "unsynced") != 0 && strcmp(scene, "catch-up") != 0);

	for (unsigned int round = seed;; round++) {
		rest((20 + rand_r(&self->seed) % 40) * MS);
		if (strcmp(scene, "trouble") == 0)
			trouble_keeper(signals[round % 3], false);
		else if (strcmp(scene, "catch-up") == 0)
			trouble_keeper(SIGSTOP, true);
	}
}
