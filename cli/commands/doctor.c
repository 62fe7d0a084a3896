// SPDX-License-Identifier: MIT
/* doctor: why the device or a server does not work, and the remedy. It changes nothing. */
#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/access.h"
#include "cli/command.h"
#include "cli/figures.h"
#include "cli/formats/report.h"
#include "lib/diagnosis.h"
#include "lib/served.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

#define FAR_BEHIND_NS	(10 * TIMEWHEEL_SECOND)

/* Names of files and groups must not get to steer the terminal. */
static void print_line(const char *label, const char *text)
{
	fputs(label, stdout);
	for (; *text; text++)
		putchar(g_ascii_iscntrl(*text) ? '?' : *text);
	putchar('\n');
}

static void show_finding(struct tw_findings *findings, const char *name, const char *cause,
			 const char *remedy)
{
	struct json_object *problems = findings->context;	/* NULL without --json */

	if (problems) {
		struct json_object *item = report_item(problems);

		report_text(item, "problem", name);
		report_text(item, "cause", cause);
		report_text(item, "remedy", remedy);
	} else {
		print_line("Problem: ", cause);
		print_line("Remedy:  ", remedy);
	}
}

static void examine_named_nodes(struct tw_findings *findings)
{
	g_autofree char *path = g_path_get_dirname(NAMED_FOLDER);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	const char *name;
	struct stat file;

	if (stat(path, &file) == 0 && !S_ISDIR(file.st_mode))
		tw_report_file(findings, path, "");
	while (folder && (name = g_dir_read_name(folder)))
		tw_examine_named_node(findings, name);
}

static void examine_keeper(struct tw_findings *findings, const struct figures *wheel)
{
	static const char restart[] = "see 'journalctl -u timewheel-keeper@NAME', and start that "
				      "unit or 'timewheel keep' again";
	uint32_t state = keeper_state_in(wheel);
	const char *name = wheel->name;

	if (state == TIMEWHEEL_KEEPER_GONE)
		tw_say(findings, "keeper-gone", restart,
		       "the keeper of '%s' is gone, so its changes do not reach the disk", name);
	else if (state == TIMEWHEEL_KEEPER_HALF_RESTORED)
		tw_say(findings, "half-restored", restart,
		       "the keeper of '%s' ended amid a restore, so the wheel is paused and lacks "
		       "timers", name);
	else if (state == TIMEWHEEL_KEEPER_FAILING)
		tw_say(findings, "keeper-failing", "make room on its disk, or mend what the "
		       "keeper's log names; it then catches up by itself",
		       "the keeper of '%s' cannot write its database: %s", name,
		       strerror((int)figure_number(wheel, "keeper_error")));
	else if (state != TIMEWHEEL_KEEPER_RESTORING &&
		 figure_number(wheel, "unsaved_ns") > FAR_BEHIND_NS)
		tw_say(findings, "keeper-behind", "see whether the keeper is stopped or short of "
		       "CPU, or its disk is slow", "the keeper of '%s' is far behind", name);
}

/* Into @list, or without one as text. */
static void show_keeper(struct json_object *list, const struct figures *wheel)
{
	uint64_t unsaved = figure_number(wheel, "unsaved"), ns = figure_number(wheel, "unsaved_ns");
	uint32_t state = keeper_state_in(wheel);

	if (list) {
		struct json_object *item = report_item(list);

		report_text(item, "name", wheel->name);
		report_text(item, "keeper", tw_name_of_keeper_state(state));
		report_number(item, "unsaved", unsaved);
		report_number(item, "unsaved_ns", ns);
	} else if (state == TIMEWHEEL_KEEPER_NONE) {
		printf("Wheel:   '%s' is not kept on disk, so a crash loses its timers\n",
		       wheel->name);
	} else {
		printf("Wheel:   '%s' is kept (%s); the disk is %" PRIu64 " change%s and %.3f s "
		       "behind\n", wheel->name, tw_name_of_keeper_state(state), unsaved,
		       plural(unsaved), (double)ns / 1e9);
	}
}

static void examine_relay(struct tw_findings *findings, const struct figures *wheel)
{
	static const struct {
		const char *problem, *remedy;
	} troubles[NR_RELAY_STATES] = {
		[RELAY_NO_DATABASE] = {
			"relay-no-database", "its log says why, as in 'journalctl -u "
			"timewheel-postgres@NAME'; it connects again by itself",
		},
		[RELAY_SILENT] = {
			"relay-silent", "see whether the relay is stopped or short of CPU, or its "
			"database hangs",
		},
		[RELAY_GONE] = {
			"relay-gone", "start the unit timewheel-postgres@NAME, or "
			"'timewheel-postgres relay QUEUE -w NAME'",
		},
	};

	if (relay_trouble(wheel->relay))
		tw_say(findings, troubles[wheel->relay].problem, troubles[wheel->relay].remedy,
		       "'%s' gets no jobs and takes no requests on this host: %s", wheel->name,
		       relay_trouble(wheel->relay));
}

