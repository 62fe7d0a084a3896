// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/child.h"
#include "cli/event.h"
#include "cli/formats/times.h"
#include "cli/guard.h"
#include "cli/worker.h"
#include "program/messages.h"

/* The command, for one job. */
struct run {
	const struct timewheel_job *job;
	char *timer;		/* the job in words */
	char **command;
	struct error_tail *error_tail;
	pid_t child;
	bool timed_out;
};

static void note_fault(struct worker *worker, int err, const char *action)
{
	note("cannot %s: %s", action, explain(err));
	worker->exit_status = err == -ENODEV ? EXIT_NOT_FOUND : EXIT_REFUSED;
	timewheel_worker_stop(worker->core, 0);
}

/* The job is not to blame, and every later one would go the same way. */
static void give_up_starting(struct worker *worker, const struct run *run, int error)
{
	int outcome = timewheel_worker_finish(worker->core, run->job->receipt,
					      TIMEWHEEL_OUTCOME_HANDED_BACK);

	note("cannot run '%s': %s%s", run->command[0], strerror(error),
	     error == ENOENT ? "; check its #! line, and for CRLF line ends" : "");
	note("%s %s", run->timer, outcome == TIMEWHEEL_OUTCOME_HANDED_BACK ?
	     "is back in the wheel" : "comes again when its lease ends");
	worker->exit_status = EXIT_REFUSED;
	timewheel_worker_stop(worker->core, 0);
}

static const char *fate_after_retry(const struct worker *worker, const struct timewheel_job *job)
{
	const struct timewheel_settings *settings = &worker->settings;
	uint32_t attempts = settings->lease_ns ? settings->attempts : TIMEWHEEL_DEFAULT_ATTEMPTS;

	if (!attempts || job->attempt < attempts)
		return settings->backoff_ns || !settings->lease_ns ?
		       "which comes again after the back-off" : fate_of(job);
	if (job->series)
		return "which is out of attempts until its next occurrence";
	return job->period_ns ? "which is out of attempts until its next period" :
				"which is out of attempts, and now dead";
}

/* It is an attempt like any other, so that a newer worker can take the job later. */
static void fail_without_handler(struct worker *worker, const struct run *run)
{
	const char *fate = fate_after_retry(worker, run->job);
	int outcome = timewheel_worker_fail(worker->core, run->job->receipt, TIMEWHEEL_NO_HANDLER);

	note("no --handler is for %s, %s", run->timer, fate);
	worker->a_command_failed = true;
	if (outcome < 0)
		note_fault(worker, outcome, "answer for a job");
}

/* Returns 0, or an error number. */
static int start_command(const struct worker *worker, struct run *run)
{
	g_auto(GStrv) environment = event_environment(run->job, worker->settings.clock,
						      worker->wheel_name);

	run->error_tail = error_tail_new();
	if (!run->error_tail)
		return errno;
	return start_child(&run->child, &(struct child_plan){
		.arguments = run->command,
		.environment = environment,
		.signal_mask = &worker->signal_mask,
		.input = run->job->payload,
		.input_size = run->job->payload_size,
		.error_tail = run->error_tail,
	});
}

static void free_run(struct run *run)
{
	error_tail_free(run->error_tail);
	g_free(run->timer);
	g_free(run);
}

static void start_run(struct worker *worker, const struct timewheel_job *job)
{
	struct run *run = g_new0(struct run, 1);
	int error;

	run->job = job;
	run->timer = describe_event(job, worker->settings.clock);
	run->command = command_for(&worker->handlers, job->key);
	note_if_last(job);
	if (!run->command) {
		fail_without_handler(worker, run);
		free_run(run);
		return;
	}
	error = start_command(worker, run);
	if (!error) {
		g_queue_push_tail(&worker->runs, run);
		return;
	}
	give_up_starting(worker, run, error);
	free_run(run);
}

static void report_failure(const struct worker *worker, const struct run *run, int status,
			   const char *fate)
{
	if (run->timed_out)
		note("'%s' timed out after %s for %s, %s", run->command[0],
		     format_duration(worker->timeout_ns).text, run->timer, fate);
	else
		note("'%s' ended with %s %d for %s, %s", run->command[0],
		     WIFEXITED(status) ? "status" : "signal",
		     WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), run->timer, fate);
}

