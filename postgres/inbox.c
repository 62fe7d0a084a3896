// SPDX-License-Identifier: MIT
#include <errno.h>

#include "postgres/cursors.h"
#include "postgres/inbox.h"
#include "program/messages.h"

/* Each that changes is a subtransaction, and a session's 65th slows every other session. */
#define MOST_CHANGING	48
#define MOST_LOOKING	16
#define MOST_WAITING	1024
/* For a row that is locked or claimed. It ends before the asker's own patience does. */
#define RETRY_LEAST	(10 * MILLISECOND)
#define RETRY_MOST	(250 * MILLISECOND)
#define RETRY_TIME	(15 * SECOND)

static int ask_for_round(struct desk *desk, struct question *question)
{
	g_clear_pointer(&question->for_table, json_object_put);
	return NEEDS_TABLE;
}

static int finish_round(struct desk *desk, struct question *question, const json *answer)
{
	return 0;
}

static const struct question_kind round_kind = { ask_for_round, NULL, finish_round };

static const struct question_kind *kind_of(uint32_t frame)
{
	static const struct question_kind *const kinds[] = {
		[TW_FRAME_SUBMIT] = &requests_kind, [TW_FRAME_WRITE] = &requests_kind,
		[TW_FRAME_FIND] = &fetch_kind, [TW_FRAME_WALK] = &fetch_kind,
		[TW_FRAME_TUNE] = &tuning_kind, [TW_FRAME_SWEEP] = &sweep_kind,
		[TW_FRAME_HISTORY] = &history_kind,
		[TW_FRAME_REFRESH] = &round_kind, [TW_FRAME_COMMIT] = &round_kind,
	};

	return frame < G_N_ELEMENTS(kinds) ? kinds[frame] : NULL;
}

void inbox_init(struct inbox *inbox, struct local *local)
{
	const struct timewheel_settings stage = {
		.tick_ns = TIMEWHEEL_TICK_MIN_NS,
		.lease_ns = TIMEWHEEL_DEFAULT_LEASE_NS,
		.clock = local->at_start.settings.clock,
	};

	*inbox = (struct inbox){
		{ local, .cursors = cursors_new() },
		.changing = g_ptr_array_new(),
		.looking = g_ptr_array_new(),
		.passing = g_ptr_array_new(),
	};
	check(timewheel_open_in_process(&inbox->desk.stage, &stage, TIMEWHEEL_OPEN_MANUAL_CLOCK),
	      "start the relay");
	/* Until the first try, the wheel turns askers away. */
	inbox_hear(inbox);
}

/* Frees it. */
static void answer(struct inbox *inbox, struct question *question, int result)
{
	question->reply.result = result;
	question->reply.size = result >= 0 ? question->body->len : 0;
	tw_feed_client_answer(&inbox->desk.local->feed, question->heard, &question->reply,
			      question->body->data);
	json_object_put(question->for_table);
	g_byte_array_unref(question->body);
	g_free(question->last_key);
	g_free(question->heard);
	g_free(question);
}

bool inbox_has_room(const struct inbox *inbox)
{
	return inbox->waiting.length < MOST_WAITING;
}

void inbox_hear(struct inbox *inbox)
{
	struct tw_question *heard;

	while (inbox_has_room(inbox) &&
	       (heard = tw_feed_client_hear(&inbox->desk.local->feed))) {
		struct question *question = g_new(struct question, 1);

		*question = (struct question){
			heard, kind_of(heard->frame.kind), .heard_at = elapsed(),
			.body = g_byte_array_new(),
		};
		if (question->kind)
			g_queue_push_tail(&inbox->waiting, question);
		else
			answer(inbox, question, -EINVAL);
	}
}

static void pick(struct inbox *inbox, struct question *question, struct needs *needs)
{
	uint32_t frame = question->heard->frame.kind;
	int result;

	json_object_put(question->for_table);
	question->for_table = json_object_new_object();
	result = question->kind->ask(&inbox->desk, question);
	if (result != NEEDS_TABLE) {
		answer(inbox, question, result);
		return;
	}
	g_ptr_array_add(!question->for_table ? inbox->passing :
			question->changes ? inbox->changing : inbox->looking, question);
	needs->any = true;
	needs->counters |= frame == TW_FRAME_REFRESH;
	needs->fresh_states |= frame != TW_FRAME_COMMIT && frame != TW_FRAME_HISTORY &&
			       (question->kind != &requests_kind || question->retry_at);
}

struct needs inbox_pick(struct inbox *inbox)
{
	int64_t now = inbox->waiting.length ? elapsed() : 0;
	struct needs needs = {};

