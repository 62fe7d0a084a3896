// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Errors are found by their timers' ids, in a digital search tree: each level goes by one more
 * bit of the id's secret hash. It needs no balancing, and no memory but the errors' own.
 */
#include "failures.h"
#include "words.h"

#define FIXED(words)	{ words "\0\0\0\0\0\0\0", sizeof(words) - 1 }

static const struct tw_error_text fixed_texts[TW_FAULT_RAN_OUT + 1] = {
	[TW_FAULT_NO_ROOM] = FIXED("the wheel had no room for the text of this error"),
	[TW_FAULT_RAN_OUT] = FIXED("the lease ran out before the worker answered"),
};

/* For the host, once it has filled in the text. */
void tw_error_trim(struct tw_error *error)
{
	if (error->size > TIMEWHEEL_ERROR_MAX)
		error->size = tw_whole_characters(error->text, TIMEWHEEL_ERROR_MAX);
	memset(error->text + error->size, 0, 8 - error->size % 8);
}

enum tw_fault tw_fault_in(const struct tw_request *request)
{
	enum tw_fault fault;

	if (!request)
		return TW_FAULT_RAN_OUT;
	if (!request->error)
		return request->error_size ? TW_FAULT_NO_ROOM : TW_FAULT_UNTOLD;
	/* A restore brings the fixed texts back, and they must need no more room than before. */
	for (fault = TW_FAULT_NO_ROOM; fault < ARRAY_SIZE(fixed_texts); fault++)
		if (request->error->size == fixed_texts[fault].size &&
		    !memcmp(request->error->text, fixed_texts[fault].text, request->error->size))
			return fault;
	return TW_FAULT_TOLD;
}

struct tw_error_text tw_fault_text(enum tw_fault fault, const struct tw_error *error)
{
	if (error)
		return (struct tw_error_text){ error->text, error->size };
	return fixed_texts[fault];
}

/* The link that holds the error of @id, or with @is_new the empty one where that belongs. */
static struct tw_error **find_link(const struct tw_engine *engine, u64 id, bool is_new)
{
	struct tw_error **link = (struct tw_error **)&engine->errors;
	u32 path = tw_index_hash(&engine->index, id);

	for (; *link && (is_new || (*link)->id != id); path /= 2)
		link = &(*link)->below[path % 2];
	return link;
}

/* Any leaf below it can take its place. */
static void remove_error(struct tw_engine *engine, struct tw_error **link)
{
	struct tw_error *error = *link, **leaf_link = link, *leaf;

	while ((*leaf_link)->below[0] || (*leaf_link)->below[1])
		leaf_link = &(*leaf_link)->below[!(*leaf_link)->below[0]];
	leaf = *leaf_link;
	*leaf_link = NULL;
	if (leaf != error) {
		memcpy(leaf->below, error->below, sizeof(leaf->below));
		*link = leaf;
	}
	engine->counters.stored_bytes -= error->size;
	tw_engine_spend(engine, error, error->bytes);
}

void tw_failure_drop(struct tw_engine *engine, struct tw_timer *timer)
{
	if (timer->lease->fault == TW_FAULT_TOLD)
		remove_error(engine, find_link(engine, timer->node.id, false));
	timer->lease->fault = TW_NO_FAULT;
	engine->counters.failing -= tw_timer_repeats(timer);
	engine->failures--;
}

void tw_failure_note(struct tw_engine *engine, struct tw_timer *timer, struct tw_request *request)
{
	struct tw_error *error = request ? request->error : NULL;

	tw_failure_forget(engine, timer);
	timer->lease->fault = tw_fault_in(request);
	engine->counters.failing += tw_timer_repeats(timer);
	engine->failures++;
	if (!error || timer->lease->fault != TW_FAULT_TOLD)
		return;
	if (engine->counters.stored_bytes + error->size > engine->settings.max_bytes) {
		timer->lease->fault = TW_FAULT_NO_ROOM;
		return;
	}
	error->id = timer->node.id;
	*find_link(engine, error->id, true) = error;
	engine->counters.stored_bytes += error->size;
	engine->counters.bytes += error->bytes;
	request->error = NULL;
}

/* For a timer that has failed. */
struct tw_error_text tw_failure_text(const struct tw_engine *engine, const struct tw_timer *timer)
{
	enum tw_fault fault = timer->lease->fault;

	return tw_fault_text(fault, fault == TW_FAULT_TOLD ?
				    *find_link(engine, timer->node.id, false) : NULL);
}

/* Spends one error of an engine that is ending. False if none was left. */
bool tw_failures_dismantle(struct tw_engine *engine)
{
	if (!engine->errors)
		return false;
	remove_error(engine, &engine->errors);
	return true;
}
