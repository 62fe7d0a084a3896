// SPDX-License-Identifier: MIT
/* Asking a wheel's keeper for its history. One allocation holds the entries and their texts. */
#include <stdlib.h>

#include "backend.h"
#include "engine/base.h"
#include "protocol.h"

#define MOST_ENTRIES	1024
#define USUAL_RECORD	96
#define LONGEST_RECORD	(sizeof(struct tw_history_record) + TIMEWHEEL_KEY_MAX + \
			 TIMEWHEEL_ERROR_MAX + 9)

/* Any owner of a wheel can be its keeper, so the answer is not trusted. */
static int unpack(struct timewheel_history_entry *entries, const struct tw_exchange *exchange)
{
	char *at = exchange->answer, *end = at + exchange->reply.size;

	for (int i = 0; i < exchange->reply.result; i++) {
		const struct tw_history_record *record = (const void *)at;
		char *key = at + sizeof(*record), *error;

		if (end - at < sizeof(*record) || record->key_size > TIMEWHEEL_KEY_MAX ||
		    record->error_size > TIMEWHEEL_ERROR_MAX ||
		    end - at < tw_history_record_bytes(record))
			return -EBADMSG;
		error = key + record->key_size + 1;
		key[record->key_size] = '\0';
		error[record->error_size] = '\0';
		entries[i] = (struct timewheel_history_entry){
			record->time_ns, record->fate, *key ? key : NULL, *error ? error : NULL
		};
		at += tw_history_record_bytes(record);
	}
	return exchange->reply.result;
}

int timewheel_read_history(struct timewheel *wheel, struct timewheel_history_query *query,
			   struct timewheel_history_entry **entries, size_t most)
{
	struct {
		struct tw_history_query head;
		char key[TIMEWHEEL_KEY_MAX + 1];
	} body = { { query->cursor, query->since_ns, query->flags } };
	struct tw_exchange exchange = { TW_FRAME_HISTORY, &body };
	struct tw_history_query *asked = &body.head;
	int count;

	*entries = NULL;
	asked->most = min_t(size_t, most, MOST_ENTRIES);
	asked->key_size = query->key ? strnlen(query->key, TIMEWHEEL_KEY_MAX + 1) : 0;
	if (!most || query->flags & ~TIMEWHEEL_HISTORY_NEWEST_FIRST ||
	    (query->key && !*query->key) || memchr_inv(query->reserved, 0, sizeof(query->reserved)))
		return -EINVAL;
	if (asked->key_size > TIMEWHEEL_KEY_MAX)
		return -EMSGSIZE;
	memcpy(body.key, query->key ?: "", asked->key_size);
	asked->room = asked->most * (size_t)USUAL_RECORD + LONGEST_RECORD;
	*entries = malloc(asked->most * sizeof(**entries) + asked->room);
	if (!*entries)
		return -ENOMEM;

	exchange.size = sizeof(*asked) + tw_padded(asked->key_size);
	exchange.answer = *entries + asked->most;
	exchange.room = asked->room;
	do {
		count = wheel->backend->control(wheel, TW_CONTROL_ASK, &exchange);
		asked->cursor = exchange.reply.cursor;
	} while (!count && exchange.reply.needed);
	if (count > 0)
		count = count <= (int)asked->most ? unpack(*entries, &exchange) : -EBADMSG;
	if (count >= 0)
		query->cursor = asked->cursor;
	if (count <= 0) {
		free(*entries);
		*entries = NULL;
	}
	return count;
}
