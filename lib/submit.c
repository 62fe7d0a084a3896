// SPDX-License-Identifier: MIT
/* Requests for jobs. Each becomes a struct timewheel_keyed_request here, and nowhere else. */
#include "engine/request.h"
#include "series.h"

#define BATCH	64
/* A call to a server costs as much as dozens of requests, which is worth more stack. */
#define SERVED_BATCH	256
/* A multiple of what the module takes in one hold of its lock, for jobs and for plain records. */
#define KERNEL_BATCH	96

static bool keeps_the_job(uint16_t op)
{
	return op == TIMEWHEEL_OP_RETRY || op == TIMEWHEEL_OP_SNOOZE || op == TIMEWHEEL_OP_BURY;
}

/* The job of an event with no receipt is gone, and the wheel would just do nothing. */
static bool would_hide_a_loss(const struct timewheel_job_request *job)
{
	return keeps_the_job(job->op) && !job->data && !(job->flags & TIMEWHEEL_EXISTING);
}

/* A failure is recorded all the same. */
static int fit_old_module(struct timewheel_keyed_request *keyed)
{
	keyed->error = 0;
	keyed->error_size = 0;
	keyed->marks = 0;
	return keyed->request.op == TIMEWHEEL_OP_MOVE || keyed->request.op == TIMEWHEEL_OP_RUN_NOW ?
	       -EOPNOTSUPP : 0;
}

/* Sizes saturate, for the wheel to refuse. A key that is a number becomes that id. */
static __always_inline int convert(const struct timewheel *wheel,
				   const struct timewheel_job_request *restrict job,
				   struct timewheel_keyed_request *restrict keyed)
{
	size_t key_size = job->key ? strnlen(job->key, TIMEWHEEL_KEY_MAX + 1) : 0;
	size_t error_size = job->error ? strnlen(job->error, TIMEWHEEL_ERROR_MAX + 1) : 0;

	*keyed = (struct timewheel_keyed_request){
		.request = { job->op, job->flags, 0, job->id, job->when_ns, job->period_ns,
			     job->data },
		.key = (uintptr_t)job->key,
		.payload = (uintptr_t)job->payload,
		.key_size = key_size,
		.payload_size = min_t(size_t, job->payload_size, U32_MAX),
		.due_ns = job->due_ns,
		.count = job->count,
		.attempt = job->attempt,
		.state = job->state,
		.series = (uintptr_t)job->series,
		.error = (uintptr_t)job->error,
		.error_size = error_size,
		.marks = job->marks,
	};
	if ((job->key && (!key_size || job->id)) || (job->zone && !job->cron) ||
	    (job->series && job->op != TIMEWHEEL_OP_RESTORE) || job->reserved)
		return -EINVAL;
	if (job->payload_size && !job->payload)
		return -EFAULT;
	if (would_hide_a_loss(job))
		keyed->request.flags |= TIMEWHEEL_EXISTING;
	if (job->key && tw_key_is_number(job->key, key_size, &keyed->request.id))
		keyed->key_size = 0;
	/* "In an hour, and every hour" says no more than "every hour", and so keeps its phase. */
	if (job->op == TIMEWHEEL_OP_SET && !job->flags && job->period_ns &&
	    job->when_ns == job->period_ns) {
		keyed->request.flags = TIMEWHEEL_DEFAULT_DELAY;
		keyed->request.when_ns = 0;
	}
	return wheel->has_old_module ? fit_old_module(keyed) : 0;
}

/* Such requests go as plain records, which cost a third as much. */
static __always_inline bool is_plain(const struct timewheel_keyed_request *keyed)
{
	return keyed->request.op <= TIMEWHEEL_OP_ACK && !keyed->key_size && !keyed->payload_size &&
	       !keyed->due_ns && !keyed->count && !keyed->attempt && !keyed->state &&
	       !keyed->error && !keyed->marks;
}

static int submit_series(struct timewheel *wheel, const struct timewheel_job_request *request,
			 struct timewheel_keyed_request keyed)
{
	struct tw_stored_series series;

	keyed.series = (uintptr_t)&series;
	return tw_series_from_request(wheel, request, &series) ?:
	       wheel->backend->submit(wheel, &keyed, 1);
}

/* Room in which keys and payloads are laid side by side. */
struct parts {
	char *to;
	size_t room;
};

