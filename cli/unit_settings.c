// SPDX-License-Identifier: MIT
#include <glib.h>
#include <unistd.h>

#include "cli/state_files.h"
#include "cli/unit_settings.h"
#include "program/messages.h"

typedef void line_fn(const char *option, const char *path, const char *variable);

static void visit_lines(const struct invocation *call, const char *name, line_fn *function)
{
	g_autofree char *path = g_strconcat(UNIT_FILES, name, ".conf", NULL), *lines = NULL;

	if (!g_file_get_contents(path, &lines, NULL, NULL))
		return;
	for (enum option_name option = 0; option < NR_OPTIONS; option++) {
		const char *word = option_specs[option].name;
		g_autofree char *variable = g_strdelimit(g_ascii_strup(word, -1), "-", '_');
		g_autofree char *pattern = g_strconcat("^\\s*", variable, "\\s*=", NULL);

		if (call->options[option] &&
		    g_regex_match_simple(pattern, lines, G_REGEX_MULTILINE | G_REGEX_RAW, 0))
			function(word, path, variable);
	}
}

static void refuse_line(const char *option, const char *path, const char *variable)
{
	fail(EXIT_BAD_INPUT, "--%s cannot take effect, since %s sets %s; leave out one of the two",
	     option, path, variable);
}

void refuse_lines_of_unit(const struct invocation *call, const char *name)
{
	visit_lines(call, name, refuse_line);
}

static void note_line(const char *option, const char *path, const char *variable)
{
	note("%s sets %s too; --%s holds over restarts, unless that line has been edited",
	     path, variable, option);
}

void note_lines_of_unit(const struct invocation *call, const char *name)
{
	visit_lines(call, name, note_line);
}

void forget_lines_of_unit(const char *name)
{
	g_autofree char *path = state_file_of(name, ".conf.applied");

	unlink(path);
}
