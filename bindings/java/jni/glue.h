/* SPDX-License-Identifier: MIT */
/*
 * The methods of Native.java, which says what each does. Text crosses as bytes of UTF-8, since
 * JNI's own strings are in another encoding. A method returns -errno, and throws only what the
 * JVM has thrown at it.
 */
#ifndef JAVA_GLUE_H
#define JAVA_GLUE_H

#include <errno.h>
#include <jni.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <timewheel.h>

#define BYTES	"[B"
#define LONGS	"[J"
#define RECORDS	"Ltimewheel/Records;"

/* Each ends with an entry that has no name. */
extern const JNINativeMethod wheel_methods[], job_methods[], waiting_methods[];

/* Of Records.java. */
extern jmethodID add_job_method, add_entry_method;

static inline void *pointer_of(jlong handle)
{
	return (void *)(uintptr_t)handle; /* NOLINT(performance-no-int-to-ptr) */
}

static inline jlong handle_of(const void *pointer)
{
	return (jlong)(uintptr_t)pointer;
}

static inline void free_text(char **text)
{
	free(*text);
}

#define scoped_text __attribute__((cleanup(free_text))) char

/* Leaves a copy with a NUL after it in *@text, or NULL for null. Returns 0 or -ENOMEM. */
int copy_text(JNIEnv *env, jbyteArray bytes, char **text);

/* These give NULL for NULL, and once an exception is pending. */
jbyteArray new_bytes(JNIEnv *env, const void *bytes, size_t size);
jbyteArray new_text(JNIEnv *env, const char *text);

jlong get_long(JNIEnv *env, jlongArray array);
void put_long(JNIEnv *env, jlongArray array, jlong value);

/* Adds @jobs of @wheel to @records. Returns @count, which may be an error, or -ENOMEM. */
int give_jobs(JNIEnv *env, jobject records, struct timewheel *wheel,
	      const struct timewheel_job *jobs, int count);

#endif
