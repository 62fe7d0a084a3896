// SPDX-License-Identifier: MIT
/* The command line: options, and the values in it. */
#include <ctype.h>
#include <getopt.h>
#include <string.h>

#include "cli.h"
#include "parse.h"

static const struct option options[NR_OPTIONS + 1] = {
	[OPTION_WHEEL] = { "wheel", required_argument },
	[OPTION_COUNT] = { "count", required_argument },
	[OPTION_JSON] = { "json" },
	[OPTION_TICK] = { "tick", required_argument },
	[OPTION_SLOTS] = { "slots", required_argument },
	[OPTION_CLOCK] = { "clock", required_argument },
	[OPTION_MAX] = { "max", required_argument },
	[OPTION_LEASE] = { "lease", required_argument },
	[OPTION_OWNER] = { "owner", required_argument },
	[OPTION_GROUP] = { "group", required_argument },
	[OPTION_MODE] = { "mode", required_argument },
	[OPTION_FORCE] = { "force" },
	[OPTION_USER] = { "user" },
	[OPTION_EVERY] = { "every", required_argument },
	[OPTION_DATA] = { "data", required_argument },
	[OPTION_NEW] = { "new" },
	[OPTION_EXISTING] = { "existing" },
	[OPTION_HELP] = { "help" },
	[OPTION_VERSION] = { "version" },
};

const char *option_name(enum option_name option)
{
	return options[option].name;
}

/* getopt takes abbreviations, which a later option could make mean something else. */
static void check_spelled_out(const char *word, int option)
{
	if (strcspn(word + 2, "=") != strlen(options[option].name))
		fail(EXIT_BAD_INPUT, "there is no option '%s'; did you mean --%s?", word,
		     options[option].name);
}

/* Returns the words that are not options, which it gathers at the start of @argv. */
char **read_options(int argc, char **argv, struct invocation *call)
{
	int words = 0, option = 0;

	for (;;) {
		const char *word = argv[optind];
		int letter = getopt_long(argc, argv, "-:w:n:h", options, &option);

		if (letter == -1)
			break;
		if (letter == 1) {
			argv[words++] = optarg;
			continue;
		}
		if (letter == ':')
			fail(EXIT_BAD_INPUT, "%s needs a value", word);
		if (letter == '?' && isdigit(optopt))
			fail(EXIT_BAD_INPUT, "'%s' is negative; numbers and delays start at 0",
			     word);
		if (letter == '?')
			fail(EXIT_BAD_INPUT, "there is no option '%s'; see 'timewheel --help'",
			     word);
		if (letter)
			option = letter == 'w' ? OPTION_WHEEL :
				 letter == 'n' ? OPTION_COUNT : OPTION_HELP;
		else
			check_spelled_out(word, option);
		call->options[option] = optarg ?: "";
	}
	while (optind < argc)
		argv[words++] = argv[optind++];
	argv[words] = NULL;
	return argv;
}

uint64_t number_from(const char *what, const char *text)
{
	uint64_t value = 0;
	const char *fault = parse_number(text, &value);

	if (fault)
		fail(EXIT_BAD_INPUT, "%s '%s' %s", what, text, fault);
	return value;
}

uint64_t duration_from(const char *what, const char *text)
{
	uint64_t ns = 0;
	const char *fault = parse_duration(text, &ns);

	if (fault)
		fail(EXIT_BAD_INPUT, "%s '%s' %s", what, text, fault);
	return ns;
}

void check_name(const char *name)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-");

	if (!length || length > TIMEWHEEL_NAME_MAX || name[length])
		fail(EXIT_BAD_INPUT, "'%s' is not a wheel's name: use 1 to %d of a-z 0-9 _ -", name,
		     TIMEWHEEL_NAME_MAX);
}