static __always_inline void move_parts(struct parts *parts, struct timewheel_keyed_request *keyed)
{
	size_t key_size = keyed->key_size, payload_size = keyed->payload_size;
	char *to = parts->to;

	if (payload_size > TW_INLINE_MAX || key_size + payload_size >= parts->room)
		return;
	parts->to += key_size + payload_size;
	parts->room -= key_size + payload_size;
	if (key_size)
		keyed->key = (uintptr_t)memcpy(to, tw_pointer(keyed->key), key_size);
	if (payload_size)
		keyed->payload = (uintptr_t)memcpy(to + key_size, tw_pointer(keyed->payload),
						   payload_size);
}

/* Sends the first few that go the same way. Returns how many were applied, as write() does. */
static __always_inline int submit_some(struct timewheel *wheel,
				       const struct timewheel_job_request *requests, size_t most,
				       struct timewheel_keyed_request *keyed,
				       struct timewheel_request *plain, struct parts parts)
{
	int result = convert(wheel, requests, keyed);
	size_t count;
	bool are_plain;

	if (result)
		return result;
	if (requests->cron)
		return submit_series(wheel, requests, *keyed);
	are_plain = is_plain(keyed);
	move_parts(&parts, keyed);
	for (count = 1; count < most; count++) {
		if (requests[count].cron || convert(wheel, &requests[count], &keyed[count]) ||
		    is_plain(&keyed[count]) != are_plain)
			break;
		move_parts(&parts, &keyed[count]);
	}
	if (!are_plain)
		return wheel->backend->submit(wheel, keyed, count);
	for (size_t i = 0; i < count; i++)
		plain[i] = keyed[i].request;
	return wheel->backend->write(wheel, plain, count);
}

static int submit_few(struct timewheel *wheel, const struct timewheel_job_request *requests,
		      size_t most)
{
	struct timewheel_keyed_request keyed[BATCH];
	struct timewheel_request plain[BATCH];

	return submit_some(wheel, requests, min_t(size_t, most, BATCH), keyed, plain,
			   (struct parts){});
}

/* The module fetches parts that lie side by side with one copy, and each of its copies is dear. */
static noinline int submit_to_kernel(struct timewheel *wheel,
				     const struct timewheel_job_request *requests, size_t most)
{
	struct timewheel_keyed_request keyed[KERNEL_BATCH];
	/* Plain records have no parts. */
	union {
		struct timewheel_request plain[KERNEL_BATCH];
		char parts[KERNEL_BATCH * TW_USUAL_PARTS];
	} room;

	return submit_some(wheel, requests, min_t(size_t, most, KERNEL_BATCH), keyed, room.plain,
			   (struct parts){ room.parts, sizeof(room.parts) });
}

static noinline int submit_many(struct timewheel *wheel,
				const struct timewheel_job_request *requests, size_t most)
{
	struct timewheel_keyed_request keyed[SERVED_BATCH];
	struct timewheel_request plain[SERVED_BATCH];

	return submit_some(wheel, requests, min_t(size_t, most, SERVED_BATCH), keyed, plain,
			   (struct parts){});
}

static void tell_of_answers(struct timewheel *wheel, const struct timewheel_job_request *requests,
			    size_t count)
{
	if (count > 1 && !tw_observers_are_there(&wheel->observers))
		return;
	for (size_t i = 0; i < count; i++)
		if (requests[i].op == TIMEWHEEL_OP_ACK || keeps_the_job(requests[i].op))
			tw_observers_tell(&wheel->observers, TW_CALL_ANSWER, requests[i].data);
}

int tw_submit_jobs_at_once(struct timewheel *wheel, const struct timewheel_job_request *requests,
			   size_t count, size_t *applied)
{
	size_t done = 0;
	int result = 0;

	tell_of_answers(wheel, requests, count);
	for (; done < count; done += result) {
		if (count - done > BATCH && tw_is_remote(wheel))
			result = submit_many(wheel, requests + done, count - done);
		else if (count - done > 1 && wheel->backend->is_in_kernel)
			result = submit_to_kernel(wheel, requests + done, count - done);
		else
			result = submit_few(wheel, requests + done, count - done);
		if (result < 0)
			break;
	}
	if (applied)
		*applied = done;
	if (result == -ENOENT && would_hide_a_loss(&requests[done]))
		return -ENOLCK;
	return result < 0 ? result : 0;
}

int timewheel_submit_jobs(struct timewheel *wheel, const struct timewheel_job_request *requests,
			  size_t count, size_t *applied)
{
	size_t done;
	int err = tw_submit_jobs_at_once(wheel, requests, count, &done);

	/* Any other request has been committed, and with it the answers before it. */
	if (done && tw_op_is_answer(requests[done - 1].op) && wheel->is_relayed)
		tw_await_commit(wheel);
	if (applied)
		*applied = done;
	return err;
}

