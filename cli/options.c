// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <getopt.h>
#include <glib.h>
#include <string.h>

#include "cli/options.h"
#include "program/messages.h"

const struct option_spec option_specs[NR_OPTIONS] = {
	[OPTION_WHEEL] = {
		.name = "wheel", .letter = 'w', .value = "NAME",
		.by_default = "TIMEWHEEL_WHEEL, or your user wheel",
		.purpose = "use this named wheel; '' is your user wheel",
	},
	[OPTION_JSON] = {
		.name = "json",
		.purpose = "report as JSON",
	},
	[OPTION_EVERY] = {
		.name = "every", .value = "D", .by_default = "once",
		.purpose = "repeat with this period; with no time, first after one period",
	},
	[OPTION_CRON] = {
		.name = "cron", .value = "RULE", .by_default = "none",
		.purpose = "in place of WHEN: repeat by this rule, as in crontab(5)",
	},
	[OPTION_DATA] = {
		.name = "data", .value = "N", .by_default = "0",
		.purpose = "a 64-bit number that comes back in the event",
	},
	[OPTION_PAYLOAD] = {
		.name = "payload", .value = "TEXT", .by_default = "none",
		.purpose = "up to 65536 bytes that come back in the event",
	},
	[OPTION_PAYLOAD_FILE] = {
		.name = "payload-file", .value = "FILE", .by_default = "none",
		.purpose = "take the payload from this file, byte for byte; - is standard input",
	},
	[OPTION_TEXT_KEY] = {
		.name = "text-key",
		.purpose = "take a key as it stands, even if it looks like a number that a "
			   "spreadsheet changed; only load does not by default",
	},
	[OPTION_NEW] = {
		.name = "new",
		.purpose = "fail if the timer exists",
	},
	[OPTION_EXISTING] = {
		.name = "existing",
		.purpose = "fail if the timer is gone or a reader has had it; with a receipt, if "
			   "that is stale; for revive, if the timer is not dead",
	},
	[OPTION_ERROR] = {
		.name = "error", .value = "TEXT", .by_default = "none",
		.purpose = "why the attempt failed; the first 1024 bytes are kept",
	},
	[OPTION_ALL] = {
		.name = "all",
		.purpose = "in place of a key: every timer that fits --prefix and --state",
	},
	[OPTION_SYNC] = {
		.name = "sync",
		.purpose = "fail if the wheel is not kept on disk",
	},
	[OPTION_NO_SYNC] = {
		.name = "no-sync",
		.purpose = "do not wait until a kept wheel's change is on disk",
	},
	[OPTION_PREFIX] = {
		.name = "prefix", .value = "P", .by_default = "all keys",
		.purpose = "only timers whose keys begin with this",
	},
	[OPTION_STATE] = {
		.name = "state", .value = "S", .by_default = "all states",
		.purpose = "only timers that are pending, due, leased or dead",
		.choices = "pending due leased dead",
	},
	[OPTION_FOLLOW] = {
		.name = "follow",
		.purpose = "go on printing the history as it grows",
	},
	[OPTION_SINCE] = {
		.name = "since", .value = "WHEN", .by_default = "the start",
		.purpose = "the history from this time on, or from this long ago",
	},
	[OPTION_ZONE] = {
		.name = "zone", .value = "ZONE", .by_default = "TZ, or the system's",
		.purpose = "the zone of a rule and of times that have none, such as Europe/Berlin, "
			   "UTC or local; list, get and history show times in it, and else in "
			   "UTC",
	},
	[OPTION_TIME_UNIT] = {
		.name = "time-unit", .value = "U", .by_default = "none",
		.purpose = "a bare number is a time since 1970, in s, ms, us or ns",
		.choices = "s ms us ns",
	},
	[OPTION_DATE_ORDER] = {
		.name = "date-order", .value = "ORDER", .by_default = "the only one that fits",
		.purpose = "how to read a date such as 01/02/2027: dmy, mdy or ymd",
		.choices = "dmy mdy ymd",
	},
	[OPTION_ID_COLUMN] = {
		.name = "id-column", .value = "NAME", .by_default = "id or key",
		.purpose = "the column that has the id or key; this and the like take a name, or a "
			   "number from 1",
	},
	[OPTION_WHEN_COLUMN] = {
		.name = "when-column", .value = "NAME", .by_default = "when",
		.purpose = "the column that has the time or delay",
	},
	[OPTION_EVERY_COLUMN] = {
		.name = "every-column", .value = "NAME",
		.by_default = "every, period, interval or repeat",
		.purpose = "the column that has the period; '' for none",
	},
	[OPTION_DATA_COLUMN] = {
		.name = "data-column", .value = "NAME", .by_default = "data",
		.purpose = "the column that has the data; '' for none",
	},
	[OPTION_PAYLOAD_COLUMN] = {
		.name = "payload-column", .value = "NAME", .by_default = "payload",
		.purpose = "the column that has the payload; '' for none",
	},
	[OPTION_CRON_COLUMN] = {
		.name = "cron-column", .value = "NAME", .by_default = "cron",
		.purpose = "the column that has a rule in place of a time; '' for none",
	},
	[OPTION_ZONE_COLUMN] = {
		.name = "zone-column", .value = "NAME", .by_default = "zone, timezone or tz",
		.purpose = "the column that has the zone of the row's rule or time; '' for none",
	},
	[OPTION_TIME_COLUMN] = {
		.name = "time-column", .value = "NAME", .by_default = "time",
		.purpose = "the column that has the time of day for a date; '' for none",
	},
	[OPTION_AFTER] = {
		.name = "after", .value = "D", .by_default = "0",
		.purpose = "add this to the time of every row; for calendar, start after this "
			   "time or delay",
	},
	[OPTION_SKIP_LINES] = {
		.name = "skip-lines", .value = "LIST", .by_default = "none",
		.purpose = "leave out these lines of the file, such as 1-3,5",
	},
	[OPTION_BACKSLASH] = {
		.name = "backslash", .value = "HOW",
		.by_default = "refused between tabs, else keep",
		.purpose = "in an unquoted key or payload: keep it, or read it as an escape",
		.choices = "keep escape",
	},
	[OPTION_SPACES] = {
		.name = "spaces", .value = "HOW",
		.by_default = "drop if the time has them too, else refused",
		.purpose = "around an unquoted key or payload: keep them, or drop them",
		.choices = "keep drop",
	},
	[OPTION_NULL] = {
		.name = "null", .value = "WORD",
		.by_default = "NULL is refused as a key or payload",
		.purpose = "an unquoted cell of just this word is empty; '' for no such word",
	},
	[OPTION_PAYLOAD_FORMAT] = {
		.name = "payload-format", .value = "F", .by_default = "text, but bytea is refused",
		.purpose = "how payloads are written: text, hex or base64",
		.choices = "text hex base64",
	},
	[OPTION_ALLOW_EMPTY] = {
		.name = "allow-empty",
		.purpose = "accept a header with no rows, or an empty array",
	},
	[OPTION_STRICT] = {
		.name = "strict",
		.purpose = "refuse a file that has a column that would be ignored",
	},
	[OPTION_DRY_RUN] = {
		.name = "dry-run",
		.purpose = "change nothing: load prints the timers, and needs no device; --all "
			   "counts them",
	},
	[OPTION_COUNT] = {
		.name = "count", .letter = 'n', .value = "COUNT", .by_default = "no limit",
		.purpose = "stop after this many events, or for list this many timers; history "
			   "shows the last so many; calendar shows 5 times without it",
	},
	[OPTION_HANDLER] = {
		.name = "handler", .value = "RULE", .by_default = "none",
		.purpose = "as PREFIX=PROGRAM: run that for keys that begin so; give it once for "
			   "each prefix, and the longest wins",
	},
	[OPTION_JOBS] = {
		.name = "jobs", .value = "N", .by_default = "1",
		.purpose = "run up to this many commands at once",
	},
	[OPTION_TIMEOUT] = {
		.name = "timeout", .value = "D", .by_default = "none",
		.purpose = "end a command that runs for this long, and retry its job",
	},
	[OPTION_GRACE] = {
		.name = "grace", .value = "D", .by_default = "30s",
		.purpose = "let commands finish for this long after a signal to stop",
	},
	[OPTION_TICK] = {
		.name = "tick", .value = "D", .by_default = "1ms",
		.purpose = "the wheel's resolution, 10us to 1h",
	},
	[OPTION_SLOTS] = {
		.name = "slots", .value = "N", .by_default = "256",
		.purpose = "slots in a ring, rounded up to a power of two",
	},
	[OPTION_CLOCK] = {
		.name = "clock", .value = "C", .by_default = "monotonic",
		.purpose = "monotonic; boottime to count time in suspend; or realtime to show "
			   "deadlines as wall-clock times",
		.choices = "monotonic boottime realtime",
	},
	[OPTION_MAX] = {
		.name = "max", .value = "N", .by_default = "16777216",
		.purpose = "the most timers that the wheel may hold",
	},
	[OPTION_MAX_BYTES] = {
		.name = "max-bytes", .value = "N", .by_default = "1073741824",
		.purpose = "the most bytes of keys, payloads, rules and errors to hold",
	},
	[OPTION_LEASE] = {
		.name = "lease", .value = "D", .by_default = "30s",
		.purpose = "deliver an event again unless it is acknowledged in this time; 0 "
			   "for no lease, attempts or back-off",
	},
	[OPTION_ATTEMPTS] = {
		.name = "attempts", .value = "N", .by_default = "25",
		.purpose = "with a lease: a timer is dead after this many failed deliveries; 0 "
			   "for no limit",
	},
	[OPTION_BACKOFF] = {
		.name = "backoff", .value = "D", .by_default = "10s",
		.purpose = "with a lease: the wait before the first retry, which then doubles; 0 "
			   "waits until the lease would have ended",
	},
	[OPTION_BACKOFF_MAX] = {
		.name = "backoff-max", .value = "D", .by_default = "1h",
		.purpose = "where the doubling stops",
	},
	[OPTION_RATE] = {
		.name = "rate", .value = "R", .by_default = "0",
		.purpose = "the most deliveries to all readers together, such as 10/s, 600/m or "
			   "50/h; 0 for no limit",
	},
	[OPTION_MAX_RUNNING] = {
		.name = "max-running", .value = "N", .by_default = "0",
		.purpose = "the most jobs that all readers together have leased at once; 0 for no "
			   "limit",
	},
	[OPTION_HISTORY] = {
		.name = "history", .value = "D", .by_default = "7d",
		.purpose = "how long a kept wheel remembers what became of jobs; 0 for no history",
	},
	[OPTION_HISTORY_ROWS] = {
		.name = "history-rows", .value = "N", .by_default = "1000000",
		.purpose = "the most entries of that history; 0 for none",
	},
	[OPTION_OWNER] = {
		.name = "owner", .value = "U", .by_default = "your user",
		.purpose = "the owner of the node, by name or number",
	},
	[OPTION_GROUP] = {
		.name = "group", .value = "G", .by_default = "your group",
		.purpose = "the group of the node, by name or number",
	},
	[OPTION_MODE] = {
		.name = "mode", .value = "M", .by_default = "600",
		.purpose = "the permissions of the node, in octal: read takes events, write "
			   "sets timers",
	},
	[OPTION_TRANSIENT] = {
		.name = "transient",
		.purpose = "hold the wheel only in memory, so that a reboot ends it and its jobs",
	},
	[OPTION_RELAYED] = {
		.name = "relayed",
		.purpose = "make it for timewheel-postgres, so that it takes no job of its own",
	},
	[OPTION_TAKE_OVER] = {
		.name = "take-over", .value = "SAVED", .by_default = "none",
		.purpose = "if there is this saved file, it first becomes FILE, and that FILE.old",
	},
	[OPTION_NO_TIMERS] = {
		.name = "no-timers",
		.purpose = "take only the settings from the file",
	},
	[OPTION_FORCE] = {
		.name = "force",
		.purpose = "destroy the wheel even if it is open or holds timers; for restore, "
			   "set every timer whatever the max, and then change the max",
	},
	[OPTION_SALVAGE] = {
		.name = "salvage",
		.purpose = "take the sound timers even from a file that has lost others",
	},
	[OPTION_UNLOAD] = {
		.name = "unload",
		.purpose = "end a kept wheel only in memory, once all is on disk; it stays stored",
	},
	[OPTION_USER] = {
		.name = "user",
		.purpose = "NAME is a user, whose user wheel is destroyed",
	},
	[OPTION_HELP] = {
		.name = "help", .letter = 'h',
		.purpose = "show the help, or with a command its options and an example",
	},
	[OPTION_VERSION] = {
		.name = "version",
		.purpose = "show the version",
	},
};

