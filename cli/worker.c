// SPDX-License-Identifier: MIT
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/access.h"
#include "cli/child.h"
#include "cli/event.h"
#include "cli/formats/times.h"
#include "cli/worker.h"
#include "program/messages.h"

#define NEVER		INT64_MAX
/* From SIGTERM to SIGKILL. */
#define GRACE_NS	((int64_t)(5 * TIMEWHEEL_SECOND))

/* The command, for one event. Times are those of now_of(). */
struct run {
	struct timewheel_job *job;
	pid_t child;		/* with a timeout, also its process group */
	int status;
	bool has_exited;
	bool has_lease;
	int signal_sent;	/* by the timeout, or 0 */
	int64_t signal_at;
	int64_t leased_at;	/* no later than the wheel has it */
};

int64_t now_of(const struct worker *worker)
{
	unsigned int clock = worker->settings.clock;

	return timewheel_now(clock == TIMEWHEEL_CLOCK_REALTIME ? TIMEWHEEL_CLOCK_MONOTONIC : clock);
}

void note_fault(struct worker *worker, int err, const char *action)
{
	if (err >= 0)
		return;
	note("cannot %s: %s", action, explain(err));
	worker->exit_status = err == -ENODEV ? EXIT_NOT_FOUND : EXIT_REFUSED;
}

/* Fails if the key is in use, as that of a periodic timer or a series still is. */
static int set_again(const struct worker *worker, const struct timewheel_job *job)
{
	const struct timewheel_job_request request = {
		.op = TIMEWHEEL_OP_SET,
		.flags = TIMEWHEEL_ABSOLUTE | TIMEWHEEL_NEW,
		.key = job->key,
		.when_ns = MAX(job->deadline_ns, 0),
		.data = job->data,
		.payload = job->payload_size ? job->payload : NULL,
		.payload_size = job->payload_size,
	};
	struct timewheel *wheel;
	int err = try_open_wheel(&wheel, worker->wheel_name, TIMEWHEEL_OPEN_WRITE);

	if (err)
		return err;
	err = timewheel_submit_jobs(wheel, &request, 1, NULL);
	timewheel_close(wheel);
	return err;
}

/* The job is not to blame, so this costs it no attempt. */
static void put_back(const struct worker *worker, const struct timewheel_job *job)
{
	g_autofree char *timer = describe_event(job, worker->settings.clock);
	int err = job->receipt ? timewheel_snooze_job(worker->wheel, job, 0, TIMEWHEEL_EXISTING) :
				 set_again(worker, job);

	if (!err) {
		note("%s is back in the wheel", timer);
	} else if (job->receipt) {
		note("%s comes again when its lease ends", timer);
	} else {
		note("lost the event of %s, which cannot be put back: %s", timer,
		     err != -EEXIST ? explain(err) : job->series ? "the series has gone on" :
		     "the timer is periodic, or was set again");
		note_lost_payload(job);
	}
}

void start_run(struct worker *worker, struct timewheel_job *job, int64_t taken_ns)
{
	g_auto(GStrv) environment = event_environment(job, worker->settings.clock,
						      worker->wheel_name);
	struct run run = { .job = job, .has_lease = job->receipt, .leased_at = taken_ns };
	int error = start_child(&run.child, &(struct child_plan){
		.arguments = worker->command,
		.environment = environment,
		.signal_mask = &worker->signal_mask,
		.input = job->payload,
		.input_size = job->payload_size,
		.own_session = worker->timeout_ns,
	});

	note_if_last(job);
	if (error) {
		note("cannot run '%s': %s%s", worker->command[0], strerror(error),
		     error == ENOENT ? "; check its #! line, and for CRLF line ends" : "");
		put_back(worker, job);
		free(job);
		/* Every later event would go the same way. */
		worker->exit_status = EXIT_REFUSED;
		return;
	}
	run.signal_at = worker->timeout_ns ? now_of(worker) + worker->timeout_ns : NEVER;
	g_queue_push_tail(&worker->runs, g_memdup2(&run, sizeof(run)));
}

/*
 * A stale receipt alone proves nothing: the command may have acknowledged,
 * cancelled or set its own timer. So the time decides.
 */
static bool report_if_lapsed(const struct worker *worker, const struct run *run, bool receipt_held)
{
	g_autofree char *timer = NULL;

	if (now_of(worker) - run->leased_at < (int64_t)worker->settings.lease_ns)
		return false;
	timer = describe_event(run->job, worker->settings.clock);
	note("'%s' outlasted the lease of %s on %s, %s; make the lease longer%s",
	     worker->command[0], format_duration(worker->settings.lease_ns).text, timer,
	     receipt_held ? "but no other reader had taken it" :
			    "which another reader may have taken",
	     worker->timeout_ns ? ", as watch was too late to renew it" : ", or use --timeout");
	return true;
}

