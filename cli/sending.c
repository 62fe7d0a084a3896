// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>

#include "cli/access.h"
#include "cli/arguments.h"
#include "cli/figures.h"
#include "cli/formats/printable.h"
#include "cli/formats/report.h"
#include "cli/relayed.h"
#include "cli/sending.h"
#include "lib/served.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

#define RESTORE_POLL_US	50000

static bool changes_only_time(unsigned int op)
{
	return op == TIMEWHEEL_OP_MOVE || op == TIMEWHEEL_OP_RUN_NOW;
}

static void explain_absence(unsigned int op, const char *key)
{
	if (op == TIMEWHEEL_OP_SET || op == TIMEWHEEL_OP_CANCEL)
		note("there is no timer %s: it was delivered, cancelled or never set; without "
		     "--existing that is no error", key);
	else if (changes_only_time(op))
		note("there is no timer %s: it was delivered, cancelled or never set; 'timewheel "
		     "history' shows what became of it", key);
	else if (op == TIMEWHEEL_OP_REVIVE)
		note("there is no dead timer %s, so nothing was revived; 'list' shows each state, "
		     "and 'run-now' ends the wait for a retry", key);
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
	else if (err == -EDOM)
		note("timer %s repeats, so it cannot be moved; 'timewheel run-now' gives it an "
		     "extra run, and 'timewheel set' a new schedule", key);
	else if (err == -EBUSY && changes_only_time(request->op))
		note("timer %s is running or dead, and 'timewheel get' shows which; wait for its "
		     "worker, or use 'timewheel revive'", key);
	else if (err == -EBUSY)
		note("timer %s has been with a reader and is not yet acknowledged: it is leased, "
		     "waits for a retry or is dead; leave out --existing to go ahead anyway", key);
	else if (err == -ENOBUFS && !tw_served_folder())
		note("timer %s was not cancelled: the wheel is being restored, and its keeper has "
		     "too many changes to store; try again, or see 'timewheel doctor'", key);
	else
		check(err, action);
	return err == -ENOENT ? EXIT_NOT_FOUND : EXIT_REFUSED;
}

static const char *why_keeper_did_not_save(const char *name)
{
	struct figures *wheel = read_figures(name);

	switch (wheel ? keeper_state_in(wheel) : TIMEWHEEL_KEEPER_NONE) {
	case TIMEWHEEL_KEEPER_GONE:
	case TIMEWHEEL_KEEPER_HALF_RESTORED:
		return "the wheel's keeper is gone; start it again, as 'timewheel create' does, "
		       "and it catches up";
	case TIMEWHEEL_KEEPER_RESTORING:
		return "the keeper is still restoring the wheel; try again when it has finished";
	case TIMEWHEEL_KEEPER_FAILING:
		return g_strdup_printf("the keeper cannot write its database: %s; it catches up "
				       "when that is mended",
				       strerror((int)figure_number(wheel, "keeper_error")));
	default:
		return "the keeper was gone, failing or restoring; see 'timewheel doctor'";
	}
}

const char *why_sync_failed(const char *name, int err)
{
	if (!name)
		return "a user wheel is never kept on disk; use a named wheel with a keeper";
	if ((err == -EINVAL || err == -EIO) && is_relayed(name))
		return "the wheel's relay is not running, or has no database; see 'timewheel "
		       "doctor'";
	if (err == -EINVAL)
		return "the wheel was never kept on disk; create it without --transient, or run "
		       "'timewheel keep'";
	return err == -EIO ? why_keeper_did_not_save(name) : explain(err);
}

/* The device fails a sync amid a restore. A command can wait for the end of that. */
static int sync_when_restored(const char *name, struct timewheel *wheel)
{
	int err = timewheel_sync(wheel);

	if (err != -EIO || !name)
		return err;
	while (keeper_state_of(name) == TIMEWHEEL_KEEPER_RESTORING)
		g_usleep(RESTORE_POLL_US);
	return timewheel_sync(wheel);
}

void finish_answers(const struct invocation *call, struct timewheel *wheel)
{
	const char *name = call->options[OPTION_WHEEL];
	int err = call->options[OPTION_NO_SYNC] ? 0 : sync_when_restored(name, wheel);

	/* The wheel is not kept. */
	if (err == -EINVAL && !call->options[OPTION_SYNC])
		err = 0;
	if (err == -ENODEV)
		fail(EXIT_NOT_FOUND, "cannot sync: the wheel was destroyed meanwhile, and the "
		     "change may or may not be on disk");
	if (err && is_relayed(name))
		fail(EXIT_REFUSED, "cannot sync: %s. Answers may not be in the table, and then "
		     "their jobs run again", why_sync_failed(name, err));
	if (err)
		fail(EXIT_REFUSED, "cannot sync: %s. The change stays applied, but may not be on "
		     "disk", why_sync_failed(name, err));
	timewheel_close(wheel);
}

void finish_changes(const struct invocation *call, struct timewheel *wheel)
{
	/* They are committed, and a sync would only wait for the answers of others. */
	if (is_relayed(call->options[OPTION_WHEEL]))
		timewheel_close(wheel);
	else
		finish_answers(call, wheel);
}

static void report_request(const char *key, bool was_applied)
{
	struct json_object *report = report_new();

	report_text(report, "key", key);
	report_flag(report, "applied", was_applied);
	report_print(report);
}

int send_for_keys(const struct invocation *call, size_t count,
		  struct timewheel_job_request request, const char *action)
{
	const char **keys = g_new(const char *, count);
	struct timewheel *wheel;
	int status = 0, err = 0;
	bool may_be_gone;

	request.flags |= (call->options[OPTION_NEW] ? TIMEWHEEL_NEW : 0) |
			 (call->options[OPTION_EXISTING] ? TIMEWHEEL_EXISTING : 0);
	may_be_gone = !(request.flags & TIMEWHEEL_EXISTING);
	/* Only so does the wheel tell of a stale receipt, or that nothing was revived. */
	if (call->options[OPTION_JSON] || request.op == TIMEWHEEL_OP_REVIVE)
		request.flags |= TIMEWHEEL_EXISTING;
	/* All before the first request, so that a bad one changes nothing. */
	for (size_t i = 0; i < count; i++)
		keys[i] = key_from(call->operands[i]);

	wheel = open_wheel(call, TIMEWHEEL_OPEN_WRITE);
	for (size_t i = 0; i < count; i++) {
		request.key = keys[i];
		err = timewheel_submit_jobs(wheel, &request, 1, NULL);
		if (err && !(err == -ENOENT && may_be_gone)) {
			int refusal = explain_refusal(&request, err, action);

			/* A timer that is still there matters more than one that is gone. */
			if (status != EXIT_REFUSED)
				status = refusal;
		} else if (err && request.op == TIMEWHEEL_OP_REVIVE) {
			/* No error, but silence would pass for a job that runs again. */
			explain_refusal(&request, err, action);
		}
	}
	if (tw_op_has_receipt(request.op))
		finish_answers(call, wheel);
	else
		finish_changes(call, wheel);
	if (call->options[OPTION_JSON])
		report_request(request.key, !err);
	g_free(keys);
	return status;
}
