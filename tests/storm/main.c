// SPDX-License-Identifier: MIT
/* Runs: test on debug with 20; all on 6.1 rt newest with 20; all on debug kcsan with 600 */
/*
 * Usage, in a guest: storm SECONDS [SEED]
 *
 * Everything at once, in rounds. Each has a ledger on one kind of wheel; a relay, chaos
 * and a scene on others; steps of the system clock and a CPU going away. It ends with the
 * module loaded anew. However few the seconds, there are rounds enough for every feature.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "storm.h"

#define OPEN_FLAGS	(READ_WRITE | TIMEWHEEL_OPEN_NONBLOCK)
#define LEDGER_USER	1000

/* Of the ledger's wheel and its traffic. A user wheel has no settings. */
enum trait {
	LEASE = 1, JOBS = 2, CLEARING = 4, REALTIME = 8,
	LONG = 16,	/* it outlasts the wait before memory is compacted */
	ALL_TRAITS = 31
};

static const struct round {
	uint32_t kind;
	unsigned int traits;
	scene_fn *scene;
} fixed_rounds[] = {
	{ TIMEWHEEL_KIND_NAMED, JOBS | LEASE, text_scene },
	{ TIMEWHEEL_KIND_PRIVATE, JOBS | LEASE | REALTIME | LONG, growth_scene },
	{ TIMEWHEEL_KIND_USER, 0, restore_scene },
	{ TIMEWHEEL_KIND_NAMED, LEASE | REALTIME | CLEARING, flood_scene },
	{ TIMEWHEEL_KIND_NAMED, JOBS | LONG, series_scene },
};

#define NR_FIXED	ARRAY_SIZE(fixed_rounds)

/* The fixed rounds take turns with as many random ones. */
static struct round choose_round(unsigned int number, unsigned int *seed)
{
	struct round round = fixed_rounds[number % NR_FIXED];

	if (number / NR_FIXED % 2) {
		round.kind = TIMEWHEEL_KIND_PRIVATE + below(seed, 3);
		round.traits = below(seed, ALL_TRAITS + 1);
	}
	return round;
}

static struct timewheel *open_wheel(struct round round, unsigned int *seed)
{
	struct timewheel_settings settings = {
		.tick_ns = 10000 << below(seed, 10),
		.slots = 8 << below(seed, 6),
		.clock = round.traits & REALTIME ? TIMEWHEEL_CLOCK_REALTIME : below(seed, 2),
		.lease_ns = round.traits & LEASE ? 20 * TIMEWHEEL_MILLISECOND : 0,
	};
	struct timewheel *wheel;

	if (settings.lease_ns && round.traits & JOBS) {
		settings.attempts = 1 + below(seed, 4);
		settings.backoff_ns = below(seed, 3) * TIMEWHEEL_MILLISECOND;
	}
	if (round.kind == TIMEWHEEL_KIND_NAMED) {
		require(timewheel_create_named(TRAFFIC_WHEEL, &settings, 0, 0, 0) == 0);
		require(timewheel_open_named(&wheel, TRAFFIC_WHEEL, OPEN_FLAGS) == 0);
	} else if (round.kind == TIMEWHEEL_KIND_PRIVATE) {
		require(timewheel_open_private(&wheel, &settings, OPEN_FLAGS) == 0);
	} else {
		require(chmod("/dev/timewheel", 0666) == 0 && seteuid(LEDGER_USER) == 0);
		require(timewheel_open_user(&wheel, OPEN_FLAGS) == 0);
		require(seteuid(0) == 0);
	}
	return wheel;
}

static pid_t start_chaos(unsigned int seed)
{
	pid_t child = child_fork();

	if (!child)
		chaos_work(seed);
	return child;
}

/* The round waits for it, so it gets about half of the CPUs and not a tenth. */
static pid_t start_scene(scene_fn *scene, unsigned int seed)
{
	pid_t child = child_fork();

	if (!child) {
		require(setpriority(PRIO_PROCESS, 0, -8) == 0);
		scene(seed);
		_exit(0);
	}
	return child;
}

static pid_t start_relay(unsigned int seed, const atomic_bool *stopping)
{
	pid_t child = child_fork();

	if (!child) {
		relay_work(seed, stopping);
		_exit(0);
	}
	return child;
}

