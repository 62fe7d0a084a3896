// SPDX-License-Identifier: MIT
/* set: makes one request of the arguments, for cli/sending.c to hand to the library. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/arguments.h"
#include "cli/clock.h"
#include "cli/command.h"
#include "cli/formats/times.h"
#include "cli/sending.h"
#include "program/messages.h"

/* Reads one byte past the limit and no more, since the file may be endless. */
static const void *read_payload(const char *path, size_t *size)
{
	static char payload[TIMEWHEEL_PAYLOAD_MAX + 1];
	FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");

	if (file)
		*size = fread(payload, 1, sizeof(payload), file);
	if (!file || ferror(file))
		fail(EXIT_BAD_INPUT, "cannot read the payload from '%s': %s", path,
		     strerror(errno));
	if (file != stdin)
		fclose(file);
	return payload;
}

static void add_payload(struct timewheel_job_request *request, const struct invocation *call)
{
	const char *text = call->options[OPTION_PAYLOAD];
	const char *path = call->options[OPTION_PAYLOAD_FILE];

	if (text && path)
		fail(EXIT_BAD_INPUT, "a timer has one payload; give --payload or --payload-file");
	if (path) {
		request->payload = read_payload(path, &request->payload_size);
	} else if (text) {
		request->payload = text;
		request->payload_size = strlen(text);
	}
	if (request->payload_size > TIMEWHEEL_PAYLOAD_MAX)
		fail(EXIT_BAD_INPUT, "the payload is longer than %d bytes; store it elsewhere, and "
		     "give its name as the payload", TIMEWHEEL_PAYLOAD_MAX);
}

static void add_time(struct timewheel_job_request *request, const struct invocation *call)
{
	struct time_rules rules = time_rules_from(call);
	const char *when = call->operands[1], *fault = NULL;

	if (call->options[OPTION_EVERY])
		request->period_ns = duration_from("--every", call->options[OPTION_EVERY]);
	if (!when && !request->period_ns)
		fail(EXIT_BAD_INPUT, "too few arguments for set: give a time, a period with "
		     "--every or a rule with --cron; for example: timewheel %s",
		     set_command.example);
	if (when)
		fault = parse_when(when, &rules, &request->when_ns, &request->flags);
	else
		request->flags = TIMEWHEEL_DEFAULT_DELAY;
	tw_zone_put(rules.zone);
	if (fault)
		fail(EXIT_BAD_INPUT, "'%s' %s", when, fault);
}

static void add_rule(struct timewheel_job_request *request, const struct invocation *call)
{
	struct timewheel_calendar *calendar;
	char reason[TIMEWHEEL_REASON_SIZE];
	int err;

	if (call->operands[1] || call->options[OPTION_EVERY] || call->options[OPTION_TIME_UNIT])
		fail(EXIT_BAD_INPUT, "--cron says when the timer is due, so leave out the time, "
		     "--every and --time-unit; and quote the rule, as in --cron '0 9 * * 1-5'");
	request->cron = call->options[OPTION_CRON];
	request->zone = zone_name_from(call);
	err = timewheel_calendar_new(&calendar, request->cron, request->zone, reason);
	if (err == -EINVAL)
		fail(EXIT_BAD_INPUT, "%s", reason);
	check(err, "read the time zone");
	if (timewheel_calendar_next(calendar, wall_clock_now()) < 0)
		fail(EXIT_BAD_INPUT, "year: the rule does not occur again");
	timewheel_calendar_free(calendar);
}

static int run_set(const struct invocation *call)
{
	struct timewheel_job_request request = { .op = TIMEWHEEL_OP_SET };

	(call->options[OPTION_CRON] ? add_rule : add_time)(&request, call);
	if (call->options[OPTION_DATA])
		request.data = number_from("--data", call->options[OPTION_DATA]);
	add_payload(&request, call);
	return send_for_keys(call, 1, request, "set the timer");
}

const struct command set_command = {
	.name = "set",
	.usage = "KEY WHEN [--every D] | KEY --every D | KEY --cron RULE [--zone ZONE]\n"
		 "      [--payload TEXT|--payload-file FILE] [--data N] [--new|--existing]",
	.purpose = "Set a timer, replacing any of that key.",
	.example = "set order:1001 30m --payload '{\"sku\":\"A 1\"}'",
	.least_operands = 1,
	.most_operands = 2,
	.takes = {
		TAKES_A_KEY, [OPTION_EVERY] = true, [OPTION_DATA] = true, [OPTION_NEW] = true,
		[OPTION_ZONE] = true, [OPTION_TIME_UNIT] = true, [OPTION_PAYLOAD] = true,
		[OPTION_PAYLOAD_FILE] = true, [OPTION_CRON] = true, [OPTION_DATE_ORDER] = true,
	},
	.run = run_set,
};
