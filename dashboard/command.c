// SPDX-License-Identifier: MIT
#include "dashboard/command.h"

#define LASTS_US	(2 * G_USEC_PER_SEC)

static struct {
	char *verb;
	GMutex lock;
	int64_t made_us;
	char *output, *complaint;
} reports[NR_REPORTS] = { [REPORT_WHEELS] = { "wheels" }, [REPORT_DOCTOR] = { "doctor" } };

/* The one that was built or installed with this program, or else the one on the PATH. */
static char *find_command(void)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(self ?: "/");
	g_autofree char *beside = g_build_filename(folder, "timewheel", NULL);

	return g_find_program_in_path(beside) ?: g_strdup("timewheel");
}

static void run(char *verb, char **output, char **complaint)
{
	g_autofree char *command = find_command();
	g_autoptr(GError) error = NULL;

	g_clear_pointer(output, g_free);
	g_clear_pointer(complaint, g_free);
	if (!g_spawn_sync(NULL, (char *[]){ command, verb, "--json", NULL }, NULL,
			  G_SPAWN_SEARCH_PATH, NULL, NULL, output, complaint, NULL, &error))
		*complaint = g_strdup(error->message);
}

json *command_report(enum report report, char **error)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reports[report].lock);
	typeof(*reports) *cached = &reports[report];
	json *parsed;

	if (!cached->made_us || g_get_monotonic_time() > cached->made_us + LASTS_US) {
		run(cached->verb, &cached->output, &cached->complaint);
		cached->made_us = g_get_monotonic_time();
	}
	parsed = json_tokener_parse(cached->output ?: "");
	if (!parsed)
		*error = g_strstrip(g_strdup(cached->complaint));
	return parsed;
}
