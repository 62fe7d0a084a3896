// SPDX-License-Identifier: MIT
/*
 * Usage: kills COUNT [COMMAND]
 *
 * Kills a server that often while writers and workers use it, and keeps a ledger of every job.
 * Runs: test on host with 200
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ledger.h"

#define WHEEL		"orders"
#define WRITERS		3
#define WORKERS		6
#define BOTH_WAYS	(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE)
/* A job whose delivery was cut off comes again after this. */
#define LEASE		"10s"

static char *folder;
static atomic_bool writing = true;
static pid_t server;

static int below(int limit)
{
	return (int)(random() % limit);
}

static void check(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, strerror(-result));
}

/* It ends with this process, however that ends. Of what it says, only failures matter. */
static void start_server(const char *command)
{
	server = fork();
	check(server < 0 ? -errno : 0, "fork");
	if (server)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
	execl(command, command, "serve", WHEEL, "--lease", LEASE, NULL);
	_exit(127);
}

static void kill_server(void)
{
	int status;

	kill(server, SIGKILL);
	waitpid(server, &status, 0);
	if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
		errx(1, "the server ended by itself, with status %#x", status);
}

static struct timewheel *await_server(unsigned int flags)
{
	struct timewheel *wheel;

	while (timewheel_open_named(&wheel, WHEEL, flags)) {
		if (waitpid(server, NULL, WNOHANG))
			errx(1, "the server did not start");
		usleep(2000);
	}
	return wheel;
}

static size_t any_size(void)
{
	int kind = below(1000);

	return below(kind < 950 ? 100 : kind < 998 ? 3000 : TIMEWHEEL_PAYLOAD_MAX);
}

/* A job with an empty payload may be cancelled, a little later. Others may be set again. */
static void *write_jobs(void *wheel)
{
	struct entry *doomed[64] = {}, *entry;

	while (writing) {
		struct entry **slot = &doomed[below(64)];
		bool is_doomed = !below(3);
		int err = ledger_set(wheel, &entry, NULL, below(is_doomed ? 900 : 200) * MS,
				     is_doomed ? 0 : 1 + any_size());

		if (!err && is_doomed) {
			if (*slot)
				ledger_cancel(wheel, *slot);
			*slot = entry;
		}
		usleep(err ? 2000 : below(4) ? 0 : below(4000));
	}
	return NULL;
}

/* Some take long enough to meet a kill, and some of those set their own key for at once. */
static void handle(struct timewheel *wheel, const struct timewheel_job *job)
{
	struct entry *entry = ledger_begin_run(job), *again;

	if (job->payload_size && !below(200)) {
		if (below(2))
			ledger_set(wheel, &again, entry->first, 0, 1 + any_size());
		usleep(below(200000));
	}
	ledger_end_run(entry);
}

static void *work(void *wheel)
{
	struct timewheel_worker_settings settings = TIMEWHEEL_WORKER_DEFAULTS;
	struct timewheel_worker *worker;
	struct timewheel_step step;
	int result;

	settings.concurrency = 4;
	while ((result = timewheel_worker_new(&worker, wheel, &settings)) == -ECONNREFUSED ||
	       result == -ECONNRESET)
		usleep(2000);
	check(result, "start a worker");
	for (;;) {
		result = timewheel_worker_next(worker, &step);
		if (result == -EAGAIN) {
			poll(&(struct pollfd){ timewheel_worker_fd(worker), POLLIN }, 1, -1);
			continue;
		}
		if (result != 1 || step.kind != TIMEWHEEL_STEP_RUN)
			errx(1, "a worker got %d, with a step of kind %u", result, step.kind);
		handle(wheel, step.job);
		result = timewheel_worker_finish(worker, step.receipt, TIMEWHEEL_OUTCOME_DONE);
		if (result != TIMEWHEEL_OUTCOME_DONE)
			errx(1, "a worker's answer gave %d", result);
	}
}

static void await_empty_wheel(struct timewheel *wheel)
{
	struct timewheel_status status;

	for (int64_t end = now() + 120000 * MS; now() < end; usleep(100000)) {
		check(timewheel_describe(wheel, &status), "look at the wheel");
		if (!(status.counters.pending + status.counters.due + status.counters.leased))
			return;
	}
	errx(1, "jobs are left that no worker gets");
}

static int remove_file(const char *path, const struct stat *file, int kind, struct FTW *place)
{
	return remove(path);
}

static void remove_folder(void)
{
	nftw(folder, remove_file, 4, FTW_DEPTH | FTW_PHYS);
}

int main(int argc, char **argv)
{
	const char *command = argc > 2 ? argv[2] : "build/timewheel";
	long kills = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	pthread_t threads[WRITERS + WORKERS];
	struct timewheel *wheel;

	folder = strdup("/var/tmp/timewheel-kills-XXXXXX");
	if (kills < 1 || !folder || !mkdtemp(folder))
		errx(2, "usage: kills COUNT [COMMAND]");
	atexit(remove_folder);
	setenv("TIMEWHEEL_DIR", folder, true);
	srandom(now());
	start_server(command);
	wheel = await_server(BOTH_WAYS);
	for (int i = 0; i < WRITERS; i++)
		check(-pthread_create(&threads[i], NULL, write_jobs, wheel), "start a writer");
	for (int i = WRITERS; i < WRITERS + WORKERS; i++)
		check(-pthread_create(&threads[i], NULL, work,
				      await_server(BOTH_WAYS | TIMEWHEEL_OPEN_NONBLOCK)),
		      "start a worker");

	/* Besides those under load, every tenth time one more comes amid the start. */
	for (long i = 0; i < kills; i++) {
		usleep(10000 + below(250000));
		kill_server();
		if (i % 10 == 0) {
			start_server(command);
			usleep(below(30000));
			kill_server();
		}
		start_server(command);
		timewheel_close(await_server(TIMEWHEEL_OPEN_WRITE));
	}
	writing = false;
	for (int i = 0; i < WRITERS; i++)
		pthread_join(threads[i], NULL);
	await_empty_wheel(wheel);
	ledger_close();
	return 0;
}
