// SPDX-License-Identifier: MIT
/* One line of text a write(), on a private wheel, and the same writes to /dev/null. */
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <timewheel.h>
#include <unistd.h>

#include "engine/words.h"
#include "workload.h"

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
static void improve_lines(const struct run *run, struct line *lines, double best[NR_COSTS])
{
	int wheel = open("/dev/timewheel", O_RDWR);
	struct timewheel_status status;

	require(wheel >= 0);
	for (enum cost step = SET_COST; step < EXPIRY_COST; step++) {
		const struct operation *operations = step == SET_COST ? run->first : run->again;

		for (size_t i = 0; i < run->timers; i++)
			compose(&lines[i], &operations[i], step);
		keep_least(&best[step],
			   cost_of_writing(wheel, lines, run->timers, cost_names[step]));
	}
	require(ioctl(wheel, TIMEWHEEL_IOC_DESCRIBE, &status) == 0);
	require(status.counters.replaced == run->timers);
	require(status.counters.cancelled == run->timers);
	close(wheel);
}

static void measure_lines(size_t timers, int rounds)
{
	struct line *lines = calloc(timers, sizeof(*lines));
	struct run run = prepare(NULL, timers, false);
	double best[NR_COSTS] = {}, best_null = 0;
	int null = open("/dev/null", O_WRONLY);

	require(lines && null >= 0);
	while (rounds--) {
		improve_lines(&run, lines, best);
		keep_least(&best_null, cost_of_writing(null, lines, timers, "null"));
	}
	for (enum cost step = SET_COST; step < EXPIRY_COST; step++)
		result("timewheel, text", cost_names[step], timers, best[step]);
	result("/dev/null", "write", timers, best_null);
	close(null);
	free(lines);
	release(&run);
}

void measure_text(size_t timers)
{
	measure_lines(timers, rounds_for(timers));
}

void profile_text(size_t timers)
{
	measure_lines(timers, 1);
}