	for (guint left = inbox->waiting.length; left; left--) {
		struct question *question = g_queue_pop_head(&inbox->waiting);

		if (question->retry_at > now || inbox->changing->len == MOST_CHANGING ||
		    inbox->looking->len == MOST_LOOKING)
			g_queue_push_tail(&inbox->waiting, question);
		else
			pick(inbox, question, &needs);
	}
	return needs;
}

bool inbox_confirm_commits(struct inbox *inbox)
{
	for (guint i = inbox->passing->len; i--;) {
		struct question *question = inbox->passing->pdata[i];

		if (question->heard->frame.kind == TW_FRAME_COMMIT)
			answer(inbox, g_ptr_array_steal_index(inbox->passing, i), 0);
	}
	return inbox->passing->len || inbox->changing->len || inbox->looking->len;
}

static void put_all(json *relay, const char *name, const GPtrArray *picked)
{
	json *array = picked->len ? json_object_new_array() : NULL;

	for (guint i = 0; i < picked->len; i++) {
		const struct question *question = picked->pdata[i];

		json_object_array_add(array, json_object_get(question->for_table));
	}
	if (array)
		put(relay, name, array);
}

void inbox_fill_request(const struct inbox *inbox, struct request *request)
{
	put_all(request->settling, "changes", inbox->changing);
	put_all(request->claiming, "looks", inbox->looking);
}

int64_t inbox_next_time(const struct inbox *inbox)
{
	int64_t next = NEVER;

	for (GList *each = inbox->waiting.head; each; each = each->next)
		next = MIN(next, ((struct question *)each->data)->retry_at);
	return next;
}

/* Returns whether nothing was done, and another try may do it. */
static bool try_later(struct inbox *inbox, struct question *question, const json *word)
{
	const char *fault = number_in(word, "count") ? "" : text_in(word, "fault") ?: "";
	bool is_locked = g_str_equal(fault, "locked");
	int64_t waited = elapsed() - question->heard_at;

	if (!is_locked && !g_str_equal(fault, "claimed") && !g_str_equal(fault, "outdated"))
		return false;
	if (waited > RETRY_TIME) {
		answer(inbox, question, is_locked ? -EDEADLK : -EBUSY);
		return true;
	}
	question->retry_at = elapsed() + CLAMP(waited / 2, RETRY_LEAST, RETRY_MOST);
	g_queue_push_tail(&inbox->waiting, question);
	return true;
}

static void finish(struct inbox *inbox, struct question *question, const json *word)
{
	answer(inbox, question, question->kind->finish(&inbox->desk, question, word));
}

static void answer_all(struct inbox *inbox, GPtrArray *picked, int result)
{
	for (guint i = 0; i < picked->len; i++)
		if (picked->pdata[i])
			answer(inbox, picked->pdata[i], result);
	g_ptr_array_set_size(picked, 0);
}

static void show_row(struct inbox *inbox, const struct row *row)
{
	struct question *question = NULL;

	if (row->number < inbox->looking->len)
		question = inbox->looking->pdata[row->number];
	if (question && row->kind == ROW_OF_ANSWER)
		finish(inbox, g_steal_pointer(&inbox->looking->pdata[row->number]), row->more);
	else if (question && question->kind->add_row && !question->is_full)
		question->kind->add_row(&inbox->desk, question, row);
}

void inbox_answer(struct inbox *inbox, const struct reply *reply)
{
	const json *words = member(reply->settled, "answers");

	for (guint i = 0; i < inbox->changing->len && i < length_of(words); i++) {
		struct question *question = g_steal_pointer(&inbox->changing->pdata[i]);
		const json *word = json_object_array_get_idx(words, i);

		if (!try_later(inbox, question, word))
			finish(inbox, question, word);
	}
	for (guint i = 0; i < reply->shown->len; i++)
		show_row(inbox, &g_array_index(reply->shown, struct row, i));
	for (guint i = 0; i < inbox->passing->len; i++)
		finish(inbox, g_steal_pointer(&inbox->passing->pdata[i]), NULL);
	answer_all(inbox, inbox->changing, -EIO);
	answer_all(inbox, inbox->looking, -EIO);
	answer_all(inbox, inbox->passing, -EIO);
}

void inbox_refuse(struct inbox *inbox)
{
	answer_all(inbox, inbox->changing, -ECONNRESET);
	answer_all(inbox, inbox->looking, -ENOTCONN);
	answer_all(inbox, inbox->passing, -ENOTCONN);
	while (inbox->waiting.length)
		answer(inbox, g_queue_pop_head(&inbox->waiting), -ENOTCONN);
}
