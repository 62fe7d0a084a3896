// SPDX-License-Identifier: MIT
/* Requests, events, listings and history. */
#include "glue.h"

#define MOST_LOCALS	8

/* A request as Batch.java writes it. From the key on, each is a place in the texts, or -1. */
struct packed_request {
	jlong op, flags, when_ns, period_ns, data, payload_size;
	jlong key, payload, cron, zone, error;
};

/* As in Native.java. */
enum sweep { COUNT, CANCEL, REVIVE };

static const char *text_at(const char *texts, jlong place)
{
	return place < 0 ? NULL : texts + place;
}

static struct timewheel_job_request unpack(JNIEnv *env, jlongArray numbers, jint index,
					   const char *texts)
{
	struct packed_request packed;
	const jsize size = sizeof(packed) / sizeof(jlong);

	(*env)->GetLongArrayRegion(env, numbers, index * size, size, (jlong *)&packed);
	return (struct timewheel_job_request){
		.op = packed.op, .flags = packed.flags, .when_ns = packed.when_ns,
		.period_ns = packed.period_ns, .data = packed.data,
		.key = text_at(texts, packed.key), .payload = text_at(texts, packed.payload),
		.payload_size = packed.payload_size, .cron = text_at(texts, packed.cron),
		.zone = text_at(texts, packed.zone), .error = text_at(texts, packed.error),
	};
}

static jint submit(JNIEnv *env, jclass class, jlong wheel, jlongArray numbers,
		   jbyteArray text_bytes, jint count, jlongArray done)
{
	struct timewheel_job_request *requests = calloc(count, sizeof(*requests));
	jlong first = get_long(env, done);
	scoped_text *texts = NULL;
	size_t applied = 0;
	int err = requests ? copy_text(env, text_bytes, &texts) : -ENOMEM;

	for (jint i = 0; !err && i < count; i++)
		requests[i] = unpack(env, numbers, i, texts);
	if (!err)
		err = timewheel_submit_jobs(pointer_of(wheel), requests + first, count - first,
					    &applied);
	free(requests);
	put_long(env, done, first + (jlong)applied);
	return err;
}

static void give_job(JNIEnv *env, jobject records, const struct timewheel_job *job, jlong to_wall)
{
	jbyteArray key = new_text(env, job->key);
	jbyteArray payload = new_bytes(env, job->payload, job->payload_size);
	jbyteArray cron = new_text(env, job->cron);
	jbyteArray zone = new_text(env, job->zone);
	jbyteArray error = new_text(env, job->error);

	if ((*env)->ExceptionCheck(env))
		return;
	(*env)->CallVoidMethod(env, records, add_job_method, key, payload, cron, zone, error,
			       (jlong)(job->series ? job->series->first_ns : job->deadline_ns),
			       (jlong)(job->series ? 0 : to_wall), (jlong)job->period_ns,
			       (jlong)job->data, (jlong)job->receipt, (jlong)job->count,
			       (jint)job->state, (jint)job->attempt);
}

static bool enter_frame(JNIEnv *env)
{
	return (*env)->PushLocalFrame(env, MOST_LOCALS) == JNI_OK;
}

/* Returns whether nothing was thrown in it. */
static bool leave_frame(JNIEnv *env)
{
	bool has_thrown = (*env)->ExceptionCheck(env);

	(*env)->PopLocalFrame(env, NULL);
	return !has_thrown;
}

int give_jobs(JNIEnv *env, jobject records, struct timewheel *wheel,
	      const struct timewheel_job *jobs, int count)
{
	jlong now, to_wall;

	if (count <= 0)
		return count;
	/* Another thread may move a manual clock between the two. */
	do {
		now = timewheel_get_time(wheel);
		to_wall = timewheel_get_wall_time(wheel) - now;
	} while (timewheel_get_time(wheel) - now > (jlong)TIMEWHEEL_MILLISECOND);
	for (int i = 0; i < count; i++) {
		if (!enter_frame(env))
			return -ENOMEM;
		give_job(env, records, &jobs[i], to_wall);
		if (!leave_frame(env))
			return -ENOMEM;
	}
	return count;
}

static int give_and_free(JNIEnv *env, jobject records, jlong wheel, struct timewheel_job *jobs,
			 int count)
{
	count = give_jobs(env, records, pointer_of(wheel), jobs, count);
	free(jobs);
	return count;
}