/* Into @list, or without one as text. */
static void show_relay(struct json_object *list, const struct figures *wheel)
{
	uint64_t due = figure_number(wheel, "due"), ns = figure_number(wheel, "oldest_due_ns");

	if (list) {
		struct json_object *item = report_item(list);

		report_text(item, "name", wheel->name);
		report_text(item, "keeper", tw_name_of_keeper_state(keeper_state_in(wheel)));
		report_text(item, "relay", relay_state_name(wheel->relay));
		if (has_job_figures(wheel)) {
			report_number(item, "due", due);
			report_number(item, "oldest_due_ns", ns);
			report_number(item, "dead", figure_number(wheel, "dead"));
		}
		return;
	}
	printf("Wheel:   '%s' is relayed, and PostgreSQL keeps its jobs; ", wheel->name);
	if (!has_job_figures(wheel)) {
		puts("this host cannot tell how they stand");
		return;
	}
	if (wheel->relay == RELAY_UNASKED)
		fputs("at the relay's last count, ", stdout);
	if (due)
		printf("%" PRIu64 " due, the oldest for %.3f s\n", due, (double)ns / 1e9);
	else
		puts("none due");
}

/* These are no faults of the wheel, but whoever asks why jobs do not run wants to know. */
static void print_hints(const struct figures *wheel)
{
	uint64_t failing = figure_number(wheel, "failing"), dead = figure_number(wheel, "dead");
	const char *name = wheel->name;

	if (figure_number(wheel, "paused"))
		printf("Note:    '%s' is paused; 'timewheel -w %s resume' ends that\n", name, name);
	else if (figure_number(wheel, "throttled"))
		printf("Note:    jobs of '%s' wait for its rate or max_running; see 'timewheel -w "
		       "%s config'\n", name, name);
	if (dead || failing)
		printf("Note:    '%s' has %" PRIu64 " dead and %" PRIu64 " failing jobs; "
		       "'timewheel -w %s list' shows why\n", name, dead, failing, name);
}

/* The library's words are a cause and then a remedy. */
static void report_server(struct tw_findings *findings, const struct figures *wheel)
{
	char reason[TIMEWHEEL_REASON_SIZE], *remedy;

	timewheel_explain(wheel->err, wheel->name, reason);
	remedy = strstr(reason, "; ");
	if (remedy)
		*remedy = '\0';
	tw_say(findings, wheel->err == -EACCES ? "forbidden" : "no-server",
	       remedy ? remedy + 2 : "see the server's log", "'%s': %s", wheel->name, reason);
}

static void examine_folder(struct tw_findings *findings)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GDir) folder = g_dir_open(tw_served_folder(), 0, &error);

	if (!folder)
		tw_say(findings, "no-folder", "check TIMEWHEEL_DIR; 'timewheel create NAME' makes "
		       "the folder with the first wheel", "%s", error->message);
}

static void examine_keepers(struct tw_findings *findings, struct json_object *list)
{
	g_autoptr(GPtrArray) wheels = read_all_figures();

	for (size_t i = 0; i < wheels->len; i++) {
		const struct figures *wheel = wheels->pdata[i];

		if (wheel->err && !relay_trouble(wheel->relay)) {
			report_server(findings, wheel);
			continue;
		}
		(wheel->relay ? show_relay : show_keeper)(list, wheel);
		if (!list && has_job_figures(wheel))
			print_hints(wheel);
		(wheel->relay ? examine_relay : examine_keeper)(findings, wheel);
	}
}

static int run_doctor(const struct invocation *call)
{
	struct json_object *json = call->options[OPTION_JSON] ? report_new() : NULL;
	struct tw_findings findings = { show_finding, json ? report_list(json, "problems") : NULL };
	bool only_named = tw_container_has_only_named_wheels();

	if (tw_served_folder()) {
		examine_folder(&findings);
	} else {
		if (!only_named)
			tw_examine_device(&findings);
		examine_named_nodes(&findings);
	}
	examine_keepers(&findings, json ? report_list(json, "wheels") : NULL);

	if (json) {
		report_flag(json, "ok", !findings.count);
		report_print(json);
	} else if (!findings.count && tw_served_folder()) {
		puts("All is well: each wheel in TIMEWHEEL_DIR has a server that answers.");
	} else if (!findings.count) {
		printf("All is well: the module is loaded, and %s.\n", only_named ?
		       "this container has named wheels" : "you can use " DEVICE_PATH);
	}
	return findings.count ? EXIT_REFUSED : 0;
}

const struct command doctor_command = {
	.name = "doctor",
	.purpose = "Explain why a wheel cannot be used, and show which are kept or relayed.",
	.example = "doctor",
	.takes = { [OPTION_JSON] = true },
	.run = run_doctor,
};
