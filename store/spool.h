/* SPDX-License-Identifier: MIT */
/*
 * The spool: a server's changes, from before it answers until its keeper has committed them.
 * It is a ring in a mapped file beside the database, so it outlives the process at the cost
 * of a copy. Nobody flushes it. After a power cut, checksums show how much of it is whole.
 *
 * A position counts the bytes ever appended. Nothing here locks.
 */
#ifndef STORE_SPOOL_H
#define STORE_SPOOL_H

#include <stdbool.h>
#include <timewheel.h>

#define SPOOL_SUFFIX	"-spool"
#define SPOOL_BYTES	(8 << 20)

/* It follows the ring in the file. */
struct spool_header {
	uint64_t format;
	uint64_t instance;
	uint64_t saved;		/* the database has the changes up to this one */
	uint64_t tail;		/* and lacks those from here on */
	uint64_t left_out;	/* the latest change that found no room */
	uint64_t left_out_at;	/* and where it belonged */
};

struct spool_entry {
	uint32_t checksum;	/* of the rest, its position and the instance */
	uint32_t bytes;		/* to the next entry */
	struct timewheel_change change;
	struct timewheel_record record;
};

struct spool {
	char *ring;
	struct spool_header *header;
	uint64_t head;
};

/* These return 0 or -errno. One that is too short or in no known format is -EUCLEAN. */
int spool_create(struct spool *spool, const char *path, uint64_t instance);
int spool_open_to_read(struct spool *spool, const char *path);
void spool_close(struct spool *spool);

/* The caller fills in the change and a record of @record_bytes, and then appends that. */
struct spool_entry *spool_next_entry(const struct spool *spool, size_t record_bytes);
void spool_append(struct spool *spool);
/* In place of that, for a change that finds no room. */
void spool_leave_out(struct spool *spool, uint64_t number);
/* Wipes the entries before @tail, which hold the changes up to @saved. */
void spool_forget(struct spool *spool, uint64_t saved, uint64_t tail);
/* For a spool that was opened to read: NULL if no whole entry is there. */
const struct spool_entry *spool_sound_entry(const struct spool *spool, uint64_t position);

/* An entry may reach past the end of the ring, where the start is mapped again. */
static inline struct spool_entry *spool_entry_at(const struct spool *spool, uint64_t position)
{
	return (struct spool_entry *)(spool->ring + position % SPOOL_BYTES);
}

#endif