static jint take(JNIEnv *env, jclass class, jlong wheel, jint most, jobject records)
{
	struct timewheel_job *jobs = NULL;
	int count = timewheel_take_jobs(pointer_of(wheel), &jobs, most);

	return give_and_free(env, records, wheel, jobs, count == -EAGAIN ? 0 : count);
}

static jint get(JNIEnv *env, jclass class, jlong wheel, jbyteArray key_bytes, jobject records)
{
	struct timewheel_job *jobs = NULL;
	scoped_text *key = NULL;
	int count = copy_text(env, key_bytes, &key) ?:
		    timewheel_get_job(pointer_of(wheel), key, &jobs);

	return give_and_free(env, records, wheel, jobs, count == -ENOENT ? 0 : count);
}

static jint list(JNIEnv *env, jclass class, jlong wheel, jbyteArray prefix_bytes, jint states,
		 jlongArray place, jobject records)
{
	uint64_t cursor = get_long(env, place);
	struct timewheel_job *jobs = NULL;
	scoped_text *prefix = NULL;
	int count = copy_text(env, prefix_bytes, &prefix);
	const struct timewheel_selection selection = { prefix, states };

	if (count)
		return count;
	count = timewheel_select_jobs(pointer_of(wheel), &selection, &cursor, &jobs, SIZE_MAX, 0);
	put_long(env, place, (jlong)cursor);
	return give_and_free(env, records, wheel, jobs, count);
}

static jint sweep(JNIEnv *env, jclass class, jlong wheel, jint kind, jbyteArray prefix_bytes,
		  jint states, jlongArray total)
{
	scoped_text *prefix = NULL;
	int err = copy_text(env, prefix_bytes, &prefix);
	const struct timewheel_selection selection = { prefix, states };
	uint64_t count = 0;

	if (err)
		return err;
	if (kind == COUNT)
		err = timewheel_count_jobs(pointer_of(wheel), &selection, &count);
	else if (kind == CANCEL)
		err = timewheel_cancel_jobs(pointer_of(wheel), &selection, &count);
	else
		err = timewheel_revive_jobs(pointer_of(wheel), &selection, &count);
	/* A count that is made again after a signal meets the same jobs. */
	put_long(env, total, (jlong)count + (kind == COUNT ? 0 : get_long(env, total)));
	return err;
}

static bool give_entry(JNIEnv *env, jobject records, const struct timewheel_history_entry *entry)
{
	jbyteArray key, error;

	if (!enter_frame(env))
		return false;
	key = new_text(env, entry->key);
	error = new_text(env, entry->error);
	if (!(*env)->ExceptionCheck(env))
		(*env)->CallVoidMethod(env, records, add_entry_method, key, error,
				       (jlong)entry->time_ns, (jlong)entry->fate.late_ns,
				       (jlong)entry->fate.ran_ns, (jint)entry->fate.outcome,
				       (jint)entry->fate.attempt);
	return leave_frame(env);
}

static jint read_history(JNIEnv *env, jclass class, jlong wheel, jbyteArray key_bytes,
			 jlong since_ns, jlongArray place, jobject records)
{
	struct timewheel_history_entry *entries = NULL;
	scoped_text *key = NULL;
	int count = copy_text(env, key_bytes, &key);
	struct timewheel_history_query query = { key, since_ns, get_long(env, place) };

	if (count)
		return count;
	count = timewheel_read_history(pointer_of(wheel), &query, &entries, SIZE_MAX);
	put_long(env, place, (jlong)query.cursor);
	for (int i = 0; i < count; i++)
		if (!give_entry(env, records, &entries[i]))
			count = -ENOMEM;
	free(entries);
	return count;
}

const JNINativeMethod job_methods[] = {
	{ "submit", "(J" LONGS BYTES "I" LONGS ")I", submit },
	{ "take", "(JI" RECORDS ")I", take },
	{ "get", "(J" BYTES RECORDS ")I", get },
	{ "list", "(J" BYTES "I" LONGS RECORDS ")I", list },
	{ "sweep", "(JI" BYTES "I" LONGS ")I", sweep },
	{ "readHistory", "(J" BYTES "J" LONGS RECORDS ")I", read_history },
	{}
};
