// SPDX-License-Identifier: MIT
#include <endian.h>
#include <zlib.h>

#include "store/values.h"

#define MOST_VALUES	48

static struct value value_of(sqlite3_value *column)
{
	int type = sqlite3_value_type(column);
	const void *bytes;

	if (type == SQLITE_NULL)
		return (struct value){};
	if (type == SQLITE_INTEGER)
		return number_value(sqlite3_value_int64(column));
	bytes = type == SQLITE_BLOB ? sqlite3_value_blob(column) : sqlite3_value_text(column);
	return bytes_value(type, bytes, bytes ? sqlite3_value_bytes(column) : 0);
}

void values_read(sqlite3_stmt *row, struct value *values, int count)
{
	for (int i = 0; i < count; i++)
		values[i] = value_of(sqlite3_column_value(row, i));
}

void value_bind(sqlite3_stmt *statement, int parameter, const struct value *value)
{
	if (value->type == SQLITE_INTEGER)
		sqlite3_bind_int64(statement, parameter, value->number);
	else if (value->type == SQLITE_TEXT)
		sqlite3_bind_text(statement, parameter, value->bytes, (int)value->number,
				  SQLITE_STATIC);
	else if (value->type)
		sqlite3_bind_blob(statement, parameter, value->bytes, (int)value->number,
				  SQLITE_STATIC);
	else
		sqlite3_bind_null(statement, parameter);
}

void values_bind(sqlite3_stmt *statement, const struct value *values, int count)
{
	for (int i = 0; i < count; i++)
		if (values[i].type)
			value_bind(statement, i + 1, &values[i]);
}

bool values_are_equal(const struct value *one, const struct value *other, int count)
{
	for (; count--; one++, other++)
		if (one->type != other->type || one->number != other->number ||
		    (one->bytes && memcmp(one->bytes, other->bytes, one->number) != 0))
			return false;
	return true;
}

/*
 * The CRC-32 of the bytes of each text and blob, followed by the place, the type and the
 * number or size of each value that is not NULL. It is part of the file's format.
 */
struct value values_checksum(const struct value *values, int count)
{
	unsigned char heads[MOST_VALUES * (2 + sizeof(uint64_t))], *end = heads;
	unsigned long crc = 0;

	for (int i = 0; i < count && i < MOST_VALUES; i++) {
		uint64_t number = htole64(values[i].number);

		if (!values[i].type)
			continue;
		if (values[i].bytes)
			crc = crc32_z(crc, (const void *)values[i].bytes, values[i].number);
		*end++ = i;
		*end++ = values[i].type;
		end = mempcpy(end, &number, sizeof(number));
	}
	/* Signed, since SQLite stores that in four bytes. */
	return number_value((int32_t)crc32_z(crc, heads, end - heads));
}

bool values_fit(const struct value *values, int count, const struct value *checksum)
{
	return !checksum->type || values_checksum(values, count).number == checksum->number;
}
