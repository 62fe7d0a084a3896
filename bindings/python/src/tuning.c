// SPDX-License-Identifier: MIT
/* The settings that can change while a wheel holds jobs. */
#include "core.h"

#define FIELD(name)	offsetof(struct timewheel_tuning, name)

static const struct setting {
	const char *name;
	uint32_t change;
	size_t offset;
	int (*convert)(PyObject *object, void *field);
} settings[] = {
	{ "lease", TIMEWHEEL_TUNE_LEASE, FIELD(lease_ns), to_delay },
	{ "attempts", TIMEWHEEL_TUNE_ATTEMPTS, FIELD(attempts), to_u32 },
	{ "backoff", TIMEWHEEL_TUNE_BACKOFF, FIELD(backoff_ns), to_delay },
	{ "backoff_max", TIMEWHEEL_TUNE_BACKOFF_MAX, FIELD(backoff_max_ns), to_duration },
	{ "max", TIMEWHEEL_TUNE_MAX, FIELD(max), to_u64 },
	{ "max_bytes", TIMEWHEEL_TUNE_MAX_BYTES, FIELD(max_bytes), to_u64 },
	{ "max_running", TIMEWHEEL_TUNE_MAX_RUNNING, FIELD(max_running), to_u32 },
	{ "rate", TIMEWHEEL_TUNE_RATE, FIELD(rate), to_u32 },
	{ "rate_ns", TIMEWHEEL_TUNE_RATE, FIELD(rate_ns), to_u64 },
	{ "history", TIMEWHEEL_TUNE_HISTORY, FIELD(history_ns), to_duration },
	{ "history_rows", TIMEWHEEL_TUNE_HISTORY_ROWS, FIELD(history_rows), to_u64 },
};

static const char *words_for(int err)
{
	switch (-err) {
	case EINVAL:
		return "a setting is out of range, needs a lease, or is not for a relayed wheel";
	case ENOLCK:
		return "max_running needs a lease; open the wheel with lease=30";
	case EBUSY:
		return "this wheel can gain or lose its lease only while it is empty";
	case EPERM:
		return "a user wheel's settings are fixed, and only root may change a named "
		       "wheel's max and max_bytes";
	default:
		return NULL;
	}
}

/* Takes the changes and gives all the settings, each as a dict. A change of None is none. */
PyObject *handle_tune(struct handle *handle, PyObject *changes)
{
	struct timewheel_tuning tuning = {};
	int err;

	for (size_t i = 0; i < Py_ARRAY_LENGTH(settings); i++) {
		PyObject *value = PyDict_GetItemString(changes, settings[i].name);

		if (!value || value == Py_None)
			continue;
		if (!settings[i].convert(value, (char *)&tuning + settings[i].offset))
			return NULL;
		tuning.change |= settings[i].change;
	}
	err = (int)WITH_WHEEL(handle, timewheel_tune(handle->wheel, &tuning));
	if (err)
		return raise_error(err, words_for(err), NULL);
	return Py_BuildValue("{sKsIsKsK sKsKsIsIsK sKsK}", "lease", tuning.lease_ns,
			     "attempts", tuning.attempts, "backoff", tuning.backoff_ns,
			     "backoff_max", tuning.backoff_max_ns, "max", tuning.max,
			     "max_bytes", tuning.max_bytes, "max_running", tuning.max_running,
			     "rate", tuning.rate, "rate_ns", tuning.rate_ns,
			     "history", tuning.history_ns, "history_rows", tuning.history_rows);
}
