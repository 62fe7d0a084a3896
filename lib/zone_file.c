// SPDX-License-Identifier: MIT
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/zone_file.h"
#include "lib/zone_posix.h"

/* The largest in tzdata has 4 kB. */
#define MOST_BYTES	65536
#define MOST_OFFSET	(26 * 3600)

struct header {
	char magic[4], version, unused[15];
	uint32_t ut_flags, standard_flags, leap_seconds, changes, types, name_bytes;
};

struct local_type {
	uint32_t offset;
	uint8_t is_daylight, name_at;
} __attribute__((packed));

/* A header and its tables. A file of version 2 or later has two, the second with 64-bit times. */
struct block {
	char version;
	size_t time_size, nr_changes, nr_types, name_bytes;
	const uint8_t *times, *type_of_change, *end;
	const struct local_type *types;
};

static bool find_block(struct block *block, const uint8_t *at, const uint8_t *end, size_t time_size)
{
	struct header header;
	uint64_t size;

	if (end - at < sizeof(header))
		return false;
	memcpy(&header, at, sizeof(header));
	at += sizeof(header);
	*block = (struct block){ header.version, time_size, be32toh(header.changes),
				 be32toh(header.types), be32toh(header.name_bytes), .times = at };
	size = (uint64_t)block->nr_changes * (time_size + 1) +
	       (uint64_t)block->nr_types * sizeof(*block->types) + block->name_bytes +
	       (uint64_t)be32toh(header.leap_seconds) * (time_size + 4) +
	       be32toh(header.standard_flags) + be32toh(header.ut_flags);
	if (memcmp(header.magic, "TZif", sizeof(header.magic)) != 0 || size > end - at)
		return false;
	block->type_of_change = at + block->nr_changes * time_size;
	block->types = (const void *)(block->type_of_change + block->nr_changes);
	block->end = at + size;
	return true;
}

static int64_t time_of_change(const struct block *block, size_t change)
{
	const uint8_t *at = block->times + change * block->time_size;
	uint32_t narrow;
	uint64_t wide;

	if (block->time_size == sizeof(narrow)) {
		memcpy(&narrow, at, sizeof(narrow));
		return (int32_t)be32toh(narrow);
	}
	memcpy(&wide, at, sizeof(wide));
	return (int64_t)be64toh(wide);
}

static int offset_of_type(const struct block *block, size_t type)
{
	return (int32_t)be32toh(block->types[type].offset);
}

static int offset_after(const struct block *block, size_t changes)
{
	return offset_of_type(block, changes ? block->type_of_change[changes - 1] : 0);
}

static bool is_sound(const struct block *block)
{
	for (size_t i = 0; i < block->nr_types; i++)
		if (llabs(offset_of_type(block, i)) >= MOST_OFFSET ||
		    block->types[i].is_daylight > 1 || block->types[i].name_at >= block->name_bytes)
			return false;
	for (size_t i = 0; i < block->nr_changes; i++)
		if (block->type_of_change[i] >= block->nr_types ||
		    (i && time_of_change(block, i) <= time_of_change(block, i - 1)))
			return false;
	return block->nr_types > 0;
}

/* The line after the tables says how the zone goes on. If it is empty, nothing changes again. */
static bool read_future(const struct block *block, const uint8_t *end, struct tw_posix_zone *future)
{
	int last = offset_after(block, block->nr_changes);
	size_t size = end - block->end;
	char line[256] = "", *line_end;

	*future = (struct tw_posix_zone){ last, last };
	if (!block->version)
		return !size;
	if (size < 2 || *block->end != '\n')
		return false;
	memcpy(line, block->end + 1, (size < sizeof(line) ? size : sizeof(line)) - 1);
	line_end = strchr(line, '\n');
	if (!line_end)
		return false;
	*line_end = '\0';
	return !*line || (tw_posix_zone_parse(future, line) &&
			  (last == future->standard || last == future->daylight));
}

int tw_zone_from_bytes(struct tw_zone **zone, const void *bytes, size_t size)
{
	const uint8_t *end = (const uint8_t *)bytes + size;
	struct tw_posix_zone future;
	int64_t last = INT64_MIN;
	struct block block;

	if (!find_block(&block, bytes, end, sizeof(uint32_t)) ||
	    (block.version && !find_block(&block, block.end, end, sizeof(uint64_t))) ||
	    !is_sound(&block) || !read_future(&block, end, &future))
		return -EBADMSG;
	*zone = tw_zone_new(offset_after(&block, 0),
			    block.nr_changes + tw_posix_zone_changes(&future));
	if (!*zone)
		return -ENOMEM;
	for (size_t i = 0; i < block.nr_changes; i++) {
		last = time_of_change(&block, i);
		tw_zone_change(*zone, last, offset_after(&block, i + 1));
	}
	tw_posix_zone_apply(&future, *zone, last);
	return 0;
}

void tw_zone_find_file(char path[PATH_MAX], const char *name)
{
	const char *folder = secure_getenv("TZDIR");

	if (!folder || *folder != '/')
		folder = "/usr/share/zoneinfo";
	snprintf(path, PATH_MAX, "%s/%s", *name == '/' ? "" : folder, name + (*name == '/'));
}

static int read_zone(struct tw_zone **zone, int fd, struct stat *file)
{
	ssize_t size;
	void *bytes;
	int err;

	if (fstat(fd, file) < 0)
		return -errno;
	if (!S_ISREG(file->st_mode))
		return -ENOENT;
	if (!file->st_size || file->st_size > MOST_BYTES)
		return -EBADMSG;
	bytes = malloc(file->st_size);
	if (!bytes)
		return -ENOMEM;
	size = read(fd, bytes, file->st_size);
	err = size < 0 ? -errno : tw_zone_from_bytes(zone, bytes, size);
	free(bytes);
	return err;
}

int tw_zone_from_file(struct tw_zone **zone, const char *name, struct stat *file)
{
	char path[PATH_MAX];
	int fd, err;

	tw_zone_find_file(path, name);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return errno == ENOTDIR || errno == ENAMETOOLONG ? -ENOENT : -errno;
	err = read_zone(zone, fd, file);
	close(fd);
	return err;
}