static int submit_for(struct timewheel *wheel, const char *key, unsigned int flags,
		      struct timewheel_job_request request)
{
	if (!key || flags > UINT16_MAX)
		return -EINVAL;
	request.key = key;
	request.flags = flags;
	return timewheel_submit_jobs(wheel, &request, 1, NULL);
}

int timewheel_set_job(struct timewheel *wheel, const char *key, uint64_t when_ns,
		      const void *payload, size_t payload_size, unsigned int flags)
{
	return submit_for(wheel, key, flags, (struct timewheel_job_request){
		TIMEWHEEL_OP_SET, .when_ns = when_ns, .payload = payload,
		.payload_size = payload_size,
	});
}

int timewheel_set_series(struct timewheel *wheel, const char *key, const char *cron,
			 const char *zone, const void *payload, size_t payload_size,
			 unsigned int flags)
{
	if (!cron)
		return -EINVAL;
	return submit_for(wheel, key, flags, (struct timewheel_job_request){
		TIMEWHEEL_OP_SET, .payload = payload, .payload_size = payload_size, .cron = cron,
		.zone = zone,
	});
}

int timewheel_cancel_job(struct timewheel *wheel, const char *key, unsigned int flags)
{
	return submit_for(wheel, key, flags, (struct timewheel_job_request){ TIMEWHEEL_OP_CANCEL });
}

int timewheel_revive_job(struct timewheel *wheel, const char *key, unsigned int flags)
{
	return submit_for(wheel, key, flags, (struct timewheel_job_request){ TIMEWHEEL_OP_REVIVE });
}

int timewheel_move_job(struct timewheel *wheel, const char *key, uint64_t when_ns,
		       unsigned int flags)
{
	return submit_for(wheel, key, flags,
			  (struct timewheel_job_request){ TIMEWHEEL_OP_MOVE, .when_ns = when_ns });
}

int timewheel_run_job_now(struct timewheel *wheel, const char *key, unsigned int flags)
{
	return submit_for(wheel, key, flags,
			  (struct timewheel_job_request){ TIMEWHEEL_OP_RUN_NOW });
}

int timewheel_pause(struct timewheel *wheel)
{
	return timewheel_submit_jobs(wheel, &(struct timewheel_job_request){ TIMEWHEEL_OP_PAUSE },
				     1, NULL);
}

int timewheel_resume(struct timewheel *wheel)
{
	return timewheel_submit_jobs(wheel, &(struct timewheel_job_request){ TIMEWHEEL_OP_RESUME },
				     1, NULL);
}

static int settle(struct timewheel *wheel, uint16_t op, const struct timewheel_job *job,
		  uint64_t delay_ns, unsigned int flags)
{
	return submit_for(wheel, job->key, flags, (struct timewheel_job_request){
		op, .when_ns = delay_ns, .data = job->receipt
	});
}

int timewheel_ack_job(struct timewheel *wheel, const struct timewheel_job *job, unsigned int flags)
{
	return settle(wheel, TIMEWHEEL_OP_ACK, job, 0, flags);
}

int timewheel_extend_job(struct timewheel *wheel, const struct timewheel_job *job,
			 uint64_t delay_ns, unsigned int flags)
{
	return settle(wheel, TIMEWHEEL_OP_EXTEND, job, delay_ns, flags);
}

int timewheel_retry_job(struct timewheel *wheel, const struct timewheel_job *job,
			uint64_t delay_ns, unsigned int flags)
{
	return settle(wheel, TIMEWHEEL_OP_RETRY, job, delay_ns, flags);
}

int timewheel_snooze_job(struct timewheel *wheel, const struct timewheel_job *job,
			 uint64_t delay_ns, unsigned int flags)
{
	return settle(wheel, TIMEWHEEL_OP_SNOOZE, job, delay_ns, flags);
}

int timewheel_bury_job(struct timewheel *wheel, const struct timewheel_job *job,
		       unsigned int flags)
{
	return settle(wheel, TIMEWHEEL_OP_BURY, job, 0, flags);
}

int timewheel_retry_job_with_error(struct timewheel *wheel, const struct timewheel_job *job,
				   uint64_t delay_ns, const char *error, unsigned int flags)
{
	return submit_for(wheel, job->key, flags, (struct timewheel_job_request){
		TIMEWHEEL_OP_RETRY, .when_ns = delay_ns, .data = job->receipt, .error = error
	});
}

int timewheel_bury_job_with_error(struct timewheel *wheel, const struct timewheel_job *job,
				  const char *error, unsigned int flags)
{
	return submit_for(wheel, job->key, flags, (struct timewheel_job_request){
		TIMEWHEEL_OP_BURY, .data = job->receipt, .error = error
	});
}
