/* SPDX-License-Identifier: MIT */
/* One request of the page, and its reply. Times are milliseconds since 1970. */
#ifndef DASHBOARD_CALL_H
#define DASHBOARD_CALL_H

#include <glib.h>
#include <json.h>
#include <stdbool.h>
#include <timewheel.h>

typedef struct json_object json;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json, json_object_put)
#define scoped_json	g_autoptr(json)

#define NS_PER_MS	((int64_t)TIMEWHEEL_MILLISECOND)

struct call {
	GHashTable *parameters;
	const char *wheel_name;
	struct timewheel *wheel;	/* open for writing only if the call changes it */
	int64_t wall_offset;		/* the wall clock less the wheel's */

	unsigned int status;		/* of HTTP */
	json *reply;
};

typedef void call_fn(struct call *call);

/* The reply is then only that error. Each returns false. */
bool refuse(struct call *call, unsigned int status, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool refuse_for(struct call *call, int err);

/* Returns whether @err is none, and otherwise refuses. */
static inline bool went_well(struct call *call, int err)
{
	return err >= 0 || refuse_for(call, err);
}

/* Also waits until a kept wheel has stored the change. */
bool was_stored(struct call *call, int err);

bool open_wheel(struct call *call, unsigned int flags);

/* NULL if it is not given. */
static inline const char *parameter(const struct call *call, const char *name)
{
	return g_hash_table_lookup(call->parameters, name);
}

/* Leaves @number alone if it is not given. Returns false if it has refused. */
bool read_number(struct call *call, const char *name, uint64_t most, uint64_t *number);

static inline json *put(json *object, const char *name, json *value)
{
	json_object_object_add(object, name, value);
	return value;
}

static inline json *append(json *array, json *value)
{
	json_object_array_add(array, value);
	return value;
}

static inline void put_number(json *object, const char *name, int64_t number)
{
	put(object, name, json_object_new_int64(number));
}

static inline void put_truth(json *object, const char *name, bool truth)
{
	put(object, name, json_object_new_boolean(truth));
}

static inline void put_time(json *object, const char *name, int64_t ns)
{
	put_number(object, name, ns / NS_PER_MS);
}

/* Leaves it out if @text is NULL. */
void put_text(json *object, const char *name, const char *text);

#endif
