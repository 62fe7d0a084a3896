// SPDX-License-Identifier: MIT
/* Loading, and values that cross between Java and C. */
#include "glue.h"

jmethodID add_job_method, add_entry_method;

int copy_text(JNIEnv *env, jbyteArray bytes, char **text)
{
	jsize size;

	*text = NULL;
	if (!bytes)
		return 0;
	size = (*env)->GetArrayLength(env, bytes);
	*text = malloc((size_t)size + 1);
	if (!*text)
		return -ENOMEM;
	(*env)->GetByteArrayRegion(env, bytes, 0, size, (jbyte *)*text);
	(*text)[size] = '\0';
	return 0;
}

jbyteArray new_bytes(JNIEnv *env, const void *bytes, size_t size)
{
	jbyteArray array;

	if (!bytes || (*env)->ExceptionCheck(env))
		return NULL;
	array = (*env)->NewByteArray(env, (jsize)size);
	if (array)
		(*env)->SetByteArrayRegion(env, array, 0, (jsize)size, bytes);
	return array;
}

jbyteArray new_text(JNIEnv *env, const char *text)
{
	return text ? new_bytes(env, text, strlen(text)) : NULL;
}

jlong get_long(JNIEnv *env, jlongArray array)
{
	jlong value;

	(*env)->GetLongArrayRegion(env, array, 0, 1, &value);
	return value;
}

void put_long(JNIEnv *env, jlongArray array, jlong value)
{
	(*env)->SetLongArrayRegion(env, array, 0, 1, &value);
}

static bool register_all(JNIEnv *env, jclass class, const JNINativeMethod *methods)
{
	jint count = 0;

	while (methods[count].name)
		count++;
	return (*env)->RegisterNatives(env, class, methods, count) == JNI_OK;
}

static bool find_callbacks(JNIEnv *env)
{
	jclass records = (*env)->FindClass(env, "timewheel/Records");

	if (!records)
		return false;
	add_job_method = (*env)->GetMethodID(env, records, "addJob",
					     "(" BYTES BYTES BYTES BYTES BYTES "JJJJJJII)V");
	if (!add_job_method)
		return false;
	add_entry_method = (*env)->GetMethodID(env, records, "addEntry", "(" BYTES BYTES "JJJII)V");
	return add_entry_method;
}

/* It keeps no reference to a class, so the class loader can be collected. */
jint JNI_OnLoad(JavaVM *vm, void *reserved)
{
	jclass class;
	JNIEnv *env;

	if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_10) != JNI_OK)
		return JNI_ERR;
	class = (*env)->FindClass(env, "timewheel/Native");
	if (class && register_all(env, class, wheel_methods) &&
	    register_all(env, class, job_methods) && register_all(env, class, waiting_methods) &&
	    find_callbacks(env))
		return JNI_VERSION_10;
	return JNI_ERR;
}
