/* SPDX-License-Identifier: MIT */
/* JSON on standard output. A lack of memory ends the program. */
#ifndef CLI_FORMATS_REPORT_H
#define CLI_FORMATS_REPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct json_object;

struct json_object *report_new(void);
void report_number(struct json_object *report, const char *name, uint64_t value);
void report_signed(struct json_object *report, const char *name, int64_t value);
void report_flag(struct json_object *report, const char *name, bool value);
void report_null(struct json_object *report, const char *name);
/* Bytes that are not UTF-8 become U+FFFD, since JSON cannot hold them. */
void report_text(struct json_object *report, const char *name, const char *text);
void report_text_or_null(struct json_object *report, const char *name, const char *text);
/* As @name if the bytes are UTF-8, and else as @name_base64. */
void report_bytes(struct json_object *report, const char *name, const void *bytes, size_t size);
/* Adds an empty list, and returns it for report_item(). */
struct json_object *report_list(struct json_object *report, const char *name);
/* Adds an empty report to @list, and returns it. */
struct json_object *report_item(struct json_object *list);

/* Prints @report as one line, and frees it. */
void report_print(struct json_object *report);

/* A list that is printed as it is made, a report to a line, so that it may have millions. */
struct report_stream {
	size_t count;
};

void report_stream_begin(struct report_stream *stream);
/* Frees @report. */
void report_stream_add(struct report_stream *stream, struct json_object *report);
void report_stream_end(struct report_stream *stream);

#endif
