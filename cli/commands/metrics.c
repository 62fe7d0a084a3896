// SPDX-License-Identifier: MIT
/* metrics: the named wheels in Prometheus's text format, from sysfs, which anyone may read. */
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "program/messages.h"
#include "cli/wheel.h"
#include "engine/words.h"

#define FILE_SIZE	4096

enum kind { LEVEL, NANOSECONDS, KEEPER_STATE, TOTAL, HISTOGRAM };

static const struct metric {
	const char *file, *name;
	enum kind kind;
	const char *help;	/* NULL if it goes on with the metric above */
	const char *labels;
} metrics[] = {
	{ "pending", "timers", LEVEL, "Timers held, by state.", ",state=\"pending\"" },
	{ "due", "timers", LEVEL, NULL, ",state=\"due\"" },
	{ "leased", "timers", LEVEL, NULL, ",state=\"leased\"" },
	{ "dead", "timers", LEVEL, NULL, ",state=\"dead\"" },
	{ "max", "max_timers", LEVEL, "The most timers that the wheel may hold." },
	{ "stored_bytes", "stored_bytes", LEVEL, "Size of the keys and payloads held." },
	{ "max_bytes", "max_stored_bytes", LEVEL, "The limit on keys and payloads together." },
	{ "bytes", "memory_bytes", LEVEL, "Kernel memory held." },
	{ "paused", "paused", LEVEL, "1 while the wheel is paused." },
	{ "oldest_due_ns", "oldest_due_seconds", NANOSECONDS,
	  "How long the next event has waited for a reader." },
	{ "keeper", "keeper", KEEPER_STATE, "1 for the state that the wheel's keeper is in." },
	{ "keeper_error", "keeper_errno", LEVEL, "Why the keeper cannot write, or 0." },
	{ "unsaved", "unsaved_changes", LEVEL, "Changes of a kept wheel that are not on disk." },
	{ "unsaved_ns", "unsaved_seconds", NANOSECONDS, "Age of the oldest change not on disk." },
	{ "set", "set_total", TOTAL, "Timers set." },
	{ "replaced", "replaced_total", TOTAL, "Sets that replaced a timer." },
	{ "cancelled", "cancelled_total", TOTAL, "Timers removed by cancel or clear." },
	{ "delivered", "delivered_total", TOTAL, "Events read." },
	{ "redelivered", "redelivered_total", TOTAL, "Events read with an attempt above 1." },
	{ "acked", "acked_total", TOTAL, "Events acknowledged." },
	{ "retried", "retried_total", TOTAL, "Events that a reader asked to have retried." },
	{ "abandoned", "abandoned_total", TOTAL, "Occurrences of periodic timers given up." },
	{ "refused", "refused_total", TOTAL, "Requests refused." },
	{ "behind", "behind_total", TOTAL, "Times the wheel fell behind for lack of CPU." },
	{ "lateness", "lateness_seconds", HISTOGRAM, "How long events waited for a reader." },
};

struct sample {
	const char *wheel;			/* needs no escaping: the module checks names */
	char *texts[G_N_ELEMENTS(metrics)];	/* NULL for a file that an older module lacks */
};

static void check_unless_gone(const char *wheel)
{
	if (errno != ENOENT && errno != ENODEV)
		fail(EXIT_REFUSED, "cannot read " SYSFS_PREFIX "%s: %s", wheel, strerror(errno));
}

/* For g_free(). NULL if the file or its wheel is not there. */
static char *read_file(const char *wheel, int folder, const char *name)
{
	int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
	char text[FILE_SIZE];
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text));

	if (size < 0)
		check_unless_gone(wheel);
	if (fd >= 0)
		close(fd);
	return size < 0 ? NULL : g_strndup(text, size);
}

/* The driver core adds this file after a device's own, and removes it before them. */
static bool is_whole(int folder)
{
	return faccessat(folder, "dev", F_OK, 0) == 0;
}

static void clear_sample(struct sample *sample)
{
	for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++)
		g_clear_pointer(&sample->texts[i], g_free);
}

/*
 * Leaves @sample empty if the wheel is coming or going. The open folder keeps
 * out a new wheel of the same name.
 */
