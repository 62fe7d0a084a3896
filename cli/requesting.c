// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>

#include "cli/arguments.h"
#include "cli/formats/printable.h"
#include "program/messages.h"
#include "cli/requesting.h"
#include "cli/syncing.h"
#include "cli/wheel.h"

static void explain_absence(unsigned int op, const char *key)
{
	if (op == TIMEWHEEL_OP_SET || op == TIMEWHEEL_OP_CANCEL)
		note("there is no timer %s: it was delivered, cancelled or never set; without "
		     "--existing that is no error", key);
	else if (op == TIMEWHEEL_OP_REVIVE)
		note("there is no dead timer %s; 'timewheel list --state dead' shows those there "
		     "are", key);
	else
		note("that receipt is stale: timer %s has been answered, delivered again, replaced "
		     "or removed; use the receipt of its latest event", key);
}

static int explain_refusal(const struct timewheel_job_request *request, int err, const char *action)
{
	g_autofree char *key = printable_key(request->key);

	if (err == -ENOENT)
		explain_absence(request->op, key);
	else if (err == -EEXIST)
		note("timer %s exists already; leave out --new to replace it", key);
	else if (err == -EBUSY)
		note("timer %s has been with a reader and is not yet acknowledged: it is leased, "
		     "waits for a retry or is dead; leave out --existing to go ahead anyway", key);
	else if (err == -ENOBUFS)
		note("timer %s was not cancelled: the wheel is being restored, and its keeper has "
		     "too many changes to store; try again, or see 'timewheel doctor'", key);
	else
		check(err, action);
	return err == -ENOENT ? EXIT_NOT_FOUND : EXIT_REFUSED;
}

int request_for_keys(const struct invocation *call, size_t count,
		     struct timewheel_job_request request, const char *action)
{
	const char **keys = g_new(const char *, count);
	struct timewheel *wheel;
	int status = 0;

	if (call->options[OPTION_NEW] && call->options[OPTION_EXISTING])
		fail(EXIT_BAD_INPUT, "--new and --existing contradict each other; give one");
	request.flags |= (call->options[OPTION_NEW] ? TIMEWHEEL_NEW : 0) |
			 (call->options[OPTION_EXISTING] ? TIMEWHEEL_EXISTING : 0);
	/* All before the first request, so that a bad one changes nothing. */
	for (size_t i = 0; i < count; i++)
		keys[i] = key_from(call, call->operands[i]);

	wheel = open_wheel(call, TIMEWHEEL_OPEN_WRITE);
	for (size_t i = 0; i < count; i++) {
		int err;

		request.key = keys[i];
		err = timewheel_submit_jobs(wheel, &request, 1, NULL);
		if (err) {
			int refusal = explain_refusal(&request, err, action);

			/* A timer that is still there matters more than one that is gone. */
			if (status != EXIT_REFUSED)
				status = refusal;
		}
	}
	finish_changes(call, wheel);
	g_free(keys);
	return status;
}
