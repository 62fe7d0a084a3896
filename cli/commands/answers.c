// SPDX-License-Identifier: MIT
/* ack, extend, retry, snooze and bury: a worker's answers to an event, by its receipt. */
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/sending.h"

static int answer(const struct invocation *call, uint16_t op, const char *action)
{
	struct timewheel_job_request request = {
		.op = op,
		.data = number_from("the receipt", call->operands[1]),
		.error = call->options[OPTION_ERROR],
	};

	if (call->operands[2])
		request.when_ns = duration_from("the delay", call->operands[2]);
	else if (op == TIMEWHEEL_OP_EXTEND || op == TIMEWHEEL_OP_RETRY)
		request.flags = TIMEWHEEL_DEFAULT_DELAY;
	return send_for_keys(call, 1, request, action);
}

static int run_ack(const struct invocation *call)
{
	return answer(call, TIMEWHEEL_OP_ACK, "acknowledge the timer");
}

static int run_extend(const struct invocation *call)
{
	return answer(call, TIMEWHEEL_OP_EXTEND, "extend the lease");
}

static int run_retry(const struct invocation *call)
{
	return answer(call, TIMEWHEEL_OP_RETRY, "retry the timer");
}

static int run_snooze(const struct invocation *call)
{
	return answer(call, TIMEWHEEL_OP_SNOOZE, "snooze the timer");
}

static int run_bury(const struct invocation *call)
{
	return answer(call, TIMEWHEEL_OP_BURY, "bury the timer");
}

const struct command ack_command = {
	.name = "ack",
	.usage = "KEY RECEIPT [--existing]",
	.purpose = "Acknowledge an event from a leased wheel.",
	.example = "-w orders ack order:1001 1864092375",
	.least_operands = 2,
	.most_operands = 2,
	.takes = { TAKES_A_KEY },
	.run = run_ack,
};

const struct command extend_command = {
	.name = "extend",
	.usage = "KEY RECEIPT [D] [--existing]",
	.purpose = "Still working: end the lease D from now, by default one lease.",
	.example = "-w orders extend order:1001 1864092375 5m",
	.least_operands = 2,
	.most_operands = 3,
	.takes = { TAKES_A_KEY },
	.run = run_extend,
};

const struct command retry_command = {
	.name = "retry",
	.usage = "KEY RECEIPT [D] [--error TEXT] [--existing]",
	.purpose = "Failed: deliver it again after D, by default after the back-off.",
	.example = "-w orders retry order:1001 1864092375",
	.least_operands = 2,
	.most_operands = 3,
	.takes = { TAKES_A_KEY, [OPTION_ERROR] = true, [OPTION_JSON] = true },
	.run = run_retry,
};

const struct command snooze_command = {
	.name = "snooze",
	.usage = "KEY RECEIPT D [--existing]",
	.purpose = "Not now: deliver it again after D, and do not count this attempt.",
	.example = "-w orders snooze order:1001 1864092375 10m",
	.least_operands = 3,
	.most_operands = 3,
	.takes = { TAKES_A_KEY },
	.run = run_snooze,
};

const struct command bury_command = {
	.name = "bury",
	.usage = "KEY RECEIPT [--error TEXT] [--existing]",
	.purpose = "Hopeless: make the timer dead.",
	.example = "-w orders bury order:1001 1864092375 --error 'no such customer'",
	.least_operands = 2,
	.most_operands = 2,
	.takes = { TAKES_A_KEY, [OPTION_ERROR] = true, [OPTION_JSON] = true },
	.run = run_bury,
};
