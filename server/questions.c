// SPDX-License-Identifier: MIT
#include "server/questions.h"

static_assert(TIMEWHEEL_ASKER_READS == TIMEWHEEL_OPEN_READ, "a handle's access tells its asker");
static_assert(TIMEWHEEL_ASKER_WRITES == TIMEWHEEL_OPEN_WRITE, "the same");

/* Under the wheel's lock. */
struct question {
	uint64_t number;
	uint32_t asker;
	GQueue *queue;		/* NULL once it is answered */
	GList link;
	GByteArray *bytes;	/* the frame, and then the reply */
};

static void move_to(struct question *question, GQueue *queue)
{
	if (question->queue)
		g_queue_unlink(question->queue, &question->link);
	question->queue = queue;
	if (queue)
		g_queue_push_tail_link(queue, &question->link);
}

static void put(struct handle *handle, const struct tw_exchange *exchange)
{
	struct tw_frame frame = { exchange->size, exchange->kind, handle->clock_offset };
	struct served_wheel *served = handle->served;
	struct question *question = g_new(struct question, 1);

	*question = (struct question){
		++served->last_question, handle->access, NULL, { question }, g_byte_array_new()
	};
	g_byte_array_append(question->bytes, (const void *)&frame, sizeof(frame));
	g_byte_array_append(question->bytes, exchange->body, exchange->size);
	move_to(question, &served->unheard);
	flag_set(&served->asked, true);
	handle->question = question;
}

int questions_ask(struct handle *handle, struct tw_exchange *exchange)
{
	const uint8_t *answer;

	if (!served_enter(handle->served)->feed)
		return served_leave(handle->served, -ENODATA);
	if (!handle->question)
		put(handle, exchange);
	if (handle->question->queue)
		return served_leave(handle->served, -EINPROGRESS);
	served_leave(handle->served, 0);

	answer = handle->question->bytes->data;
	memcpy(&exchange->reply, answer, sizeof(exchange->reply));
	if (exchange->reply.size)
		memcpy(exchange->answer, answer + sizeof(exchange->reply), exchange->reply.size);
	questions_withdraw(handle);
	return exchange->reply.result;
}

void questions_withdraw(struct handle *handle)
{
	struct question *question = g_steal_pointer(&handle->question);

	if (!question)
		return;
	served_enter(handle->served);
	move_to(question, NULL);
	served_leave(handle->served, 0);
	g_byte_array_unref(question->bytes);
	g_free(question);
}

int questions_hear(struct served_wheel *served, struct timewheel_message *message)
{
	struct question *question;

	served_enter(served);
	question = g_queue_peek_head(&served->unheard);
	flag_set(&served->asked, served->unheard.length > 1);
	if (!question)
		return served_leave(served, -EAGAIN);
	move_to(question, &served->heard);
	message->number = question->number;
	message->asker = question->asker;
	memcpy(tw_pointer(message->buffer), question->bytes->data, question->bytes->len);
	return served_leave(served, (int)question->bytes->len);
}

int questions_answer(struct served_wheel *served, const struct timewheel_message *message)
{
	served_enter(served);
	for (GList *link = served->heard.head; link; link = link->next) {
		struct question *question = link->data;

		if (question->number != message->number)
			continue;
		g_byte_array_set_size(question->bytes, 0);
		g_byte_array_append(question->bytes, tw_pointer(message->buffer), message->size);
		move_to(question, NULL);
		flag_set(&served->reported, true);
		return served_leave(served, 0);
	}
	return served_leave(served, -ENOENT);
}
