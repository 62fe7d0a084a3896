// SPDX-License-Identifier: MIT
/* Python's values as the library's. */
#include "core.h"

#include <datetime.h>

#define LONGEST_SECONDS	(INT64_MAX / TIMEWHEEL_SECOND - 1)
/* As a delay this is 31 years, and as a time it was in 2001. */
#define LEAST_TIMESTAMP	1e9

int prepare_values(void)
{
	PyDateTime_CAPI *api = PyCapsule_Import(PyDateTime_CAPSULE_NAME, 0);

	/* Not PyDateTime_IMPORT, whose failure in one interpreter would break all the others. */
	if (api)
		PyDateTimeAPI = api;
	return !!api;
}

bool is_datetime(PyObject *object)
{
	return PyDateTime_Check(object);
}

bool is_tzinfo(PyObject *object)
{
	return PyTZInfo_Check(object);
}

static int wrong_type(PyObject *object, const char *what, const char *wanted)
{
	PyErr_Format(PyExc_TypeError, "%s must be %s, not %s", what, wanted,
		     Py_TYPE(object)->tp_name);
	return 0;
}

static int refuse(PyObject *type, const char *words)
{
	PyErr_SetString(type, words);
	return 0;
}

/* @text lasts as long as @object. */
int to_text(PyObject *object, const char *what, const char **text)
{
	Py_ssize_t size;

	if (!PyUnicode_Check(object))
		return wrong_type(object, what, "str");
	*text = PyUnicode_AsUTF8AndSize(object, &size);
	if (*text && strlen(*text) != size) {
		PyErr_Format(PyExc_ValueError, "%s cannot contain a NUL", what);
		return 0;
	}
	return !!*text;
}

int to_key(PyObject *object, void *key)
{
	return to_text(object, "a key", key);
}

/*
 * No str is refused, or its failure would go unrecorded: what C or UTF-8 cannot hold
 * becomes U+FFFD. Returns the owner of @text, which is NULL for None.
 */
PyObject *to_error(PyObject *object, const char **text)
{
	Py_UCS4 letters[TIMEWHEEL_ERROR_MAX];
	Py_ssize_t length;
	PyObject *owner;

	*text = NULL;
	if (object == Py_None)
		return Py_NewRef(Py_None);
	if (!PyUnicode_Check(object)) {
		wrong_type(object, "an error", "str");
		return NULL;
	}
	length = Py_MIN(PyUnicode_GetLength(object), TIMEWHEEL_ERROR_MAX);
	for (Py_ssize_t i = 0; i < length; i++) {
		Py_UCS4 letter = PyUnicode_ReadChar(object, i);

		letters[i] = !letter || Py_UNICODE_IS_SURROGATE(letter) ? 0xfffd : letter;
	}
	owner = PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, letters, length);
	if (owner && !to_text(owner, "an error", text))
		Py_CLEAR(owner);
	return owner;
}

int to_u64(PyObject *object, void *number)
{
	if (!PyLong_Check(object))
		return wrong_type(object, "a number", "int");
	*(uint64_t *)number = PyLong_AsUnsignedLongLong(object);
	return !PyErr_Occurred() || refuse(PyExc_OverflowError, "a number must be 0 to 2**64 - 1");
}

int to_u32(PyObject *object, void *number)
{
	uint64_t wide;

	if (!to_u64(object, &wide))
		return 0;
	*(uint32_t *)number = wide;
	return wide <= UINT32_MAX || refuse(PyExc_OverflowError, "that number must be below 2**32");
}

int to_duration(PyObject *object, void *ns)
{
	double seconds, fraction = 0;

	if (PyDelta_Check(object)) {
		seconds = PyDateTime_DELTA_GET_DAYS(object) * 86400.0 +
			  PyDateTime_DELTA_GET_SECONDS(object);
		fraction = PyDateTime_DELTA_GET_MICROSECONDS(object) / 1e6;
	} else if (PyFloat_Check(object)) {
		seconds = PyFloat_AS_DOUBLE(object);
	} else if (PyLong_Check(object) && !PyBool_Check(object)) {
		seconds = PyLong_AsDouble(object);
		if (PyErr_Occurred())
			return 0;
	} else {
		return wrong_type(object, "a duration", "seconds or a timedelta");
	}
	if (!(seconds >= 0))
		return refuse(PyExc_ValueError, "a duration cannot be negative or NaN");
	if (seconds > (double)(uint64_t)LONGEST_SECONDS)
		return refuse(PyExc_OverflowError, "that is too far ahead; a number is seconds "
			      "from now, and never a timestamp");
	fraction += seconds - floor(seconds);
	*(uint64_t *)ns = (uint64_t)seconds * TIMEWHEEL_SECOND + llround(fraction * 1e9);
	return 1;
}

int to_delay(PyObject *object, void *ns)
{
	if (!to_duration(object, ns))
		return 0;
	if (PyDelta_Check(object) || *(uint64_t *)ns < (uint64_t)LEAST_TIMESTAMP * TIMEWHEEL_SECOND)
		return 1;
	return refuse(PyExc_ValueError, "a number is seconds from now, and this one looks like a "
		      "timestamp; give a time as datetime.fromtimestamp(t, UTC), or so long a "
		      "delay as a timedelta");
}

static PyObject *since_1970(PyObject *time)
{
	PyObject *epoch = PyDateTimeAPI->DateTime_FromDateAndTime(1970, 1, 1, 0, 0, 0, 0,
								  PyDateTime_TimeZone_UTC,
								  PyDateTimeAPI->DateTimeType);
	PyObject *since = epoch ? PyNumber_Subtract(time, epoch) : NULL;

	Py_XDECREF(epoch);
	return since;
}

int to_wall_time(PyObject *object, void *ns)
{
	PyObject *offset, *since;
	int done;

	if (!is_datetime(object))
		return wrong_type(object, "a time", "a datetime");
	offset = PyObject_CallMethod(object, "utcoffset", NULL);
	if (!offset)
		return 0;
	done = offset != Py_None;
	Py_DECREF(offset);
	if (!done)
		return refuse(PyExc_ValueError,
			      "a naive datetime is ambiguous: give it a tzinfo, or call astimezone()");
	since = since_1970(object);
	if (!since)
		return 0;
	if (PyDelta_Check(since) && PyDateTime_DELTA_GET_DAYS(since) < 0)
		done = refuse(PyExc_ValueError, "a time cannot be before 1970");
	else
		done = to_duration(since, ns);
	Py_DECREF(since);
	return done;
}