static pid_t start_traffic(struct traffic *traffic, int process, unsigned int seed)
{
	pid_t child = child_fork();

	if (!child) {
		traffic_work(traffic, process, seed);
		_exit(0);
	}
	return child;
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
	pid_t opener = child_fork();

	if (!opener)
		for (int i = 0;; i++, usleep(500))
			close(open("/dev/timewheel", i % 2 ? O_RDWR : O_RDONLY));
	timewheel_destroy_named(TRAFFIC_WHEEL, TIMEWHEEL_DESTROY_FORCE);
	timewheel_destroy_named("relay", TIMEWHEEL_DESTROY_FORCE);
	timewheel_destroy_named("chaos", TIMEWHEEL_DESTROY_FORCE);
	timewheel_destroy_user(0, TIMEWHEEL_DESTROY_FORCE);
	timewheel_destroy_user(LEDGER_USER, TIMEWHEEL_DESTROY_FORCE);
	for (; !unload(); usleep(1000))
		require(errno == EWOULDBLOCK && ++tries < 10000);
	require(syscall(SYS_finit_module, module, "", 0) == 0);
	child_end(opener, SIGKILL);
	close(module);
}

/* One short life of chaos. The CPU is away for the third. */
static void run_spell(struct round round, int number, unsigned int *seed)
{
	pid_t chaos = start_chaos(rand_r(seed));

	for (int i = 0; i < (round.traits & LONG ? 9 : 5); i++) {
		usleep(100000);
		clock_step(seed);
	}
	require(!unload());
	if (number == 1 || number == 2)
		plug_cpu(number == 1 ? "0" : "1");
	child_end(chaos, SIGKILL);
}

static void run_round(struct round round, unsigned int *seed)
{
	struct timewheel *wheel = open_wheel(round, seed);
	struct traffic *traffic = traffic_new(wheel, round.traits & JOBS, round.traits & CLEARING);
	atomic_bool *stopping = shared_memory(sizeof(*stopping));
	pid_t relay = start_relay(rand_r(seed), stopping), chaos = start_chaos(rand_r(seed));
	pid_t scene = start_scene(round.scene, rand_r(seed)), workers[TRAFFIC_PROCESSES];
	struct mirror mirror = {};

	for (int i = 0; i < TRAFFIC_PROCESSES; i++)
		workers[i] = start_traffic(traffic, i, rand_r(seed));
	if (round.kind == TIMEWHEEL_KIND_NAMED)
		mirror = mirror_start(TRAFFIC_WHEEL, rand_r(seed));
	for (int i = 0; i < 4 || !child_has_ended(scene) ||
	     !(traffic_has_flowed(traffic) || child_has_ended(workers[0])); i++)
		run_spell(round, i, seed);
	clock_put_right();

	child_end(scene, 0);
	*stopping = true;
	child_end(chaos, SIGKILL);
	child_end(relay, 0);
	traffic_stop(traffic);
	for (int i = 0; i < TRAFFIC_PROCESSES; i++)
		child_end(workers[i], 0);
	if (mirror.process)
		mirror_end(mirror);

	traffic_audit(traffic);
	munmap(stopping, sizeof(*stopping));
	timewheel_close(wheel);
	reload();
}

/* The storm would starve it in the middle of an RCU section. Scans on request still work. */
static void stop_kmemleak_thread(void)
{
	int fd = open("/sys/kernel/debug/kmemleak", O_WRONLY);

	require(fd < 0 || write(fd, "scan=off", 8) == 8);
	close(fd);
}

static void give_up(int signal)
{
	static const char message[] = "storm: a round does not end; a wake-up may be lost\n";

	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(1);
}

/* What is left to chance, such as a revival, gets the fixed rounds a second time if need be. */
static bool needs_more(unsigned int rounds)
{
	return rounds < NR_FIXED || (tally_missing() && rounds < 3 * NR_FIXED);
}

int main(int argc, char **argv)
{
	unsigned int first_seed = argc > 2 ? atoi(argv[2]) : 1, seed = first_seed, rounds = 0;
	int64_t began = timewheel_now(TIMEWHEEL_CLOCK_MONOTONIC), seconds = 0;

	if (argc < 2)
		errx(2, "usage: storm SECONDS [SEED]");
	tally_init();
	clock_init();
	stop_kmemleak_thread();
	signal(SIGALRM, give_up);
	while (seconds < atoi(argv[1]) || needs_more(rounds)) {
		alarm(ROUND_SECONDS);
		run_round(choose_round(rounds++, &seed), &seed);
		seconds = (timewheel_now(TIMEWHEEL_CLOCK_MONOTONIC) - began) / TIMEWHEEL_SECOND;
	}
	printf("# seed %u: %u rounds in %d s", first_seed, rounds, (int)seconds);
	tally_print();
	if (tally_missing())
		errx(1, "there were no %s", tally_missing());
	return 0;
}