static int64_t renewal_time(const struct worker *worker, const struct run *run)
{
	if (!worker->timeout_ns || !run->has_lease)
		return NEVER;
	return run->leased_at + (int64_t)worker->settings.lease_ns / 2;
}

static void renew_lease(struct worker *worker, struct run *run)
{
	int64_t now = now_of(worker);
	int err = timewheel_extend_job(worker->wheel, run->job, 0,
				       TIMEWHEEL_DEFAULT_DELAY | TIMEWHEEL_EXISTING);

	if (!report_if_lapsed(worker, run, !err) && err == -ENOENT) {
		g_autofree char *timer = describe_event(run->job, worker->settings.clock);

		note("lost the lease on %s, which was cancelled, set again or answered while "
		     "'%s' runs", timer, worker->command[0]);
	}
	if (err != -ENOENT)
		note_fault(worker, err, "renew a lease");
	run->has_lease = !err;
	run->leased_at = now;
}

static const char *fate_after_retry(const struct worker *worker, const struct timewheel_job *job)
{
	if (!worker->settings.attempts || job->attempt < worker->settings.attempts)
		return worker->settings.backoff_ns ? "which comes again after the back-off" :
						     fate_of(job);
	if (job->series)
		return "which is out of attempts until its next occurrence";
	return job->period_ns ? "which is out of attempts until its next period" :
				"which is out of attempts, and now dead";
}

static void report_failure(const struct worker *worker, const struct run *run, const char *fate)
{
	g_autofree char *timer = describe_event(run->job, worker->settings.clock);
	int status = run->status;

	if (run->signal_sent)
		note("'%s' timed out after %s for %s, %s", worker->command[0],
		     format_duration(worker->timeout_ns).text, timer, fate);
	else
		note("'%s' ended with %s %d for %s, %s", worker->command[0],
		     WIFEXITED(status) ? "status" : "signal",
		     WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), timer, fate);
	note_lost_payload(run->job);
}

static void finish_run(struct worker *worker, struct run *run)
{
	/* A clean exit on SIGTERM does not mean that the work is done. */
	bool failed = run->status || run->signal_sent;
	const char *fate = fate_of(run->job);
	int err = -ENOENT;

	if (run->has_lease)
		err = failed ? timewheel_retry_job(worker->wheel, run->job, 0,
						   TIMEWHEEL_DEFAULT_DELAY | TIMEWHEEL_EXISTING) :
			       timewheel_ack_job(worker->wheel, run->job, TIMEWHEEL_EXISTING);
	if (run->job->receipt)
		fate = err ? "whose lease it no longer had" : fate_after_retry(worker, run->job);
	if (failed)
		report_failure(worker, run, fate);
	if (run->has_lease)
		report_if_lapsed(worker, run, !err);
	if (err != -ENOENT)
		note_fault(worker, err, failed ? "retry" : "acknowledge");

	worker->a_command_failed |= failed;
	g_queue_remove(&worker->runs, run);
	free(run->job);
	g_free(run);
}

/* This also reaps the orphans that commands leave to us. */
static void reap_children(struct worker *worker)
{
	GList *link;
	pid_t child;
	int status;

	while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
		for (link = worker->runs.head; link; link = link->next) {
			struct run *run = link->data;

			if (run->child == child && !run->has_exited) {
				run->has_exited = true;
				run->status = status;
			}
		}
	}
}

/* After a timeout, what the command started must be gone too, or it would overlap the retry. */
static bool is_over(const struct run *run)
{
	return run->has_exited && (run->signal_sent != SIGTERM || kill(-run->child, 0) < 0);
}

static void send_next_signal(struct run *run, int64_t now)
{
	run->signal_at = run->signal_sent ? NEVER : now + GRACE_NS;
	run->signal_sent = run->signal_sent ? SIGKILL : SIGTERM;
	kill(-run->child, run->signal_sent);
}

int tend_runs(struct worker *worker)
{
	int64_t now = now_of(worker), soonest = NEVER;
	GList *link;

	reap_children(worker);
	for (link = worker->runs.head; link;) {
		struct run *run = link->data;

		link = link->next;
		if (run->signal_at <= now && !is_over(run))
			send_next_signal(run, now);
		if (is_over(run)) {
			finish_run(worker, run);
			continue;
		}
		if (renewal_time(worker, run) <= now)
			renew_lease(worker, run);
		soonest = MIN(soonest, run->signal_at);
		soonest = MIN(soonest, renewal_time(worker, run));
	}
	if (soonest == NEVER)
		return -1;
	now = now_of(worker);
	return soonest <= now ? 0 : (int)MIN((soonest - now) / TIMEWHEEL_MILLISECOND + 1, INT_MAX);
}

void forward_signal(struct worker *worker, int number)
{
	GList *link;

	for (link = worker->runs.head; link && worker->timeout_ns; link = link->next)
		kill(-((struct run *)link->data)->child, number);
}
