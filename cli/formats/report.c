// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <json-c/json.h>
#include <stdio.h>

#include "cli/formats/report.h"
#include "program/messages.h"

static void check_memory(bool enough)
{
	if (!enough)
		check(-ENOMEM, "write the report");
}

static struct json_object *add(struct json_object *report, const char *name,
			       struct json_object *value)
{
	check_memory(value && json_object_object_add(report, name, value) == 0);
	return value;
}

struct json_object *report_new(void)
{
	struct json_object *report = json_object_new_object();

	check_memory(report);
	return report;
}

void report_number(struct json_object *report, const char *name, uint64_t value)
{
	add(report, name, json_object_new_uint64(value));
}

void report_signed(struct json_object *report, const char *name, int64_t value)
{
	add(report, name, json_object_new_int64(value));
}

void report_flag(struct json_object *report, const char *name, bool value)
{
	add(report, name, json_object_new_boolean(value));
}

void report_null(struct json_object *report, const char *name)
{
	check_memory(json_object_object_add(report, name, NULL) == 0);
}

void report_text(struct json_object *report, const char *name, const char *text)
{
	char *valid = g_utf8_make_valid(text, -1);

	add(report, name, json_object_new_string(valid));
	g_free(valid);
}

void report_text_or_null(struct json_object *report, const char *name, const char *text)
{
	if (text)
		report_text(report, name, text);
	else
		report_null(report, name);
}

/* GLib stops at a NUL, which is UTF-8 too. */
static bool is_utf8(const char *at, const char *end)
{
	while (at < end && !g_utf8_validate_len(at, end - at, &at))
		if (*at++)
			return false;
	return true;
}

void report_bytes(struct json_object *report, const char *name, const void *bytes, size_t size)
{
	if (is_utf8(bytes, (const char *)bytes + size)) {
		add(report, name, json_object_new_string_len(bytes, (int)size));
	} else {
		g_autofree char *other_name = g_strconcat(name, "_base64", NULL);
		g_autofree char *encoded = g_base64_encode(bytes, size);

		add(report, other_name, json_object_new_string(encoded));
	}
}

struct json_object *report_list(struct json_object *report, const char *name)
{
	return add(report, name, json_object_new_array());
}

struct json_object *report_item(struct json_object *list)
{
	struct json_object *item = report_new();

	check_memory(json_object_array_add(list, item) == 0);
	return item;
}

/* JSON allows the controls from DEL up, and Unicode's line breaks. Terminals act on them. */
static void print_escaping_controls(const char *text)
{
	for (const char *at = text; *at; at = g_utf8_next_char(at)) {
		gunichar character = (unsigned char)*at < 0x7f ? ' ' : g_utf8_get_char(at);

		if ((character >= 0x7f && character <= 0x9f) || character == 0x2028 ||
		    character == 0x2029) {
			printf("%.*s\\u%04x", (int)(at - text), text, character);
			text = g_utf8_next_char(at);
		}
	}
	fputs(text, stdout);
}

static void print_and_free(struct json_object *report)
{
	const char *text = json_object_to_json_string_ext(report, JSON_C_TO_STRING_NOSLASHESCAPE);

	check_memory(text);
	print_escaping_controls(text);
	json_object_put(report);
}

void report_print(struct json_object *report)
{
	print_and_free(report);
	putchar('\n');
}

void report_stream_begin(struct report_stream *stream)
{
	stream->count = 0;
	putchar('[');
}

void report_stream_add(struct report_stream *stream, struct json_object *report)
{
	fputs(stream->count++ ? ",\n" : "\n", stdout);
	print_and_free(report);
}

void report_stream_end(struct report_stream *stream)
{
	puts("]");
}