struct getopt_tables {
	struct option names[NR_OPTIONS + 1];
	char letters[sizeof("-:") + 2UL * NR_OPTIONS];
};

static void fill_getopt_tables(struct getopt_tables *tables)
{
	char *end = stpcpy(tables->letters, "-:");

	for (enum option_name option = 0; option < NR_OPTIONS; option++) {
		const struct option_spec *spec = &option_specs[option];

		tables->names[option].name = spec->name;
		tables->names[option].has_arg = spec->value ? required_argument : no_argument;
		if (spec->letter)
			*end++ = spec->letter;
		if (spec->letter && spec->value)
			*end++ = ':';
	}
}

static enum option_name option_with_letter(int letter)
{
	enum option_name option = 0;

	while (option_specs[option].letter != letter)
		option++;
	return option;
}

/* getopt takes abbreviations, which a later option could make mean something else. */
static void check_spelled_out(const char *word, int option)
{
	if (strcspn(word + 2, "=") != strlen(option_specs[option].name))
		fail(EXIT_BAD_INPUT, "there is no option '%s'; did you mean --%s?", word,
		     option_specs[option].name);
}

static void take_option(struct invocation *call, enum option_name option, const char *value)
{
	if (option == OPTION_PREFIX && call->options[option])
		fail(EXIT_BAD_INPUT, "--prefix is given twice; run the command once for each");
	if (option == OPTION_HANDLER) {
		call->handlers = g_renew(const char *, call->handlers, call->nr_handlers + 1);
		call->handlers[call->nr_handlers++] = value;
	}
	call->options[option] = value;
}

char **read_options(int argc, char **argv, struct invocation *call)
{
	struct getopt_tables tables = {};
	int words = 0, option = 0;

	fill_getopt_tables(&tables);
	for (;;) {
		const char *word = argv[optind];
		int letter = getopt_long(argc, argv, tables.letters, tables.names, &option);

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
			fail(EXIT_BAD_INPUT, "there is no option '%s'; see 'timewheel --help', or "
			     "put -- before a key that starts with -", word);
		if (letter)
			option = option_with_letter(letter);
		else
			check_spelled_out(word, option);
		take_option(call, option, optarg ?: "");
	}
	while (optind < argc)
		argv[words++] = argv[optind++];
	argv[words] = NULL;
	return argv;
}
