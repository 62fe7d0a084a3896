// SPDX-License-Identifier: GPL-2.0
/*
 * TIMEWHEEL_IOC_TAKE, _FIND and _WALK. As in read.c, a record is copied out under
 * the lock with page faults disabled, and counts only once that has worked.
 * Only a blob is copied afterwards, into a buffer that was checked before.
 */
#include <linux/uaccess.h>

#include "calls.h"
#include "client.h"
#include "engine/query.h"
#include "hold.h"

/* For one hold of the lock. */
#define RECORDS_A_HOLD	(TW_CHUNK / 4)
/* Bytes for each on the stack, which has no room for more. */
#define USUAL_RECORD	232

/* Where records are packed before they are copied out. */
struct stage {
	u64 *words;
	u32 bytes;
};

/* What is left of the user's buffer, and what is to be done about it outside the lock. */
struct output {
	char __user *at;
	size_t room;
	size_t checked;		/* bytes from @at that took a write */
	size_t to_check;	/* or the size of the record that did not fit */
	struct tw_blob *blob;	/* to go at @blob_at, with zeros up to @blob_room bytes */
	char __user *blob_at;
	size_t blob_room;
	bool has_faulted;	/* for several records, so the next goes alone */
};

/* Returns 0 if it took the record, or if the buffer must be checked first. */
static int put_record(struct tw_engine *engine, struct tw_fetch *fetch,
		      const struct tw_record *record, u64 *packed, struct output *output)
{
	size_t size = record->head.size, error_at = size - tw_record_error_room(record), bytes;
	bool faulted;

	output->to_check = size;
	if (size > output->room)
		return -EMSGSIZE;
	if (record->blob && size > output->checked)
		return 0;
	bytes = tw_record_pack(record, packed);
	pagefault_disable();
	faulted = copy_to_user(output->at, packed, bytes) ||
		  (error_at < size &&
		   copy_to_user(output->at + error_at, record->error, size - error_at));
	pagefault_enable();
	if (faulted)
		return 0;

	*output = (struct output){
		.at = output->at + size,
		.room = output->room - size,
		.blob = tw_blob_get(tw_blob_of(record->blob)),
		.blob_at = output->at + bytes,
		.blob_room = error_at - bytes,
	};
	tw_fetch_accept(engine, fetch);
	return 0;
}

/* Takes several events with one copy. False if it has left this hold to put_records(). */
static bool put_events(struct tw_engine *engine, s64 offset, struct tw_fetch *fetch,
		       struct stage stage, struct output *output)
{
	struct tw_packing packing = {
		stage.words, min_t(size_t, stage.bytes, output->room), RECORDS_A_HOLD
	};

	if (output->has_faulted || !tw_fetch_peek_many(engine, offset, fetch, &packing))
		return false;
	pagefault_disable();
	output->has_faulted = copy_to_user(output->at, stage.words, packing.bytes);
	pagefault_enable();
	if (output->has_faulted)
		return true;
	*output = (struct output){ output->at + packing.bytes, output->room - packing.bytes };
	tw_fetch_accept_many(engine, fetch, &packing);
	return true;
}

static noinline int put_records(struct tw_engine *engine, s64 offset, struct tw_fetch *fetch,
				struct stage stage, struct output *output)
{
	int err = 0, left = RECORDS_A_HOLD;
	struct tw_record record;

	while (!err && left-- && fetch->count < fetch->most && !output->to_check && !output->blob)
		err = tw_fetch_peek(engine, offset, fetch, &record) ?:
		      put_record(engine, fetch, &record, stage.words, output);
	return err == TW_FETCH_AGAIN ? 0 : err;
}

static int fetch_some(struct tw_client *client, struct tw_fetch *fetch, struct stage stage,
		      struct output *output)
{
	struct tw_wheel *wheel = client->wheel;
	int err = __tw_wheel_enter(wheel);
	s64 offset;

	if (err)
		return err;
	offset = tw_wheel_clock_offset(wheel, &client->opener);
	output->to_check = 0;
	/* Events that a killed reader takes are lost. */
	if (fatal_signal_pending(current))
		err = -EINTR;
	else if (!put_events(&wheel->engine, offset, fetch, stage, output))
		err = put_records(&wheel->engine, offset, fetch, stage, output);
	/* We may have used up the only wake-up, and may now stall on a fault. */
	if (fetch->command == TIMEWHEEL_IOC_TAKE)
		tw_engine_repeat_news(&wheel->engine);
	__tw_wheel_leave(wheel, false);
	return err;
}

static int put_blob(struct output *output)
{
	int err = tw_blob_copy_to_user(output->blob, output->blob_at, output->blob_room);

	tw_blob_put(output->blob);
	output->blob = NULL;
	return err;
}

static int fetch_all(struct file *file, struct tw_fetch *fetch, struct timewheel_fetch *asked,
		     struct stage stage)
{
	struct output output = { u64_to_user_ptr(asked->buffer), asked->size };
	struct tw_client *client = file->private_data;
	int err = 0;

	while (!err && fetch->count < fetch->most) {
		err = fetch_some(client, fetch, stage, &output);
		if (output.blob) {
			err = put_blob(&output);
			/* An event is gone, but a listing must not go on without its timer. */
			if (err && fetch->command == TIMEWHEEL_IOC_WALK)
				return err;
			fetch->count -= !!err;
		} else if (!err && output.to_check) {
			output.checked = output.to_check;
			err = clear_user(output.at, output.checked) ? -EFAULT : 0;
		} else if (err == -EAGAIN && !fetch->count && !(file->f_flags & O_NONBLOCK) &&
			   !(asked->flags & TIMEWHEEL_NO_WAIT)) {
			err = tw_wheel_wait_for_event(client->wheel);
		}
		cond_resched();
	}
	asked->cursor = fetch->cursor;
	asked->needed = err == -EMSGSIZE && !fetch->count ? output.to_check : 0;
	return tw_fetch_result(fetch, err);
}

/* Two sizes of stage, since a hardened kernel clears it, and most calls are for one record. */
static noinline int fetch_one(struct file *file, struct tw_fetch *fetch,
			      struct timewheel_fetch *asked)
{
	u64 words[TW_PACKED_MAX / sizeof(u64)];

	return fetch_all(file, fetch, asked, (struct stage){ words, sizeof(words) });
}

static noinline int fetch_many(struct file *file, struct tw_fetch *fetch,
			       struct timewheel_fetch *asked)
{
	u64 words[RECORDS_A_HOLD * USUAL_RECORD / sizeof(u64)];

	BUILD_BUG_ON(sizeof(words) < TW_PACKED_MAX);
	return fetch_all(file, fetch, asked, (struct stage){ words, sizeof(words) });
}

int tw_client_fetch(struct file *file, unsigned int command, struct timewheel_fetch *asked)
{
	struct tw_client *client = file->private_data;
	char key[TIMEWHEEL_KEY_MAX];
	struct tw_fetch fetch;
	int err;

	if (asked->key_size && asked->key_size <= sizeof(key) &&
	    copy_from_user(key, u64_to_user_ptr(asked->key), asked->key_size))
		return -EFAULT;
	asked->needed = 0;
	err = tw_fetch_begin(&client->wheel->engine, &fetch, command, asked, key);
	if (err)
		return err;
	fetch.reader = client;
	return fetch.most == 1 ? fetch_one(file, &fetch, asked) : fetch_many(file, &fetch, asked);
}
