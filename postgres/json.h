/* SPDX-License-Identifier: MIT */
/* Short ways to build and read the JSON that goes to and from timewheel.exchange(). */
#ifndef POSTGRES_JSON_H
#define POSTGRES_JSON_H

#include <glib.h>
#include <json.h>
#include <stdbool.h>

#define json	json_object
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json, json_object_put)
#define scoped_json	g_autoptr(json)

/* It takes over @value. */
static inline void put(json *object, const char *name, json *value)
{
	json_object_object_add_ex(object, name, value, JSON_C_OBJECT_ADD_CONSTANT_KEY);
}

static inline void put_number(json *object, const char *name, int64_t number)
{
	put(object, name, json_object_new_int64(number));
}

/* The database takes only UTF-8. */
static inline void put_text(json *object, const char *name, const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);

	put(object, name, json_object_new_string(valid));
}

static inline void put_truth(json *object, const char *name, bool truth)
{
	put(object, name, json_object_new_boolean(truth));
}

/* For a member whose presence is all that counts. */
static inline void put_if(json *object, const char *name, bool is_so)
{
	if (is_so)
		put_truth(object, name, true);
}

/* Where @object or its member is missing or null, these give NULL or 0. */
static inline json *member(const json *object, const char *name)
{
	json *value = NULL;

	json_object_object_get_ex(object, name, &value);
	return value;
}

static inline int64_t number_in(const json *object, const char *name)
{
	return json_object_get_int64(member(object, name));
}

static inline const char *text_in(const json *object, const char *name)
{
	return json_object_get_string(member(object, name));
}

static inline size_t length_of(const json *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

#endif
