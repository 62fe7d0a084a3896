/* SPDX-License-Identifier: MIT */
/* A wheel's feed of changes, from the keeper's side. */
#ifndef STORE_FEED_H
#define STORE_FEED_H

#include <glib.h>
#include <stdbool.h>
#include <timewheel.h>

/* The text of a key, also of one that is a number. */
struct key_text {
	char digits[24];
};

struct feed {
	int fd;
	char *buffer;
	/* Of the latest read. */
	struct timewheel_changes state;
	GPtrArray *changes;	/* of struct timewheel_change, in the buffer */
};

/* For listings alone. feed_follow() does this too. */
void feed_init(struct feed *feed, struct timewheel *wheel);

/* These return 0 or -errno. @follow is as the ioctl has it. */
int feed_follow(struct feed *feed, struct timewheel *wheel, struct timewheel_follow *follow);
int feed_read(struct feed *feed);
int feed_report(struct feed *feed, uint64_t done, uint32_t state, int error);
void feed_free(struct feed *feed);

/* Leaves out each change of a timer that a later one makes needless. */
void feed_drop_overtaken(struct feed *feed);

typedef void record_fn(const struct timewheel_record *record, void *context);
/* Visits the next piece of a listing. Returns its length, which is 0 at the end, or -errno. */
int feed_list_some(struct feed *feed, uint64_t *cursor, record_fn *function, void *context);

const char *key_of(const struct timewheel_record *record, struct key_text *room);

static inline const struct timewheel_record *record_of(const struct timewheel_change *change)
{
	return (const void *)(change + 1);
}

/* Empty for a number. */
static inline const char *text_key_of(const struct timewheel_record *record)
{
	return (const char *)(record + 1) + record->series_size;
}

static inline const char *payload_of(const struct timewheel_record *record)
{
	return text_key_of(record) + record->key_size + 1;
}

#endif
