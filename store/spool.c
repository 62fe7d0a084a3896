// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "store/spool.h"

#define FORMAT		0x316c6f6f70737774	/* "twspool1" */
/* More than any entry, and a whole number of pages. */
#define OVERLAP_BYTES	(128 << 10)
#define FILE_BYTES	(SPOOL_BYTES + sizeof(struct spool_header))
#define MAPPED_BYTES	(FILE_BYTES + OVERLAP_BYTES)

/* The ring, its start again, and the header. */
static int map(struct spool *spool, int fd, int access)
{
	char *ring = mmap(NULL, MAPPED_BYTES, access, MAP_SHARED, fd, 0);
	int err;

	if (ring == MAP_FAILED)
		return -errno;
	*spool = (struct spool){ ring, (void *)(ring + SPOOL_BYTES + OVERLAP_BYTES) };
	if (mmap(ring + SPOOL_BYTES, OVERLAP_BYTES, access, MAP_SHARED | MAP_FIXED, fd, 0) !=
	    MAP_FAILED && mmap(spool->header, sizeof(*spool->header), access,
			       MAP_SHARED | MAP_FIXED, fd, SPOOL_BYTES) != MAP_FAILED)
		return 0;
	err = -errno;
	spool_close(spool);
	return err;
}

/* All its blocks are taken now, since a store to a mapping cannot report a full disk. */
int spool_create(struct spool *spool, const char *path, uint64_t instance)
{
	int fd, err;

	*spool = (struct spool){};
	unlink(path);
	fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	err = -posix_fallocate(fd, 0, FILE_BYTES) ?: map(spool, fd, PROT_READ | PROT_WRITE);
	close(fd);
	if (!spool->ring) {
		unlink(path);
		return err;
	}
	*spool->header = (struct spool_header){ FORMAT, instance };
	return 0;
}

int spool_open_to_read(struct spool *spool, const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), err = -EUCLEAN;
	struct stat file;

	*spool = (struct spool){};
	if (fd < 0)
		return -errno;
	if (fstat(fd, &file) == 0 && file.st_size == FILE_BYTES)
		err = map(spool, fd, PROT_READ);
	close(fd);
	if (!spool->ring || spool->header->format == FORMAT)
		return err;
	spool_close(spool);
	return -EUCLEAN;
}

void spool_close(struct spool *spool)
{
	if (spool->ring)
		munmap(spool->ring, MAPPED_BYTES);
	spool->ring = NULL;
}

/* So an entry that an earlier lap or wheel left does not fit. */
static uint32_t checksum_at(const struct spool *spool, uint64_t position)
{
	const struct spool_entry *entry = spool_entry_at(spool, position);
	uint64_t seed = spool->header->instance + position;

	return crc32((uint32_t)(seed ^ seed >> 32), (const void *)&entry->bytes,
		     entry->bytes - sizeof(entry->checksum));
}

struct spool_entry *spool_next_entry(const struct spool *spool, size_t record_bytes)
{
	struct spool_entry *entry = spool_entry_at(spool, spool->head);

	entry->bytes = offsetof(struct spool_entry, record) + record_bytes;
	return entry;
}

void spool_append(struct spool *spool)
{
	struct spool_entry *entry = spool_entry_at(spool, spool->head);

	entry->checksum = checksum_at(spool, spool->head);
	spool->head += entry->bytes;
}

void spool_leave_out(struct spool *spool, uint64_t number)
{
	spool->header->left_out_at = spool->head;
	spool->header->left_out = number;
}

/* The process may be killed between any two steps. */
void spool_forget(struct spool *spool, uint64_t saved, uint64_t tail)
{
	uint64_t old = spool->header->tail;
	size_t bytes = tail - old, to_end = SPOOL_BYTES - old % SPOOL_BYTES;

	if (!bytes && saved == spool->header->saved)
		return;
	__atomic_store_n(&spool->header->saved, saved, __ATOMIC_SEQ_CST);
	__atomic_store_n(&spool->header->tail, tail, __ATOMIC_SEQ_CST);
	atomic_signal_fence(memory_order_seq_cst);
	memset(spool_entry_at(spool, old), 0, bytes < to_end ? bytes : to_end);
	if (bytes > to_end)
		memset(spool->ring, 0, bytes - to_end);
}

const struct spool_entry *spool_sound_entry(const struct spool *spool, uint64_t position)
{
	const struct spool_entry *entry = position % 8 ? NULL : spool_entry_at(spool, position);

	if (!entry || entry->bytes < sizeof(*entry) || entry->bytes > OVERLAP_BYTES ||
	    position - spool->header->tail + entry->bytes > SPOOL_BYTES)
		return NULL;
	return entry->checksum == checksum_at(spool, position) ? entry : NULL;
}
