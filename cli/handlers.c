// SPDX-License-Identifier: MIT
#include <string.h>
#include <timewheel.h>

#include "cli/handlers.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

static void add_handler(struct handlers *handlers, const char *prefix, char **command)
{
	g_autofree char *path = g_find_program_in_path(command[0]);

	if (!path)
		fail(EXIT_BAD_INPUT, "cannot run '%s': no such program, or it is not executable; "
		     "one in this folder needs ./ before its name; %s", command[0],
		     *prefix ? "for one with arguments, write a script" :
			       "for a shell line use: -- sh -c '...'");
	if (g_ptr_array_find_with_equal_func(handlers->prefixes, prefix, g_str_equal, NULL))
		fail(EXIT_BAD_INPUT, "the prefix '%s' has two handlers; give one", prefix);
	g_ptr_array_add(handlers->prefixes, g_strdup(prefix));
	g_ptr_array_add(handlers->commands, g_strdupv(command));
}

/* At the last '=', since keys have one more often than programs do. */
static void add_option(struct handlers *handlers, const char *text)
{
	const char *sign = strrchr(text, '=');
	g_autofree char *prefix = g_strndup(text, sign ? sign - text : 0);

	if (!sign || tw_fault_of_key(prefix))
		fail(EXIT_BAD_INPUT, "--handler '%s' is not the start of a key, = and a program, "
		     "such as mail:=./send-mail; the program for all other keys goes after --",
		     text);
	add_handler(handlers, prefix, (char *[]){ (char *)sign + 1, NULL });
}

static void free_command(void *command)
{
	g_strfreev(command);
}

struct handlers handlers_from(const struct invocation *call)
{
	struct handlers handlers = {
		g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(free_command)
	};

	for (size_t i = 0; i < call->nr_handlers; i++)
		add_option(&handlers, call->handlers[i]);
	if (*call->operands)
		add_handler(&handlers, "", call->operands);
	return handlers;
}

char **command_for(const struct handlers *handlers, const char *key)
{
	int place = timewheel_match_prefix((const char *const *)handlers->prefixes->pdata,
					   handlers->prefixes->len, key);

	return place < 0 ? NULL : handlers->commands->pdata[place];
}

void handlers_free(struct handlers *handlers)
{
	g_ptr_array_unref(handlers->prefixes);
	g_ptr_array_unref(handlers->commands);
}
