/* SPDX-License-Identifier: MIT */
/*
 * Following a named wheel's feed of changes, as a keeper or a relay does. See struct
 * timewheel_follow for the rules. To list the wheel, use timewheel_list_jobs() on the
 * same handle: it then shows times as the feed does. The shared library exports none of this.
 */
#ifndef LIB_FEED_CLIENT_H
#define LIB_FEED_CLIENT_H

#include <timewheel.h>

#include "protocol.h"
#include "vocabulary.h"

struct tw_change {
	struct timewheel_change head;
	/* As it was after the change. The payload is NULL unless TIMEWHEEL_CHANGE_WHOLE. */
	struct timewheel_job job;
	const struct timewheel_fate *fate;	/* NULL unless TIMEWHEEL_CHANGE_FATE */
	const char *fate_error;			/* empty if there is no text */
	char id_text[TW_ID_TEXT_SIZE];
	unsigned int key_hash;	/* only while overtaken changes are dropped */
};

/* @change points into the record that follows @head. */
void tw_change_from(struct tw_change *change, const struct timewheel_change *head);

struct tw_feed_client {
	struct timewheel *wheel;
	/* What the latest read gave. It lasts until the next. */
	struct timewheel_changes state;
	struct tw_change **changes;
	size_t count;

	struct tw_feed_room *room;
};

/* These return 0 or -errno. Free @client even if following fails. */
int tw_feed_client_follow(struct tw_feed_client *client, struct timewheel *wheel,
			  struct timewheel_follow *follow);
int tw_feed_client_read(struct tw_feed_client *client);
int tw_feed_client_report(struct tw_feed_client *client, uint64_t done, uint32_t state, int error);
int tw_feed_client_summarize(struct tw_feed_client *client,
			     const struct timewheel_summary *summary);
void tw_feed_client_free(struct tw_feed_client *client);

/* What a user of the wheel has asked. */
struct tw_question {
	uint64_t number;
	uint32_t asker;		/* TIMEWHEEL_ASKER_* */
	struct tw_frame frame;	/* of kind 0 if it makes no sense */
	char body[] __attribute__((aligned(8)));
};

/* Returns the next one, for g_free(); or NULL. Until the first call, askers are turned away. */
struct tw_question *tw_feed_client_hear(struct tw_feed_client *client);
/* @reply has the size of @body. */
void tw_feed_client_answer(struct tw_feed_client *client, const struct tw_question *question,
			   const struct tw_reply *reply, const void *body);

/* Leaves in @client->changes only those of timers, less any that a later one makes needless. */
void tw_feed_client_drop_overtaken(struct tw_feed_client *client);

#endif
