// SPDX-License-Identifier: MIT
#include <glib.h>
#include <unistd.h>

#include "store/scrub.h"

/* From SQLite's file format. */
#define TABLE_LEAF	0x0d
#define HEADER_BYTES	8
#define CELL_COUNT_AT	3
#define CELLS_START_AT	5
#define PAGE_BYTES_MAX	65536

static const unsigned char zeros[PAGE_BYTES_MAX];

static size_t number_at(const unsigned char *page, size_t at)
{
	return page[at] << 8 | page[at + 1];
}

/* Returns the size of the unused middle, which begins at *@start; or 0 if that is clean. */
static size_t find_leftovers(const unsigned char *page, size_t size, size_t *start)
{
	size_t end = number_at(page, CELLS_START_AT) ?: PAGE_BYTES_MAX;

	*start = HEADER_BYTES + 2 * number_at(page, CELL_COUNT_AT);
	if (page[0] != TABLE_LEAF || end > size || *start >= end ||
	    memcmp(page + *start, zeros, end - *start) == 0)
		return 0;
	return end - *start;
}

static const sqlite3_io_methods *plain_methods;

static int write_scrubbed(struct sqlite3_file *file, const void *page, int size, sqlite3_int64 at)
{
	g_autofree unsigned char *copy = NULL;
	size_t start, length = 0;

	if (size > HEADER_BYTES)
		length = find_leftovers(page, size, &start);
	if (length) {
		copy = g_malloc(size);
		memset((char *)memcpy(copy, page, size) + start, 0, length);
	}
	return plain_methods->xWrite(file, copy ?: page, size, at);
}

void scrub_checkpoints(sqlite3 *db)
{
	static sqlite3_io_methods methods;
	sqlite3_file *file;

	sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
	plain_methods = file->pMethods;
	methods = *plain_methods;
	methods.xWrite = write_scrubbed;
	file->pMethods = &methods;
}

void scrub_file(int fd, size_t page_bytes)
{
	g_autofree unsigned char *page = g_malloc(page_bytes);
	size_t start, length;

	for (off_t at = 0; pread(fd, page, page_bytes, at) == page_bytes; at += (off_t)page_bytes) {
		length = find_leftovers(page, page_bytes, &start);
		if (length && pwrite(fd, zeros, length, at + (off_t)start) < 0)
			return;
	}
}
