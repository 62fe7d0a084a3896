// SPDX-License-Identifier: MIT
/*
 * Usage, in a guest: storm SECONDS [SEED]
 *
 * Everything at once, in rounds. Each has a ledger on one kind of wheel, a relay and
 * chaos on others, and a CPU going away; and ends with the module loaded anew.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "storm.h"

#define OPEN_FLAGS	(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE | TIMEWHEEL_OPEN_NONBLOCK)
#define LEDGER_USER	1000

static bool has_jobs(int round)
{
	return round % 4 < 2;
}

static struct timewheel *open_wheel(int round, unsigned int *seed)
{
	struct timewheel_settings settings = {
		.tick_ns = 10000 << below(seed, 10),
		.slots = 8 << below(seed, 6),
		.clock = below(seed, 2),
		.lease_ns = round / 3 % 2 ? 0 : 20 * TIMEWHEEL_MILLISECOND,
	};
	struct timewheel *wheel;

	if (settings.lease_ns && has_jobs(round)) {
		settings.attempts = 1 + below(seed, 4);
		settings.backoff_ns = below(seed, 3) * TIMEWHEEL_MILLISECOND;
	}
	if (round % 3 == 0) {
		require(timewheel_create_named("ledger", &settings, 0, 0, 0) == 0);
		require(timewheel_open_named(&wheel, "ledger", OPEN_FLAGS) == 0);
	} else if (round % 3 == 1) {
		require(timewheel_open_private(&wheel, &settings, OPEN_FLAGS) == 0);
	} else {
		require(chmod("/dev/timewheel", 0666) == 0 && seteuid(LEDGER_USER) == 0);
		require(timewheel_open_user(&wheel, OPEN_FLAGS) == 0);
		require(seteuid(0) == 0);
	}
	return wheel;
}

static pid_t start_chaos(unsigned int seed, atomic_ulong *calls)
{
	pid_t child = fork();

	require(child >= 0);
	if (!child)
		chaos_work(seed, calls);
	return child;
}

static pid_t start_relay(unsigned int seed, const atomic_bool *stopping, atomic_ulong *laps)
{
	pid_t child = fork();

	require(child >= 0);
	if (!child) {
		relay_work(seed, stopping, laps);
		_exit(0);
	}
	return child;
}

static void end_with(pid_t child, int wanted)
{
	int status;

	if (wanted)
		kill(child, wanted);
	require(waitpid(child, &status, 0) == child && status == wanted);
}

static void plug_cpu(const char *online)
{
	int fd = open("/sys/devices/system/cpu/cpu1/online", O_WRONLY);

	require(write(fd, online, 1) == 1);
	close(fd);
}

static bool unload(void)
{
	return syscall(SYS_delete_module, "timewheel", O_NONBLOCK) == 0;
}

/* Unloads while a process still opens and closes, so that the two race. */
static void reload(void)
{
	int module = open("/run/timewheel.ko", O_RDONLY), tries = 0;
	pid_t opener = fork();

	require(opener >= 0);
	if (!opener)
		for (int i = 0;; i++, usleep(500))
			close(open("/dev/timewheel", i % 2 ? O_RDWR : O_RDONLY));
	timewheel_destroy_named("ledger", TIMEWHEEL_DESTROY_FORCE);
	timewheel_destroy_named("relay", TIMEWHEEL_DESTROY_FORCE);
	timewheel_destroy_named("chaos", TIMEWHEEL_DESTROY_FORCE);
	timewheel_destroy_user(0, TIMEWHEEL_DESTROY_FORCE);
	timewheel_destroy_user(LEDGER_USER, TIMEWHEEL_DESTROY_FORCE);
	for (; !unload(); usleep(1000))
		require(errno == EWOULDBLOCK && ++tries < 10000);
	require(syscall(SYS_finit_module, module, "", 0) == 0);
	end_with(opener, SIGKILL);
	close(module);
}

static void run_round(int round, unsigned int *seed, struct totals *totals)
{
	struct timewheel *wheel = open_wheel(round, seed);
	struct traffic *traffic = traffic_new(wheel, has_jobs(round), round / 6 % 2);
	atomic_bool *stopping = shared_memory(sizeof(*stopping));
	pid_t relay = start_relay(rand_r(seed), stopping, &totals->laps);
	atomic_ulong *calls = &totals->random_calls;
	pid_t workers[TRAFFIC_PROCESSES], chaos[2];

	for (int i = 0; i < TRAFFIC_PROCESSES; i++) {
		unsigned int own_seed = rand_r(seed);

		workers[i] = fork();
		require(workers[i] >= 0);
		if (!workers[i]) {
			traffic_work(traffic, i, own_seed);
			_exit(0);
		}
	}
	chaos[0] = start_chaos(rand_r(seed), calls);
	for (int i = 0; i < 4; i++) {
		chaos[1] = start_chaos(rand_r(seed), calls);
		/* Some rounds outlast the wait before memory is compacted. */
		usleep(round % 4 == 1 ? 950000 : 500000);
		require(!unload());
		if (i == 1 || i == 2)
			plug_cpu(i == 1 ? "0" : "1");
		end_with(chaos[1], SIGKILL);
	}
	*stopping = true;
	end_with(chaos[0], SIGKILL);
	end_with(relay, 0);
	traffic_stop(traffic);
	for (int i = 0; i < TRAFFIC_PROCESSES; i++)
		end_with(workers[i], 0);

	traffic_audit(traffic, totals);
	munmap(stopping, sizeof(*stopping));
	timewheel_close(wheel);
	reload();
}

int main(int argc, char **argv)
{
	struct totals *totals = shared_memory(sizeof(*totals));
	unsigned int first_seed = argc > 2 ? atoi(argv[2]) : 1, seed = first_seed;
	int64_t end = timewheel_now(TIMEWHEEL_CLOCK_MONOTONIC);
	int rounds = 0;

	if (argc < 2)
		errx(2, "usage: storm SECONDS [SEED]");
	end += atoi(argv[1]) * (int64_t)TIMEWHEEL_SECOND;
	while (timewheel_now(TIMEWHEEL_CLOCK_MONOTONIC) < end)
		run_round(rounds++, &seed, totals);
	printf("# seed %u: %d rounds, %lu timers, %lu periodic events, %lu retries, ",
	       first_seed, rounds, totals->timers, totals->periodic_events, totals->retries);
	printf("%lu revivals, %lu laps, %lu calls\n", totals->revivals, totals->laps,
	       totals->random_calls);
	return !totals->timers || !totals->periodic_events || !totals->retries ||
	       !totals->revivals || !totals->laps || !totals->random_calls;
}
