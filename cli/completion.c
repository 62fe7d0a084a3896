// SPDX-License-Identifier: MIT
#include <glib.h>
#include <stdio.h>
#include <string.h>

#include "cli/access.h"
#include "cli/completion.h"
#include "cli/figures.h"
#include "lib/served.h"
#include "lib/vocabulary.h"

/* What the words before the cursor amount to. */
struct place {
	const struct command *const *commands;
	const struct command *command;
	const struct option_spec *wants_value;
	int words;		/* that are not options: the command, and its operands */
	bool options_ended;
};

static const struct option_spec *option_with_value(const char *word)
{
	for (const struct option_spec *spec = option_specs; spec < option_specs + NR_OPTIONS;
	     spec++) {
		bool by_letter = spec->letter && word[1] == spec->letter && !word[2];

		if (spec->value && (by_letter || (word[1] == '-' && !strcmp(word + 2, spec->name))))
			return spec;
	}
	return NULL;
}

static void pass_word(struct place *place, const char *word)
{
	if (place->wants_value) {
		/* bash makes three words of --clock=boottime. */
		if (strcmp(word, "=") != 0)
			place->wants_value = NULL;
	} else if (place->options_ended || word[0] != '-' || !word[1]) {
		if (!place->words++)
			place->command = command_named(place->commands, word);
	} else {
		place->options_ended = strcmp(word, "--") == 0;
		place->wants_value = option_with_value(word);
	}
}

static void offer_wheels(void)
{
	g_autoptr(GPtrArray) served = tw_served_folder() ? list_wheels() : NULL;
	g_autoptr(GDir) folder = served ? NULL : g_dir_open(NAMED_FOLDER, 0, NULL);
	const char *name;

	puts("words");
	for (size_t i = 0; served && i < served->len; i++)
		puts(served->pdata[i]);
	while (folder && (name = g_dir_read_name(folder)))
		if (tw_is_wheel_name(name))
			puts(name);
}

static void offer_commands(const struct command *const *commands)
{
	puts("words");
	for (size_t i = 0; commands[i]; i++)
		printf("%s:%.*s\n", commands[i]->name, (int)strcspn(commands[i]->purpose, "\n"),
		       commands[i]->purpose);
}

static void offer_options(const struct command *command)
{
	puts("words");
	for (enum option_name option = 0; option < NR_OPTIONS; option++) {
		const struct option_spec *spec = &option_specs[option];
		bool is_general = option == OPTION_WHEEL || option == OPTION_JSON ||
				  option == OPTION_VERSION;

		if (option != OPTION_HELP && !(command ? command->takes[option] : is_general))
			continue;
		printf("--%s:%s\n", spec->name, spec->purpose);
		if (spec->letter)
			printf("-%c:%s\n", spec->letter, spec->purpose);
	}
}

static void offer_values(const struct option_spec *spec)
{
	if (spec == &option_specs[OPTION_WHEEL]) {
		offer_wheels();
	} else if (spec == &option_specs[OPTION_OWNER]) {
		puts("users");
	} else if (spec == &option_specs[OPTION_GROUP]) {
		puts("groups");
	} else if (strcmp(spec->value, "FILE") == 0) {
		puts("files");
	} else if (spec->choices) {
		g_autofree char *choices = g_strdup(spec->choices);

		printf("words\n%s\n", g_strdelimit(choices, " ", '\n'));
	}
}

/* Keys are not offered: strangers choose them, and a wheel may have millions. */
static void offer_operands(const struct place *place)
{
	const char *usage = place->command->usage ?: "";
	bool is_first = place->words == 1;

	if (strstr(usage, "[-- "))
		puts(is_first ? "programs" : "files");
	else if (is_first && g_str_has_prefix(usage, "FILE"))
		puts("files");
	else if (is_first && g_str_has_prefix(usage, "NAME") && place->command != &create_command)
		offer_wheels();
	else if (is_first && strcmp(place->command->name, "help") == 0)
		offer_commands(place->commands);
}

void print_completions(const struct command *const *commands, char *const *words)
{
	struct place place = { commands };

	for (; words[1]; words++)
		pass_word(&place, *words);
	if (place.wants_value)
		offer_values(place.wants_value);
	else if (**words == '-' && !place.options_ended)
		offer_options(place.command);
	else if (place.command)
		offer_operands(&place);
	else if (!place.words)
		offer_commands(commands);
}
