// SPDX-License-Identifier: MIT
/* One line of text a write(), on a private wheel, and the same writes to /dev/null. */
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <timewheel.h>
#include <unistd.h>

#include "engine/words.h"
#include "workload.h"

#define NULL_WRITES	20000

struct line {
	char text[47];
	uint8_t length;
};

/* "set 4611686018427387904 1234567ms" or "cancel 4611686018427387904" */
static void compose(struct line *line, const struct operation *operation, enum cost step)
{
	char *to = stpcpy(line->text, step == CANCEL_COST ? "cancel " : "set ");

	to = tw_put_number(to, operation->id);
	if (step != CANCEL_COST)
		to = stpcpy(tw_put_number(stpcpy(to, " "), operation->ns / MS), "ms");
	*to++ = '\n';
	line->length = to - line->text;
}

static double cost_of_writing(int file, const struct line *lines, size_t count, const char *name)
{
	int64_t took;

	name_samples(name);
	took = -now();
	for (const struct line *line = lines; line < lines + count; line++)
		require(write(file, line->text, line->length) == line->length);
	took += now();
	name_samples("bench");
	return (double)took / (double)count;
}

/* The lines are made beforehand, so making them is not counted. */
void measure_text(size_t timers)
{
	int wheel = open("/dev/timewheel", O_RDWR), null = open("/dev/null", O_WRONLY);
	struct line *lines = calloc(timers, sizeof(*lines));
	struct run run = prepare(NULL, timers, false);
	struct timewheel_status status;

	require(wheel >= 0 && null >= 0 && lines);
	for (enum cost step = SET_COST; step < EXPIRY_COST; step++) {
		for (size_t i = 0; i < timers; i++)
			compose(&lines[i], step == SET_COST ? &run.first[i] : &run.again[i], step);
		result("timewheel, text", cost_names[step], timers,
		       cost_of_writing(wheel, lines, timers, cost_names[step]));
	}
	require(ioctl(wheel, TIMEWHEEL_IOC_STATUS, &status) == 0);
	require(status.counters.replaced == timers && status.counters.cancelled == timers);
	result("/dev/null", "write", timers,
	       cost_of_writing(null, lines, timers < NULL_WRITES ? timers : NULL_WRITES, "null"));
	close(wheel);
	close(null);
	free(lines);
	release(&run);
}
