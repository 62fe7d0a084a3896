// SPDX-License-Identifier: MIT
/* save: a wheel into a file that is replaced whole or not at all. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/clock.h"
#include "cli/command.h"
#include "cli/formats/report.h"
#include "cli/formats/saved.h"
#include "cli/formats/sorting.h"
#include "program/messages.h"
#include "cli/replacing.h"
#include "cli/wheel.h"

struct gathering {
	struct batch *batch;
	int64_t wall_offset;
	bool is_realtime, needs_format_2;
};

static void gather(struct gathering *gathering, const struct timewheel_job *job)
{
	/* No worker will answer for a lease, so that timer is due at its deadline. */
	bool waits = job->state != TIMEWHEEL_STATE_LEASED && job->due_ns > job->deadline_ns;
	bool is_pending = job->state == TIMEWHEEL_STATE_PENDING;
	bool is_delay = gathering->is_realtime && !(job->flags & TIMEWHEEL_RECORD_WALL);
	int64_t wall_offset = wall_offset_of(job, gathering->wall_offset);
	struct batch_job rest = {
		.due_ns = waits ? MAX(job->due_ns + wall_offset, 0) : 0,
		.count = job->count,
		.attempt = job->count ? job->attempt : 0,
		.state = job->state == TIMEWHEEL_STATE_DEAD ? job->state : 0,
		.key = job->key,
		.key_size = job->has_id ? 0 : strlen(job->key),
		.payload = job->payload,
		.payload_size = job->payload_size,
		.series = job->series,
	};
	struct batch_timer timer = {
		/* A listing runs from the newest timer back; equal deadlines go oldest first. */
		.line = ~gathering->batch->count,
		.flags = TIMEWHEEL_WALL_CLOCK | (is_delay ? TIMEWHEEL_CONVERT_ONCE : 0),
		.id = job->id,
		.when_ns = MAX(job->deadline_ns + wall_offset, 0),
		.period_ns = job->period_ns,
		.data = job->data,
		.job = &rest,
	};
	struct fault fault;

	gathering->needs_format_2 |= rest.key_size || rest.payload_size || rest.state ||
				     rest.series || (is_pending && (waits || job->count));
	if (!batch_add(gathering->batch, &timer, &fault))
		check(-ENOMEM, "save the wheel");
}

/* Not by visit_jobs(), which would keep every key a second time. */
static void gather_all(struct timewheel *wheel, struct gathering *gathering)
{
	struct timewheel_job *jobs;
	uint64_t cursor = 0;
	struct fault fault;
	int count;

	while ((count = timewheel_list_jobs(wheel, &cursor, &jobs, SIZE_MAX, 0)) > 0) {
		for (int i = 0; i < count; i++)
			gather(gathering, &jobs[i]);
		free(jobs);
	}
	check(count, "list the timers");
	if (!batch_drop_repeats(gathering->batch, &fault))
		check(-ENOMEM, "save the wheel");
}

static void read_wheel(const struct invocation *call, struct saved *saved)
{
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_READ);
	struct stat node = { .st_uid = geteuid(), .st_gid = getegid(), .st_mode = 0600 };
	struct timewheel_status status = status_of(wheel);
	struct gathering gathering = {
		.batch = &saved->batch,
		.wall_offset = wall_clock_offset(status.settings.clock),
		.is_realtime = status.settings.clock == TIMEWHEEL_CLOCK_REALTIME,
	};

	if (call->options[OPTION_WHEEL] && fstat(timewheel_fd(wheel), &node))
		check(-errno, "look at the wheel's node");
	saved->uid = node.st_uid;
	saved->gid = node.st_gid;
	saved->mode = node.st_mode & 0777;
	saved->settings = status.settings;
	saved->paused = status.counters.paused;
	gather_all(wheel, &gathering);
	timewheel_close(wheel);

	/* Leases alone are no reason for a file that the first release cannot read. */
	if (!gathering.needs_format_2 && !status.counters.retried &&
	    saved_settings_are_plain(saved))
		batch_drop_jobs(&saved->batch);
	check(sort_by_due_time(&saved->batch), "sort the timers");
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
