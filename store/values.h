/* SPDX-License-Identifier: MIT */
/* A row as an array of values, which is how rows are read, written, compared and summed. */
#ifndef STORE_VALUES_H
#define STORE_VALUES_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct value {
	int type;		/* SQLITE_INTEGER, _TEXT or _BLOB; 0 for NULL */
	int64_t number;		/* for text or a blob: its size */
	const char *bytes;	/* not owned */
};

static inline struct value number_value(int64_t number)
{
	return (struct value){ SQLITE_INTEGER, number };
}

static inline struct value bytes_value(int type, const void *bytes, size_t size)
{
	return (struct value){ type, (int64_t)size, size ? bytes : "" };
}

static inline struct value text_value(const char *text)
{
	return bytes_value(SQLITE_TEXT, text, strlen(text));
}

/* Empty unless it is text. */
static inline const char *text_in(const struct value *value)
{
	return value->type == SQLITE_TEXT ? value->bytes : "";
}

/* They point into @row, until that is stepped or reset. */
void values_read(struct sqlite3_stmt *row, struct value *values, int count);
void value_bind(sqlite3_stmt *statement, int parameter, const struct value *value);
/* To the first @count parameters, which must be NULL. */
void values_bind(sqlite3_stmt *statement, const struct value *values, int count);
bool values_are_equal(const struct value *one, const struct value *other, int count);

struct value values_checksum(const struct value *values, int count);
/* A @checksum of NULL fits anything, so that people can write rows. */
bool values_fit(const struct value *values, int count, const struct value *checksum);

#endif
