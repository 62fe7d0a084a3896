// SPDX-License-Identifier: MIT
/* save: a wheel into a file that is replaced whole or not at all. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/clock.h"
#include "cli/command.h"
#include "cli/formats/report.h"
#include "cli/formats/saved.h"
#include "cli/messages.h"
#include "cli/wheel.h"

struct gathering {
	struct batch *batch;
	int64_t wall_offset;
};

static void gather(const struct timewheel_timer *timer, void *context)
{
	struct gathering *gathering = context;
	int64_t deadline = timer->deadline_ns + gathering->wall_offset;
	struct batch_timer copy = {
		.line = gathering->batch->count,
		.flags = TIMEWHEEL_WALL_CLOCK,
		.id = timer->id,
		.when_ns = deadline < 0 ? 0 : deadline,
		.period_ns = timer->period_ns,
		.data = timer->data,
	};
	struct fault fault;

	if (!batch_add(gathering->batch, &copy, &fault))
		check(-ENOMEM, "save the wheel");
}

static void read_wheel(const struct invocation *call, struct saved *saved)
{
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_READ);
	struct stat node = { .st_uid = geteuid(), .st_gid = getegid(), .st_mode = 0600 };
	struct gathering gathering = { &saved->batch };

	if (call->options[OPTION_WHEEL] && fstat(timewheel_fd(wheel), &node))
		check(-errno, "look at the wheel's node");
	saved->uid = node.st_uid;
	saved->gid = node.st_gid;
	saved->mode = node.st_mode & 0777;
	saved->settings = status_of(wheel).settings;
	gathering.wall_offset = wall_clock_offset(saved->settings.clock);
	visit_timers(wheel, gather, &gathering);
	timewheel_close(wheel);

	/* A listing runs from the newest timer back; equal deadlines go oldest first. */
	batch_drop_repeats(&saved->batch);
	for (size_t i = 0; i < saved->batch.count; i++)
		saved->batch.timers[i].line = ~saved->batch.timers[i].line;
	batch_sort_by_deadline(&saved->batch);
}

/* A new file is private, since ids and data are; an old one keeps its permissions. */
static int write_and_close(int fd, const struct stat *old, const struct saved *saved)
{
	FILE *file = fdopen(fd, "w");
	int err = 0;

	if (!file)
		return errno;
	if (old && fchown(fd, old->st_uid, old->st_gid) == 0)
		fchmod(fd, old->st_mode & 0777);
	saved_write(file, saved);
	if (fflush(file) || ferror(file) || fsync(fd))
		err = errno;
	if (fclose(file) && !err)
		err = errno;
	return err;
}

static int sync_folder_of(char *path)
{
	int fd = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC), err;

	if (fd < 0)
		return errno == EACCES ? 0 : errno;
	err = fsync(fd) && errno != EINVAL ? errno : 0;
	close(fd);
	return err;
}

static void replace_file(const char *path, const struct saved *saved)
{
	char *target = realpath(path, NULL) ?: strdup(path), *draft;
	struct stat old;
	bool exists = stat(path, &old) == 0;
	sigset_t all, before;
	int fd, err;

	if (exists && !S_ISREG(old.st_mode))
		fail(EXIT_BAD_INPUT, "'%s' is not an ordinary file; name one to save to", path);
	if (!target || asprintf(&draft, "%s.XXXXXX", target) < 0)
		fail(EXIT_REFUSED, "cannot save the wheel: %s", explain(-ENOMEM));

	/* So that an interrupt leaves no draft behind. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	fd = mkostemp(draft, O_CLOEXEC);
	err = fd < 0 ? errno : write_and_close(fd, exists ? &old : NULL, saved);
	if (!err && rename(draft, target))
		err = errno;
	if (err && fd >= 0)
		unlink(draft);
	if (err)
		fail(EXIT_REFUSED, "cannot write '%s': %s. Any earlier file is untouched; check "
		     "that the folder exists, is writable and has room.", path, strerror(err));
	sigprocmask(SIG_SETMASK, &before, NULL);

	err = sync_folder_of(target);
	if (err)
		fail(EXIT_REFUSED, "'%s' may not have reached the disk: %s", path, strerror(err));
	free(draft);
	free(target);
}

static int run_save(const struct invocation *call)
{
	struct saved saved = {};
	size_t count;

	if (strcmp(call->operands[0], "-") == 0)
		fail(EXIT_BAD_INPUT, "save cannot write to a stream; name a file");
	read_wheel(call, &saved);
	replace_file(call->operands[0], &saved);
	count = saved.batch.count;
	if (call->options[OPTION_JSON]) {
		struct json_object *report = report_new();

		report_number(report, "timers", count);
		report_print(report);
	} else {
		printf("saved %zu timer%s\n", count, plural(count));
	}
	batch_free(&saved.batch);
	return 0;
}

const struct command save_command = {
	.name = "save",
	.usage = "FILE",
	.purpose = "Write the settings and timers to a file.",
	.example = "-w orders save orders.wheel",
	.least_operands = 1,
	.most_operands = 1,
	.takes = { [OPTION_WHEEL] = true, [OPTION_JSON] = true },
	.run = run_save,
};
