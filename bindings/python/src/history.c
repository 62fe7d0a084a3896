// SPDX-License-Identifier: MIT
/* Pages of a wheel's history, as tuples for Python to dress. */
#include "core.h"
#include "served.h"

#define PAGE	1024

static const char *words_for(int err)
{
	switch (-err) {
	case ENODATA:
		return "the wheel is not kept on a disk, so it has no history";
	case ECONNREFUSED:
		return "the wheel's keeper or server is not running, and that has the history";
	case EINVAL:
	case EMSGSIZE:
		return "a key is 1 to 255 bytes with no control character";
	default:
		return NULL;
	}
}

static PyObject *list_of(const struct timewheel_history_entry *entries, int count)
{
	PyObject *list = PyList_New(count);

	for (int i = 0; list && i < count; i++) {
		const struct timewheel_history_entry *entry = &entries[i];
		const struct timewheel_fate *fate = &entry->fate;
		PyObject *fields = Py_BuildValue("LyIILLy", entry->time_ns, entry->key,
						 fate->outcome, fate->attempt, fate->late_ns,
						 fate->ran_ns, entry->error);

		if (fields)
			PyList_SET_ITEM(list, i, fields);
		else
			Py_CLEAR(list);
	}
	return list;
}

/* To one who follows, a keeper that is away has nothing new. */
PyObject *handle_history(struct handle *handle, PyObject *arguments)
{
	struct timewheel_history_entry *entries = NULL;
	struct timewheel_history_query query = {};
	PyObject *key, *since, *list;
	int follow, count;

	if (!PyArg_ParseTuple(arguments, "OOpO&", &key, &since, &follow, to_u64, &query.cursor) ||
	    (key != Py_None && !to_key(key, &query.key)) ||
	    (since != Py_None && !to_wall_time(since, &query.since_ns)))
		return NULL;
	count = (int)WITH_WHEEL_FOR_LONG(handle, timewheel_read_history(handle->wheel, &query,
									&entries, PAGE));
	if (follow && tw_server_is_away(count))
		count = 0;
	if (count < 0)
		return raise_error(count, words_for(count), NULL);
	list = list_of(entries, count);
	free(entries);
	return list ? Py_BuildValue("NK", list, query.cursor) : NULL;
}