/* systemd by default signals every process of a service, and the job is not to blame for that. */
static unsigned int outcome_of(const struct worker *worker, int status)
{
	if (worker->was_signalled && WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM)
		return TIMEWHEEL_OUTCOME_HANDED_BACK;
	return status ? TIMEWHEEL_OUTCOME_FAILED : TIMEWHEEL_OUTCOME_DONE;
}

/* For g_free(). */
static char *error_of(const struct run *run, int status)
{
	g_autofree char *cause = NULL;

	if (WIFEXITED(status))
		cause = g_strdup_printf("exit status %d", WEXITSTATUS(status));
	else
		cause = g_strdup_printf("signal %d (%s)", WTERMSIG(status),
					strsignal(WTERMSIG(status)));
	return error_with_tail(cause, run->error_tail);
}

/* Returns what became of the job. */
static int answer_for_run(const struct worker *worker, const struct run *run, int status)
{
	unsigned int outcome = outcome_of(worker, status);
	g_autofree char *error = NULL;

	if (outcome != TIMEWHEEL_OUTCOME_FAILED && !run->timed_out)
		return timewheel_worker_finish(worker->core, run->job->receipt, outcome);
	error = error_of(run, status);
	return timewheel_worker_fail(worker->core, run->job->receipt, error);
}

static void finish_run(struct worker *worker, struct run *run, int status)
{
	const char *fate = fate_after_retry(worker, run->job);
	int outcome = answer_for_run(worker, run, status);

	if (outcome != TIMEWHEEL_OUTCOME_FAILED)
		fate = "whose lease it no longer had";
	if (outcome == TIMEWHEEL_OUTCOME_HANDED_BACK) {
		note("'%s' was stopped, and %s is back in the wheel", run->command[0],
		     run->timer);
	} else if (status || run->timed_out) {
		report_failure(worker, run, status, fate);
		worker->a_command_failed = true;
	}
	if (outcome == TIMEWHEEL_OUTCOME_LOST)
		note("lost the lease on %s, so the result of '%s' is ignored", run->timer,
		     run->command[0]);
	if (outcome < 0)
		note_fault(worker, outcome, "answer for a job");
	g_queue_remove(&worker->runs, run);
	free_run(run);
}

static int has_child(const void *run, const void *child)
{
	return ((const struct run *)run)->child != *(const pid_t *)child;
}

static int has_receipt(const void *run, const void *receipt)
{
	return ((const struct run *)run)->job->receipt != *(const uint64_t *)receipt;
}

static void reap_children(struct worker *worker)
{
	pid_t child;
	int status;

	while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
		GList *link = g_queue_find_custom(&worker->runs, &child, has_child);

		if (link)
			finish_run(worker, link->data, status_of_guarded(status));
	}
}

static void interrupt_run(const struct worker *worker, struct run *run, unsigned int kind)
{
	switch (kind) {
	case TIMEWHEEL_STEP_CANCELLED:
		/* It may be the command's own doing, and nobody else runs the job. */
		note("lost the lease on %s, which was cancelled or answered while '%s' runs",
		     run->timer, run->command[0]);
		break;
	case TIMEWHEEL_STEP_LOST:
		note("lost the lease on %s, which ran out while watch was held up; stopping '%s', "
		     "as another reader may have taken it", run->timer, run->command[0]);
		stop_child(run->child);
		break;
	case TIMEWHEEL_STEP_GIVE_UP:
		kill_child(run->child);
		break;
	default:
		run->timed_out = kind == TIMEWHEEL_STEP_TIME_LIMIT;
		stop_child(run->child);
	}
}

bool tend_runs(struct worker *worker)
{
	struct timewheel_step step;
	int result;

	reap_children(worker);
	while ((result = timewheel_worker_next(worker->core, &step)) && result != -EAGAIN) {
		if (result < 0)
			note_fault(worker, result, "read events");
		else if (step.kind == TIMEWHEEL_STEP_RUN)
			start_run(worker, step.job);
		else
			interrupt_run(worker, g_queue_find_custom(&worker->runs, &step.receipt,
								  has_receipt)->data, step.kind);
	}
	return result;
}

void stop_worker(struct worker *worker)
{
	timewheel_worker_stop(worker->core, worker->was_signalled ? TIMEWHEEL_STOP_NOW : 0);
	worker->was_signalled = true;
}
