// SPDX-License-Identifier: MIT
/* set, cancel, ack and clear: the commands that are one request each. */
#include <errno.h>

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/formats/times.h"
#include "cli/messages.h"
#include "cli/wheel.h"

static int submit(const struct invocation *call, struct timewheel_request *request,
		  const char *action)
{
	struct timewheel *wheel;
	int err;

	if (call->options[OPTION_NEW] && call->options[OPTION_EXISTING])
		fail(EXIT_BAD_INPUT, "--new and --existing contradict each other; give one");
	request->id = number_from("the id", call->operands[0]);
	request->flags |= (call->options[OPTION_NEW] ? TIMEWHEEL_NEW : 0) |
			  (call->options[OPTION_EXISTING] ? TIMEWHEEL_EXISTING : 0);

	wheel = open_wheel(call, TIMEWHEEL_OPEN_WRITE);
	err = timewheel_submit(wheel, request, 1, NULL);
	timewheel_close(wheel);

	if (err == -ENOENT && request->op == TIMEWHEEL_OP_ACK)
		fail(EXIT_NOT_FOUND, "that receipt is stale: timer %llu has been delivered again, "
		     "replaced or removed; use the receipt of its latest event", request->id);
	if (err == -ENOENT)
		fail(EXIT_NOT_FOUND, "there is no timer %llu: it was delivered, cancelled or never "
		     "set; without --existing that is no error", request->id);
	if (err == -EEXIST)
		fail(EXIT_REFUSED, "timer %llu exists already; leave out --new to replace it",
		     request->id);
	if (err == -EBUSY)
		fail(EXIT_REFUSED, "timer %llu is with a reader and not yet acknowledged; leave "
		     "out --existing to go ahead anyway", request->id);
	check(err, action);
	return 0;
}

static int run_set(const struct invocation *call)
{
	struct timewheel_request request = { .op = TIMEWHEEL_OP_SET };
	struct time_rules rules = time_rules_from(call);
	uint64_t when = 0;
	const char *fault = parse_when(call->operands[1], &rules, &when, &request.flags);

	if (fault)
		fail(EXIT_BAD_INPUT, "'%s' %s", call->operands[1], fault);
	request.when_ns = when;
	if (call->options[OPTION_EVERY])
		request.period_ns = duration_from("--every", call->options[OPTION_EVERY]);
	if (call->options[OPTION_DATA])
		request.data = number_from("--data", call->options[OPTION_DATA]);
	return submit(call, &request, "set the timer");
}

static int run_cancel(const struct invocation *call)
{
	return submit(call, &(struct timewheel_request){ .op = TIMEWHEEL_OP_CANCEL },
		      "cancel the timer");
}

static int run_ack(const struct invocation *call)
{
	struct timewheel_request request = {
		.op = TIMEWHEEL_OP_ACK,
		.data = number_from("the receipt", call->operands[1]),
	};

	return submit(call, &request, "acknowledge the timer");
}

static int run_clear(const struct invocation *call)
{
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_WRITE);

	check(timewheel_clear(wheel), "clear the wheel");
	timewheel_close(wheel);
	return 0;
}

const struct command set_command = {
	.name = "set",
	.usage = "ID WHEN [--every D] [--data N] [--new|--existing]",
	.purpose = "Set a timer, replacing any of that id.",
	.example = "set 7 2027-01-31T09:00Z --every 1d",
	.least_operands = 2,
	.most_operands = 2,
	.takes = {
		[OPTION_WHEEL] = true, [OPTION_EVERY] = true, [OPTION_DATA] = true,
		[OPTION_NEW] = true, [OPTION_EXISTING] = true, [OPTION_ZONE] = true,
		[OPTION_TIME_UNIT] = true,
	},
	.run = run_set,
};

const struct command cancel_command = {
	.name = "cancel",
	.usage = "ID [--existing]",
	.purpose = "Remove a timer. With --existing, fail if it is too late.",
	.example = "cancel 42",
	.least_operands = 1,
	.most_operands = 1,
	.takes = { [OPTION_WHEEL] = true, [OPTION_EXISTING] = true },
	.run = run_cancel,
};

const struct command ack_command = {
	.name = "ack",
	.usage = "ID RECEIPT [--existing]",
	.purpose = "Acknowledge an event from a leased wheel.",
	.example = "-w orders ack 42 1864092375",
	.least_operands = 2,
	.most_operands = 2,
	.takes = { [OPTION_WHEEL] = true, [OPTION_EXISTING] = true },
	.run = run_ack,
};

const struct command clear_command = {
	.name = "clear",
	.purpose = "Cancel every timer.",
	.example = "clear",
	.takes = { [OPTION_WHEEL] = true },
	.run = run_clear,
};
