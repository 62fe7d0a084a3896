// SPDX-License-Identifier: MIT
/* Between JavaScript's values and C's. */
#include <string.h>

#include "addon.h"

bool succeeded(struct call *call, napi_status status)
{
	if (status != napi_ok)
		call->err = -EINVAL;
	return status == napi_ok;
}

bool is_absent(struct call *call, napi_value value)
{
	napi_valuetype type = napi_undefined;

	succeeded(call, napi_typeof(call->env, value, &type));
	return type == napi_undefined;
}

napi_value element(struct call *call, napi_value array, uint32_t index)
{
	napi_value value = NULL;

	succeeded(call, napi_get_element(call->env, array, index, &value));
	return value;
}

uint32_t to_u32(struct call *call, napi_value value)
{
	uint32_t number = 0;

	succeeded(call, napi_get_value_uint32(call->env, value, &number));
	return number;
}

uint64_t to_u64(struct call *call, napi_value value)
{
	uint64_t number = 0;
	bool exact = true;

	if (!is_absent(call, value))
		succeeded(call, napi_get_value_bigint_uint64(call->env, value, &number, &exact));
	if (!exact)
		call->err = -ERANGE;
	return number;
}

char *to_text(struct call *call, napi_value value)
{
	size_t size;
	char *text;

	if (is_absent(call, value) ||
	    !succeeded(call, napi_get_value_string_utf8(call->env, value, NULL, 0, &size)))
		return NULL;
	text = calloc(1, size + 1);
	if (!text) {
		call->err = -ENOMEM;
		return NULL;
	}
	succeeded(call, napi_get_value_string_utf8(call->env, value, text, size + 1, NULL));
	if (strlen(text) != size)
		call->err = -EINVAL;
	return text;
}

napi_value from_number(struct call *call, double number)
{
	napi_value value = NULL;

	succeeded(call, napi_create_double(call->env, number, &value));
	return value;
}

napi_value from_u64(struct call *call, uint64_t number)
{
	napi_value value = NULL;

	succeeded(call, napi_create_bigint_uint64(call->env, number, &value));
	return value;
}

napi_value from_s64(struct call *call, int64_t number)
{
	napi_value value = NULL;

	succeeded(call, napi_create_bigint_int64(call->env, number, &value));
	return value;
}

/* In two parts, as a double cannot hold the nanoseconds since 1970. */
napi_value from_ns(struct call *call, int64_t ns)
{
	int64_t whole = ns / (int64_t)TIMEWHEEL_MILLISECOND;
	int64_t rest = ns % (int64_t)TIMEWHEEL_MILLISECOND;

	return from_number(call, (double)whole + (double)rest / TIMEWHEEL_MILLISECOND);
}

napi_value from_text(struct call *call, const char *text)
{
	napi_value value = NULL;

	succeeded(call, text ? napi_create_string_utf8(call->env, text, NAPI_AUTO_LENGTH, &value) :
			       napi_get_undefined(call->env, &value));
	return value;
}

napi_value from_bytes(struct call *call, const void *bytes, size_t size)
{
	napi_value value = NULL;

	succeeded(call, napi_create_buffer_copy(call->env, size, bytes, NULL, &value));
	return value;
}

napi_value from_values(struct call *call, const napi_value *values, size_t count)
{
	napi_value array = NULL;

	succeeded(call, napi_create_array_with_length(call->env, count, &array));
	for (size_t i = 0; i < count; i++)
		succeeded(call, napi_set_element(call->env, array, i, values[i]));
	return array;
}
