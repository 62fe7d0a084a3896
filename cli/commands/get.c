// SPDX-License-Identifier: MIT
/* get: show one timer. */
#include <errno.h>
#include <stdlib.h>

#include "cli/access.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/formats/printable.h"
#include "cli/formats/timer.h"
#include "program/messages.h"

static int run_get(const struct invocation *call)
{
	const char *key = key_from(call->operands[0]);
	struct tw_zone *zone = shown_zone_from(call);
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_READ);
	struct timewheel_status status = status_of(wheel);
	struct view view = view_from_now(&status.settings, TIMEWHEEL_PAYLOAD_MAX, zone);
	struct timewheel_job *job;
	int err = timewheel_get_job(wheel, key, &job);

	timewheel_close(wheel);
	if (err == -ENOENT)
		fail(EXIT_NOT_FOUND, "there is no timer %s: it was delivered, cancelled or never "
		     "set; 'timewheel list' shows those there are", printable_key(key));
	check(err, "look at the timer");
	if (call->options[OPTION_JSON]) {
		report_print(timer_report(&view, job));
	} else {
		make_room_in_table(&view, job);
		print_timer_heading(&view);
		print_timer(&view, job);
		if (has_run_out(job))
			note_end_of_series(job, "has run out");
	}
	free(job);
	tw_zone_put(zone);
	return 0;
}

const struct command get_command = {
	.name = "get",
	.usage = "KEY [--zone ZONE]",
	.purpose = "Show one timer, with its whole payload and its last error.",
	.example = "get order:1001 --json",
	.least_operands = 1,
	.most_operands = 1,
	.takes = {
		[OPTION_WHEEL] = true, [OPTION_JSON] = true, [OPTION_TEXT_KEY] = true,
		[OPTION_ZONE] = true,
	},
	.run = run_get,
};
