// SPDX-License-Identifier: MIT
/* The native half of Engine.java. It uses only plain timers, and so needs no GLib. */
#include <errno.h>
#include <poll.h>
#include <string.h>

#include "timewheel.h"
#include "timewheel_netty_Engine.h"

#define BATCH	timewheel_netty_Engine_BATCH
#define CANCEL	timewheel_netty_Engine_CANCEL

static struct timewheel *wheel_at(jlong address)
{
	return (struct timewheel *)(uintptr_t)address;	/* NOLINT(performance-no-int-to-ptr) */
}

jint Java_timewheel_netty_Engine_open(JNIEnv *env, jclass class, jlong tick_ns, jlongArray address)
{
	struct timewheel_settings settings = { .tick_ns = tick_ns, .max = TIMEWHEEL_TIMERS_MAX };
	struct timewheel *wheel;
	int err;

	err = timewheel_open_in_process(&wheel, &settings, TIMEWHEEL_OPEN_NONBLOCK);
	(*env)->SetLongArrayRegion(env, address, 0, 1, &(jlong){ (jlong)(uintptr_t)wheel });
	return err;
}

void Java_timewheel_netty_Engine_close(JNIEnv *env, jclass class, jlong address)
{
	timewheel_close(wheel_at(address));
}

jlong Java_timewheel_netty_Engine_readClock(JNIEnv *env, jclass class)
{
	return timewheel_now(TIMEWHEEL_CLOCK_MONOTONIC);
}

jint Java_timewheel_netty_Engine_submit(JNIEnv *env, jclass class, jlong address, jlongArray pairs,
					jint count)
{
	struct { jlong id, deadline; } asked[BATCH];
	struct timewheel_request requests[BATCH];

	(*env)->GetLongArrayRegion(env, pairs, 0, 2 * count, &asked->id);
	for (int i = 0; i < count; i++) {
		requests[i] = (struct timewheel_request){ TIMEWHEEL_OP_CANCEL, .id = asked[i].id };
		if (asked[i].deadline == CANCEL)
			continue;
		requests[i].op = TIMEWHEEL_OP_SET;
		requests[i].flags = TIMEWHEEL_ABSOLUTE;
		requests[i].when_ns = asked[i].deadline;
	}
	return timewheel_submit(wheel_at(address), requests, count, NULL);
}

jint Java_timewheel_netty_Engine_take(JNIEnv *env, jclass class, jlong address, jintArray taken,
				      jboolean wait)
{
	struct timewheel *wheel = wheel_at(address);
	struct pollfd polled = { timewheel_fd(wheel), POLLIN };
	struct timewheel_event events[BATCH];
	jint ids[BATCH];
	int count;

	while ((count = timewheel_read(wheel, events, BATCH)) == -EAGAIN) {
		if (!wait)
			return 0;
		if (poll(&polled, 1, -1) < 0 && errno != EINTR)
			return -errno;
	}
	for (int i = 0; i < count; i++)
		ids[i] = (jint)events[i].id;
	if (count > 0)
		(*env)->SetIntArrayRegion(env, taken, 0, count, ids);
	return count;
}

jstring Java_timewheel_netty_Engine_describe(JNIEnv *env, jclass class, jint err)
{
	return (*env)->NewStringUTF(env, strerror(-err));
}
