// SPDX-License-Identifier: MIT
/* Waiters, workers, and the bell by which Java ends a wait for either. */
#include <poll.h>
#include <sys/eventfd.h>

#include "descriptor.h"
#include "glue.h"

/* Besides TIMEWHEEL_STEP_*, and 0 for the end. As in Native.java. */
#define STEP_WAIT	255

static jint new_bell(JNIEnv *env, jclass class)
{
	return own_descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
}

static void free_bell(JNIEnv *env, jclass class, jint bell)
{
	close(bell);
}

static void ring(JNIEnv *env, jclass class, jint bell)
{
	eventfd_write(bell, 1);
}

static jint await(JNIEnv *env, jclass class, jint fd, jint bell)
{
	struct pollfd polled[] = { { fd, POLLIN }, { bell, POLLIN } };
	eventfd_t rings;

	if (poll(polled, 2, -1) < 0)
		return errno == EINTR ? 0 : -errno;
	if (polled[1].revents)
		eventfd_read(bell, &rings);
	return 0;
}

static jint new_waiter(JNIEnv *env, jclass class, jlong wheel, jlongArray made)
{
	struct timewheel_waiter *waiter;
	int err = timewheel_waiter_new(&waiter, pointer_of(wheel));

	put_long(env, made, handle_of(waiter));
	return err;
}

static void free_waiter(JNIEnv *env, jclass class, jlong waiter)
{
	timewheel_waiter_free(pointer_of(waiter));
}

static jint arm(JNIEnv *env, jclass class, jlong waiter)
{
	timewheel_waiter_arm(pointer_of(waiter));
	return timewheel_waiter_fd(pointer_of(waiter));
}

static jint new_worker(JNIEnv *env, jclass class, jlong wheel, jint concurrency,
		       jlong time_limit_ns, jlong grace_ns, jboolean until_idle, jlongArray made)
{
	struct timewheel_worker_settings settings = TIMEWHEEL_WORKER_DEFAULTS;
	struct timewheel_worker *worker;
	int err;

	settings.concurrency = concurrency;
	settings.flags = until_idle ? TIMEWHEEL_WORKER_UNTIL_IDLE : 0;
	if (time_limit_ns >= 0)
		settings.time_limit_ns = time_limit_ns;
	if (grace_ns >= 0)
		settings.grace_ns = grace_ns;
	err = timewheel_worker_new(&worker, pointer_of(wheel), &settings);
	put_long(env, made, handle_of(worker));
	return err;
}

static void free_worker(JNIEnv *env, jclass class, jlong worker)
{
	timewheel_worker_free(pointer_of(worker));
}

static jint worker_fd(JNIEnv *env, jclass class, jlong worker)
{
	return timewheel_worker_fd(pointer_of(worker));
}

static jint next_step(JNIEnv *env, jclass class, jlong worker, jlong wheel, jlongArray receipt,
		      jobject records)
{
	struct timewheel_step step;
	int result = timewheel_worker_next(pointer_of(worker), &step);

	if (result <= 0)
		return result == -EAGAIN ? STEP_WAIT : result;
	put_long(env, receipt, (jlong)step.receipt);
	result = give_jobs(env, records, pointer_of(wheel), step.job, step.job ? 1 : 0);
	return result < 0 ? result : (jint)step.kind;
}

static jint finish(JNIEnv *env, jclass class, jlong worker, jlong receipt, jbyteArray failure)
{
	scoped_text *error = NULL;

	if (!failure)
		return timewheel_worker_finish(pointer_of(worker), receipt, TIMEWHEEL_OUTCOME_DONE);
	/* With no memory the failure goes without its text. */
	copy_text(env, failure, &error);
	return timewheel_worker_fail(pointer_of(worker), receipt, error);
}

static void stop(JNIEnv *env, jclass class, jlong worker, jboolean now)
{
	timewheel_worker_stop(pointer_of(worker), now ? TIMEWHEEL_STOP_NOW : 0);
}

static jint match_prefix(JNIEnv *env, jclass class, jbyteArray joined_bytes, jint count,
			 jbyteArray key_bytes)
{
	const char **prefixes = calloc(count, sizeof(*prefixes));
	scoped_text *joined = NULL;
	scoped_text *key = NULL;
	int result = copy_text(env, joined_bytes, &joined) ?: copy_text(env, key_bytes, &key);

	if (!result && prefixes) {
		for (jint i = 0; i < count; i++)
			prefixes[i] = i ? strchr(prefixes[i - 1], '\0') + 1 : joined;
		result = timewheel_match_prefix(prefixes, count, key);
	} else {
		result = -ENOMEM;
	}
	free(prefixes);
	return result;
}

static jbyteArray no_handler(JNIEnv *env, jclass class)
{
	return new_text(env, TIMEWHEEL_NO_HANDLER);
}

const JNINativeMethod waiting_methods[] = {
	{ "newBell", "()I", new_bell },
	{ "freeBell", "(I)V", free_bell },
	{ "ring", "(I)V", ring },
	{ "await", "(II)I", await },
	{ "newWaiter", "(J" LONGS ")I", new_waiter },
	{ "freeWaiter", "(J)V", free_waiter },
	{ "arm", "(J)I", arm },
	{ "newWorker", "(JIJJZ" LONGS ")I", new_worker },
	{ "freeWorker", "(J)V", free_worker },
	{ "workerFd", "(J)I", worker_fd },
	{ "nextStep", "(JJ" LONGS RECORDS ")I", next_step },
	{ "finish", "(JJ" BYTES ")I", finish },
	{ "stop", "(JZ)V", stop },
	{ "matchPrefix", "(" BYTES "I" BYTES ")I", match_prefix },
	{ "noHandler", "()" BYTES, no_handler },
	{}
};
