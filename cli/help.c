// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "cli/help.h"

#define WIDTH		80
#define PURPOSE_COLUMN	21

static const char closing_help[] =
	"\nKEY is a number, or up to 255 bytes of text.\n"
	"D is a duration: 250ms, 1.5s, 30m, 1h30m, 2d. WHEN is a duration, an ISO 8601\n"
	"time (local unless it has a zone), or @SECONDS since 1970.\n"
	"\nExamples:\n"
	"  timewheel set 42 30m\n"
	"  timewheel watch -n 1\n"
	"  sudo timewheel create orders --owner shop\n"
	"  timewheel -w orders set order:1001 30m --payload '{\"sku\":\"A 1\"}'\n"
	"  timewheel -w orders watch -- ./cancel-order\n"
	"  timewheel -w orders list --state dead\n"
	"  timewheel -w orders history --follow\n"
	"\nExit status: 0 done, 1 refused or failed, 2 bad arguments or file,\n"
	"3 no such timer or wheel, 4 no device.\n";

static void print_usage(const char *lead, const struct command *command)
{
	printf("%s%s%s%s\n      %s\n", lead, command->name, command->usage ? " " : "",
	       command->usage ?: "", command->purpose);
}

/* Starts a new line if @length characters do not fit. Returns the column after them. */
static int print_wrapped(int column, const char *text, int length)
{
	if (column + 1 + length > WIDTH)
		column = printf("\n%*s", PURPOSE_COLUMN - 1, "") - 1;
	return column + printf(" %.*s", length, text);
}

static void print_option(const struct option_spec *spec)
{
	int column = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
	char note[WIDTH];

	column += printf("--%s %s", spec->name, spec->value ?: "");
	if (column < PURPOSE_COLUMN - 1)
		column += printf("%*s", PURPOSE_COLUMN - 1 - column, "");
	for (const char *word = spec->purpose; *word; word += strspn(word, " ")) {
		int length = (int)strcspn(word, " ");

		column = print_wrapped(column, word, length);
		word += length;
	}
	if (spec->by_default)
		print_wrapped(column, note,
			      snprintf(note, sizeof(note), "(default: %s)", spec->by_default));
	putchar('\n');
}

void print_general_help(const struct command *const *commands)
{
	puts("Usage: timewheel [-w NAME] COMMAND [ARGUMENT...]\n\nCommands:");
	for (size_t i = 0; commands[i]; i++)
		print_usage("  ", commands[i]);
	puts("\nOptions ('timewheel COMMAND --help' shows those that it takes):");
	for (enum option_name option = 0; option < NR_OPTIONS; option++)
		print_option(&option_specs[option]);
	fputs(closing_help, stdout);
}

void print_command_help(const struct command *command)
{
	const char *lead = command->takes[OPTION_WHEEL] ? "Usage: timewheel [-w NAME] " :
							  "Usage: timewheel ";

	print_usage(lead, command);
	printf("Example: timewheel %s\n\nOptions:\n", command->example);
	for (enum option_name option = 0; option < NR_OPTIONS; option++)
		if (command->takes[option] || option == OPTION_HELP)
			print_option(&option_specs[option]);
}
