// SPDX-License-Identifier: MIT
/* metrics: the named wheels in Prometheus's text format. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/figures.h"
#include "lib/served.h"
#include "lib/vocabulary.h"

enum kind { LEVEL, MILLISECONDS, NANOSECONDS, KEEPER_STATE, RELAY_STATE, TOTAL, HISTOGRAM };

/* What a figure is of, where the wheel is relayed. */
enum scope {
	QUEUE,
	HOST,
	NOTHING,
	NO_LIMIT,	/* infinite and not absent, since rules tell by it that a wheel exists */
};

static const struct metric {
	const char *file, *name;
	enum kind kind;
	enum scope scope;
	const char *help;	/* NULL if it goes on with the metric above */
	const char *labels;
} metrics[] = {
	{ "pending", "timers", LEVEL, QUEUE, "Timers held, by state.", ",state=\"pending\"" },
	{ "due", "timers", LEVEL, QUEUE, NULL, ",state=\"due\"" },
	{ "leased", "timers", LEVEL, QUEUE, NULL, ",state=\"leased\"" },
	{ "dead", "timers", LEVEL, QUEUE, NULL, ",state=\"dead\"" },
	{ "max", "max_timers", LEVEL, NO_LIMIT, "The most timers that the wheel may hold." },
	{ "stored_bytes", "stored_bytes", LEVEL, NOTHING,
	  "Size of the keys, payloads and errors held." },
	{ "max_bytes", "max_stored_bytes", LEVEL, NO_LIMIT,
	  "The limit on keys and payloads together." },
	{ "bytes", "memory_bytes", LEVEL, HOST, "Memory that the wheel holds." },
	{ "paused", "paused", LEVEL, QUEUE, "1 while the wheel is paused." },
	{ "oldest_due_ns", "oldest_due_seconds", NANOSECONDS, QUEUE,
	  "How long the next event has waited for a reader." },
	{ "oldest_running_ms", "oldest_running_seconds", MILLISECONDS, QUEUE,
	  "How long the oldest running job has run." },
	{ "failing", "failing", LEVEL, QUEUE, "Repeating jobs whose last attempt failed." },
	{ "throttled", "throttled", LEVEL, QUEUE,
	  "1 while an event waits for the rate or max_running." },
	{ "keeper", "keeper", KEEPER_STATE, HOST,
	  "1 for the state that the wheel's keeper is in." },
	{ "keeper_error", "keeper_errno", LEVEL, HOST, "Why the keeper cannot write, or 0." },
	{ "unsaved", "unsaved_changes", LEVEL, NOTHING,
	  "Changes of a kept wheel that are not on disk." },
	{ "unsaved_ns", "unsaved_seconds", NANOSECONDS, NOTHING,
	  "Age of the oldest change not on disk." },
	{ "relayed", "relay", RELAY_STATE, HOST, "1 for the state that the wheel's relay is in." },
	{ "set", "set_total", TOTAL, QUEUE, "Timers set." },
	{ "replaced", "replaced_total", TOTAL, QUEUE, "Sets that replaced a timer." },
	{ "cancelled", "cancelled_total", TOTAL, QUEUE, "Timers removed by cancel or clear." },
	{ "delivered", "delivered_total", TOTAL, QUEUE, "Events read." },
	{ "redelivered", "redelivered_total", TOTAL, QUEUE,
	  "Events read with an attempt above 1." },
	{ "acked", "acked_total", TOTAL, QUEUE, "Events acknowledged." },
	{ "retried", "retried_total", TOTAL, QUEUE, "Events that a reader asked to have retried." },
	{ "abandoned", "abandoned_total", TOTAL, QUEUE,
	  "Occurrences of periodic timers given up." },
	{ "refused", "refused_total", TOTAL, HOST, "Requests refused." },
	{ "behind", "behind_total", TOTAL, HOST, "Times the wheel fell behind for lack of CPU." },
	{ "lateness", "lateness_seconds", HISTOGRAM, QUEUE,
	  "How long events waited for a reader." },
};

/* The file has "BOUND_NS EVENTS" for each bucket alone, the last bound "inf", then "sum_us N". */
static void print_histogram(const char *name, const char *wheel, const char *file)
{
	g_autofree char *copy = g_strdup(file);
	unsigned long long events = 0;

	for (char *text = copy, *line; (line = strsep(&text, "\n")) && strchr(line, ' ');) {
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
		       tw_name_of_keeper_state(state),
		       strcmp(word, tw_name_of_keeper_state(state)) == 0);
}

static void print_relay_states(const char *name, const struct figures *wheel)
{
	for (enum relay_state state = RELAY_CURRENT; state < NR_RELAY_STATES; state++)
		printf("timewheel_%s{wheel=\"%s\",state=\"%s\"} %d\n", name, wheel->name,
		       relay_state_name(state), state == wheel->relay);
}

static bool is_true_of(const struct metric *metric, const struct figures *wheel)
{
	if (!wheel->relay)
		return metric->kind != RELAY_STATE;
	return metric->scope == QUEUE ? has_job_figures(wheel) : metric->scope != NOTHING;
}

/* A wheel's name needs no escaping, since only valid ones are listed. */
static void print_value(const struct metric *metric, const struct figures *source)
{
	const char *wheel = source->name, *text = figure_text(source, metric->file);

	if (source->relay && metric->kind == RELAY_STATE) {
		print_relay_states(metric->name, source);
		return;
	}
	if (!text || !is_true_of(metric, source))
		return;
	if (metric->kind == KEEPER_STATE) {
		print_keeper_states(metric->name, wheel, text);
		return;
	}
	if (metric->kind == HISTOGRAM) {
		print_histogram(metric->name, wheel, text);
		return;
	}
	printf("timewheel_%s{wheel=\"%s\"%s} ", metric->name, wheel, metric->labels ?: "");
	if (source->relay && metric->scope == NO_LIMIT)
		puts("+Inf");
	else if (metric->kind == NANOSECONDS)
		printf("%.15g\n", strtod(text, NULL) / 1e9);
	else if (metric->kind == MILLISECONDS)
		printf("%.15g\n", strtod(text, NULL) / 1e3);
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
	g_autoptr(GPtrArray) wheels = read_all_figures();

	/* No failure, or a collector would go on serving the last figures. */
	if (!tw_served_folder()) {
		print_heading("module_loaded", LEVEL, "1 if the kernel module is loaded.");
		printf("timewheel_module_loaded %d\n", access("/sys/class/timewheel", F_OK) == 0);
	}
	for (size_t m = 0; m < G_N_ELEMENTS(metrics); m++) {
		if (metrics[m].help)
			print_heading(metrics[m].name, metrics[m].kind, metrics[m].help);
		for (size_t i = 0; i < wheels->len; i++)
			print_value(&metrics[m], wheels->pdata[i]);
	}
	return 0;
}

const struct command metrics_command = {
	.name = "metrics",
	.purpose = "Print the figures of every named wheel for Prometheus.",
	.example = "metrics",
	.run = run_metrics,
};
