// SPDX-License-Identifier: MIT
/* save: a wheel into a file that is replaced whole or not at all. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/clock.h"
#include "cli/command.h"
#include "cli/formats/report.h"
#include "cli/formats/saved.h"
#include "cli/messages.h"
#include "cli/replacing.h"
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

static void write_saved(FILE *file, const void *saved)
{
	saved_write(file, saved);
}

static int run_save(const struct invocation *call)
{
	struct saved saved = {};
	size_t count;

	if (strcmp(call->operands[0], "-") == 0)
		fail(EXIT_BAD_INPUT, "save cannot write to a stream; name a file");
	read_wheel(call, &saved);
	replace_file(call->operands[0], write_saved, &saved);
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
