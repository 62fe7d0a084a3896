// SPDX-License-Identifier: MIT
#include <errno.h>
#include <microhttpd.h>

#include "dashboard/call.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

void put_text(json *object, const char *name, const char *text)
{
	g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

	if (valid)
		put(object, name, json_object_new_string(valid));
}

bool refuse(struct call *call, unsigned int status, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	json_object_put(call->reply);
	call->reply = json_object_new_object();
	call->status = status;
	put_text(call->reply, "error", text);
	return false;
}

bool refuse_for(struct call *call, int err)
{
	return refuse(call, MHD_HTTP_SERVICE_UNAVAILABLE, "%s", explain(err));
}

bool was_stored(struct call *call, int err)
{
	if (!went_well(call, err))
		return false;
	err = timewheel_sync(call->wheel);
	return !err || err == -EINVAL ||
	       refuse(call, MHD_HTTP_SERVICE_UNAVAILABLE, "the change is made, but may not be "
		      "stored, since the wheel's keeper is gone, failing or restoring");
}

bool open_wheel(struct call *call, unsigned int flags)
{
	char reason[TIMEWHEEL_REASON_SIZE];
	int err;

	call->wheel_name = parameter(call, "wheel");
	if (!call->wheel_name || !tw_is_wheel_name(call->wheel_name))
		return refuse(call, MHD_HTTP_BAD_REQUEST,
			      "a wheel's name is 1 to 32 of a-z, 0-9, _ and -");
	err = timewheel_open_named(&call->wheel, call->wheel_name, flags | TIMEWHEEL_OPEN_NONBLOCK);
	if (err) {
		timewheel_explain(err, call->wheel_name, reason);
		return refuse(call, err == -ENOENT ? MHD_HTTP_NOT_FOUND :
			      err == -EACCES ? MHD_HTTP_FORBIDDEN : MHD_HTTP_SERVICE_UNAVAILABLE,
			      "%s", reason);
	}
	call->wall_offset = timewheel_get_wall_time(call->wheel) - timewheel_get_time(call->wheel);
	return true;
}

bool read_number(struct call *call, const char *name, uint64_t most, uint64_t *number)
{
	const char *text = parameter(call, name);

	return !text || (tw_read_number(text, number) && *number <= most) ||
	       refuse(call, MHD_HTTP_BAD_REQUEST, "'%s' is a whole number up to %" G_GUINT64_FORMAT,
		      name, most);
}