static void take_sample(const char *path, struct sample *sample)
{
	int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	sample->wheel = path + strlen(SYSFS_PREFIX);
	if (folder < 0) {
		check_unless_gone(sample->wheel);
		return;
	}
	if (is_whole(folder))
		for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++)
			sample->texts[i] = read_file(sample->wheel, folder, metrics[i].file);
	if (!is_whole(folder))
		clear_sample(sample);
	close(folder);
}

/* The file has "BOUND_NS EVENTS" for each bucket alone, the last bound "inf", then "sum_us N". */
static void print_histogram(const char *name, const char *wheel, char *text)
{
	unsigned long long events = 0;

	for (char *line; (line = strsep(&text, "\n")) && strchr(line, ' ');) {
		const char *bound = strsep(&line, " ");
		unsigned long long value = strtoull(line, NULL, 10);

		if (strcmp(bound, "sum_us") == 0) {
			printf("timewheel_%s_sum{wheel=\"%s\"} %.15g\n", name, wheel,
			       (double)value / 1e6);
			continue;
		}
		events += value;
		printf("timewheel_%s_bucket{wheel=\"%s\",le=\"", name, wheel);
		if (strcmp(bound, "inf") == 0)
			printf("+Inf\"} %llu\n", events);
		else
			printf("%.15g\"} %llu\n", strtod(bound, NULL) / 1e9, events);
	}
	printf("timewheel_%s_count{wheel=\"%s\"} %llu\n", name, wheel, events);
}

static void print_keeper_states(const char *name, const char *wheel, const char *word)
{
	for (uint32_t state = 0; state <= TIMEWHEEL_KEEPER_HALF_RESTORED; state++)
		printf("timewheel_%s{wheel=\"%s\",state=\"%s\"} %d\n", name, wheel,
		       tw_keeper_name(state), strcmp(word, tw_keeper_name(state)) == 0);
}

static void print_value(const struct metric *metric, const char *wheel, char *text)
{
	if (metric->kind == KEEPER_STATE) {
		print_keeper_states(metric->name, wheel, g_strchomp(text));
		return;
	}
	if (metric->kind == HISTOGRAM) {
		print_histogram(metric->name, wheel, text);
		return;
	}
	printf("timewheel_%s{wheel=\"%s\"%s} ", metric->name, wheel, metric->labels ?: "");
	if (metric->kind == NANOSECONDS)
		printf("%.15g\n", strtod(text, NULL) / 1e9);
	else
		printf("%llu\n", strtoull(text, NULL, 10));
}

static void print_heading(const char *name, enum kind kind, const char *help)
{
	printf("# HELP timewheel_%s %s\n# TYPE timewheel_%s %s\n", name, help, name,
	       kind == HISTOGRAM ? "histogram" : kind == TOTAL ? "counter" : "gauge");
}

/* The format wants a metric's lines together, so every wheel is read before any is printed. */
static int run_metrics(const struct invocation *call)
{
	struct sample *samples;
	glob_t folders = {};

	if (glob(SYSFS_PREFIX "*", 0, NULL, &folders) == GLOB_NOSPACE)
		check(-ENOMEM, "list the wheels");
	samples = g_new0(struct sample, folders.gl_pathc);
	for (size_t i = 0; i < folders.gl_pathc; i++)
		take_sample(folders.gl_pathv[i], &samples[i]);

	/* No failure, or a collector would go on serving the last figures. */
	print_heading("module_loaded", LEVEL, "1 if the kernel module is loaded.");
	printf("timewheel_module_loaded %d\n", access("/sys/class/timewheel", F_OK) == 0);
	for (size_t m = 0; m < G_N_ELEMENTS(metrics); m++) {
		if (metrics[m].help)
			print_heading(metrics[m].name, metrics[m].kind, metrics[m].help);
		for (size_t i = 0; i < folders.gl_pathc; i++)
			if (samples[i].texts[m])
				print_value(&metrics[m], samples[i].wheel, samples[i].texts[m]);
	}

	for (size_t i = 0; i < folders.gl_pathc; i++)
		clear_sample(&samples[i]);
	g_free(samples);
	globfree(&folders);
	return 0;
}

const struct command metrics_command = {
	.name = "metrics",
	.purpose = "Print the figures of every named wheel for Prometheus.",
	.example = "metrics",
	.run = run_metrics,
};
