// SPDX-License-Identifier: MIT
/* get: show one timer. */
#include <errno.h>
#include <inttypes.h>

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/formats/timer.h"
#include "cli/messages.h"
#include "cli/wheel.h"

static int run_get(const struct invocation *call)
{
	uint64_t id = number_from("the id", call->operands[0]);
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_READ);
	struct view view = view_from_now(status_of(wheel).settings.clock);
	struct timewheel_timer timer;
	int err = timewheel_get_timer(wheel, id, &timer);

	timewheel_close(wheel);
	if (err == -ENOENT)
		fail(EXIT_NOT_FOUND, "there is no timer %" PRIu64 ": it was delivered, cancelled "
		     "or never set; 'timewheel list' shows those there are", id);
	check(err, "look at the timer");
	if (call->options[OPTION_JSON]) {
		report_print(timer_report(&view, &timer));
	} else {
		print_timer_heading();
		print_timer(&view, &timer);
	}
	return 0;
}

const struct command get_command = {
	.name = "get",
	.usage = "ID",
	.purpose = "Show one timer.",
	.example = "get 42 --json",
	.least_operands = 1,
	.most_operands = 1,
	.takes = { [OPTION_WHEEL] = true, [OPTION_JSON] = true },
	.run = run_get,
};
