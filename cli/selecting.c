// SPDX-License-Identifier: MIT
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/access.h"
#include "cli/formats/printable.h"
#include "cli/formats/timer.h"
#include "cli/selecting.h"
#include "cli/sending.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

static unsigned int state_from(const char *name)
{
	unsigned int state = tw_state_named(name);

	if (state)
		return state;
	fail(EXIT_BAD_INPUT, "there is no state '%s'; use pending, due, leased or dead", name);
}

struct timewheel_selection selection_from(const struct invocation *call)
{
	const char *prefix = call->options[OPTION_PREFIX], *state = call->options[OPTION_STATE];
	/* An empty one is refused too, or a script's unset variable would select every job. */
	const char *fault = prefix ? tw_fault_of_key(prefix) : NULL;

	if (fault)
		fail(EXIT_BAD_INPUT, "--prefix '%.60s' %s", printable_key(prefix), fault);
	return (struct timewheel_selection){
		prefix, state ? TIMEWHEEL_IN_STATE(state_from(state)) : 0
	};
}

bool is_for_all(const struct invocation *call, const char *verb)
{
	static const bool needs_all[NR_OPTIONS] = { TAKES_ALL };

	if (!call->options[OPTION_ALL] == !call->operands[0])
		fail(EXIT_BAD_INPUT, "%s takes either a key or --all; give one of them", verb);
	for (enum option_name option = 0; option < NR_OPTIONS; option++)
		if (needs_all[option] && call->options[option] && call->operands[0])
			fail(EXIT_BAD_INPUT, "%s takes --%s only with --all; leave out --%s", verb,
			     option_specs[option].name, option_specs[option].name);
	return call->options[OPTION_ALL];
}

uint64_t change_all(const struct invocation *call, const struct bulk_change *change,
		    const struct timewheel_selection *selection)
{
	bool is_dry = call->options[OPTION_DRY_RUN];
	struct timewheel *wheel;
	uint64_t count;
	int err;

	wheel = open_wheel(call, is_dry ? TIMEWHEEL_OPEN_READ : change->open_flags);
	if (is_dry) {
		check(timewheel_count_jobs(wheel, selection, &count), "count the timers");
		timewheel_close(wheel);
		return count;
	}
	err = change->apply(wheel, selection, &count);
	if (err)
		fail(exit_status_for(err), "cannot %s the timers, after %" PRIu64 " of them: %s",
		     change->verb, count, explain(err));
	finish_changes(call, wheel);
	return count;
}

void report_all(const struct invocation *call, const struct bulk_change *change, uint64_t count)
{
	if (call->options[OPTION_JSON]) {
		struct json_object *report = report_new();

		report_number(report, "timers", count);
		report_print(report);
	} else if (call->options[OPTION_DRY_RUN]) {
		printf("would %s %" PRIu64 " timer%s\n", change->verb, count, plural(count));
	} else {
		printf("%s %" PRIu64 " timer%s\n", change->past_tense, count, plural(count));
	}
}
