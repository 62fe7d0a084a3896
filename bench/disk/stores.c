// SPDX-License-Identifier: MIT
#include <ftw.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <timewheel.h>
#include <unistd.h>

#include "bench/jobs/wire.h"
#include "stores.h"

/* Redis flushes once a second. */
#define SETTLE_NS	(1100 * MS)

static struct timewheel *wheel;
static pid_t keeper;

static void settle(void)
{
	sleep_until(now() + SETTLE_NS);
}

static void wait_a_little_for_keeper(int64_t ns)
{
	require(waitpid(keeper, NULL, WNOHANG) == 0);
	sleep_until(now() + ns);
}

static void wait_until_saved(void)
{
	struct timewheel_status status;

	for (;;) {
		require(timewheel_get_status(wheel, &status) == 0);
		require(!status.counters.keeper_error);
		if (status.counters.keeper == TIMEWHEEL_KEEPER_CURRENT && !status.counters.unsaved)
			return;
		wait_a_little_for_keeper(2 * MS);
	}
}

static void connect_to_wheel(void)
{
	wheel = join_wheel();
}

static void start_keeper(bool syncing)
{
	static const char file[] = FOLDER "/jobs.db";
	static const char *const options[] = {
		"--lease", "60s", "--max-bytes", "1000000000", NULL,
	};

	keeper = spawn((const char *[]){ "timewheel", "-w", WHEEL_NAME, "keep", file, NULL },
		       options);
	while (access("/dev/timewheels/" WHEEL_NAME, F_OK))
		wait_a_little_for_keeper(2 * MS);
	connect_to_wheel();
	wait_until_saved();
}

static void sync_wheel(void)
{
	require(timewheel_sync(wheel) == 0);
}

static void settle_wheel(void)
{
	settle();
	wait_until_saved();
}

void turn_history_off(void)
{
	require(timewheel_tune(wheel, &(struct timewheel_tuning){ TIMEWHEEL_TUNE_HISTORY }) == 0);
}

void signal_keeper(int signal)
{
	require(kill(keeper, signal) == 0);
}

static void crash_wheel(void)
{
	signal_keeper(SIGKILL);
	require(waitpid(keeper, NULL, 0) == keeper);
	text_wheel.close();
}

int64_t keeper_peak_bytes(void)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", keeper);
	return sum_of(path, "VmHWM") * 1024;
}

const struct store kept_wheel = {
	"timewheel", &text_wheel, &binary_wheel, start_keeper, connect_to_wheel, sync_wheel,
	settle_wheel, NULL, crash_wheel,
};

static void start_beanstalkd(bool syncing)
{
	beanstalkd.open((const char *[]){ "-b", FOLDER, syncing ? "-f0" : "-f50", NULL });
}

const struct store logged_beanstalkd = {
	"beanstalkd", &beanstalkd, &beanstalkd, start_beanstalkd, connect_to_server, NULL,
	settle, NULL, stop_server,
};

static void start_redis(bool syncing)
{
	redis.open((const char *[]){ "--dir", FOLDER, "--appendonly", "yes", "--appendfsync",
				     syncing ? "always" : "everysec", NULL });
}

const struct store logged_redis = {
	"Redis", &redis, &redis, start_redis, connect_to_server, NULL,
	settle, compact_redis, stop_server,
};

static int64_t bytes_seen;

static int add_size(const char *path, const struct stat *file, int kind, struct FTW *place)
{
	bytes_seen += file->st_blocks * 512;
	return 0;
}

int64_t folder_bytes(void)
{
	bytes_seen = 0;
	require(nftw(FOLDER, add_size, 4, FTW_PHYS) == 0);
	return bytes_seen;
}

static int remove_one(const char *path, const struct stat *file, int kind, struct FTW *place)
{
	return remove(path);
}

void empty_folder(void)
{
	require(nftw(FOLDER, remove_one, 4, FTW_PHYS | FTW_DEPTH) == 0 || errno == ENOENT);
	require(mkdir(FOLDER, 0700) == 0);
	sync();
}
