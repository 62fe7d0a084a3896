// SPDX-License-Identifier: MIT
#include <glib.h>
#include <stdlib.h>

#include "feed_client.h"
#include "record.h"

#define BUFFER_BYTES	(2 << 20)
#define MOST_CHANGES \
	(BUFFER_BYTES / (sizeof(struct timewheel_change) + sizeof(struct timewheel_record)))

/* Only the pages that a read fills take memory. */
struct tw_feed_room {
	struct tw_change changes[MOST_CHANGES];
	struct tw_change *in_order[MOST_CHANGES];
	uint64_t buffer[BUFFER_BYTES / sizeof(uint64_t)];
	char message[TIMEWHEEL_MESSAGE_MAX];
};

static int call(const struct tw_feed_client *client, unsigned int command, void *argument)
{
	return client->wheel->backend->control(client->wheel, command, argument);
}

int tw_feed_client_follow(struct tw_feed_client *client, struct timewheel *wheel,
			  struct timewheel_follow *follow)
{
	*client = (struct tw_feed_client){ wheel, .room = malloc(sizeof(*client->room)) };
	return client->room ? call(client, TIMEWHEEL_IOC_FOLLOW, follow) : -ENOMEM;
}

void tw_feed_client_free(struct tw_feed_client *client)
{
	free(client->room);
}

void tw_change_from(struct tw_change *change, const struct timewheel_change *head)
{
	const struct timewheel_record *record = (const void *)(head + 1);
	const char *error_at = (const char *)record + record->size -
			       timewheel_error_room(record->error_size);

	change->head = *head;
	change->fate = head->flags & TIMEWHEEL_CHANGE_FATE ?
		       (const void *)(error_at - sizeof(*change->fate)) : NULL;
	change->fate_error = tw_error_in(record);
	tw_job_from_record(&change->job, record, change->id_text);
	if (!(head->flags & TIMEWHEEL_CHANGE_WHOLE))
		change->job.payload = NULL;
}

int tw_feed_client_read(struct tw_feed_client *client)
{
	const char *buffer = (const char *)client->room->buffer;
	int bytes;

	client->state = (struct timewheel_changes){ (uintptr_t)buffer, BUFFER_BYTES };
	bytes = call(client, TIMEWHEEL_IOC_CHANGES, &client->state);
	client->changes = client->room->in_order;
	client->count = 0;
	for (int at = 0; at < bytes; client->count++) {
		const struct timewheel_change *head = (const void *)(buffer + at);
		const struct timewheel_record *record = (const void *)(head + 1);
		struct tw_change *change = &client->room->changes[client->count];

		tw_change_from(change, head);
		client->changes[client->count] = change;
		at += (int)(sizeof(*head) + record->size);
	}
	return MIN(bytes, 0);
}

int tw_feed_client_report(struct tw_feed_client *client, uint64_t done, uint32_t state, int error)
{
	return call(client, TIMEWHEEL_IOC_REPORT, &(struct timewheel_report){ done, state, error });
}

int tw_feed_client_summarize(struct tw_feed_client *client, const struct timewheel_summary *summary)
{
	return call(client, TIMEWHEEL_IOC_SUMMARIZE, (void *)summary);
}

struct tw_question *tw_feed_client_hear(struct tw_feed_client *client)
{
	const int64_t horizon = TIMEWHEEL_HORIZON_NS;
	const char *bytes = client->room->message;
	struct timewheel_message message = { (uintptr_t)bytes, .room = TIMEWHEEL_MESSAGE_MAX };
	int size = call(client, TIMEWHEEL_IOC_HEAR, &message);
	struct tw_question *question;
	struct tw_frame frame;

	if (size < 0)
		return NULL;
	memcpy(&frame, bytes, sizeof(frame));
	if (size < (int)sizeof(frame) || size - sizeof(frame) != frame.size || frame.size % 8)
		frame = (struct tw_frame){};
	/* A server has put the asker's offset into the frame, and the module into the message. */
	frame.clock_offset = CLAMP(message.clock_offset_ns ?: frame.clock_offset,
				   -horizon, horizon);
	question = g_malloc(sizeof(*question) + frame.size);
	*question = (struct tw_question){ message.number, message.asker, frame };
	memcpy(question->body, bytes + sizeof(frame), frame.size);
	return question;
}

/* It fails only if the asker has gone or gave too little room, and then the asker knows. */
void tw_feed_client_answer(struct tw_feed_client *client, const struct tw_question *question,
			   const struct tw_reply *reply, const void *body)
{
	char *bytes = client->room->message;

	memcpy(mempcpy(bytes, reply, sizeof(*reply)), body ?: "", reply->size);
	call(client, TIMEWHEEL_IOC_ANSWER, &(struct timewheel_message){
		(uintptr_t)bytes, sizeof(*reply) + reply->size, .number = question->number
	});
}

static bool is_partial(const struct tw_change *change)
{
	return !(change->head.flags & (TIMEWHEEL_CHANGE_WHOLE | TIMEWHEEL_CHANGE_GONE));
}

static guint hash_of(gconstpointer change)
{
	return ((const struct tw_change *)change)->key_hash;
}

static gboolean have_one_key(gconstpointer one, gconstpointer other)
{
	return g_str_equal(((const struct tw_change *)one)->job.key,
			   ((const struct tw_change *)other)->job.key);
}

/* A job that is delivered and acknowledged between two commits then costs one statement. */
void tw_feed_client_drop_overtaken(struct tw_feed_client *client)
{
	g_autoptr(GHashTable) later = g_hash_table_new(hash_of, have_one_key);
	size_t first_kept = client->count;

	for (size_t i = client->count; i--;) {
		struct tw_change *change = client->changes[i], *next;

		if (change->head.flags & TIMEWHEEL_CHANGE_OF_WHEEL)
			continue;
		change->key_hash = tw_hash_key(change->job.key);
		next = g_hash_table_lookup(later, change);
		if (next && (is_partial(change) || !is_partial(next)))
			continue;
		g_hash_table_add(later, change);
		client->changes[--first_kept] = change;
	}
	client->changes += first_kept;
	client->count -= first_kept;
}
