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

/* What is left of the user's buffer, and what is to be done about it outside the lock. */
struct output {
	char __user *at;
	size_t room;
	size_t checked;		/* bytes from @at that took a write */
	size_t to_check;	/* or the size of the record that did not fit */
	struct tw_blob *blob;	/* to go at @blob_at, with zeros up to @blob_room bytes */
	char __user *blob_at;
	size_t blob_room;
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

static noinline_for_stack int fetch_some(struct tw_client *client, struct tw_fetch *fetch,
					 struct output *output)
{
	u64 packed[TW_PACKED_MAX / sizeof(u64)];
	struct tw_record record;
	struct tw_wheel *wheel = client->wheel;
	int err = tw_wheel_enter(wheel), left = RECORDS_A_HOLD;
	s64 offset;

	if (err)
		return err;
	offset = tw_wheel_clock_offset(wheel, &client->opener);
	output->to_check = 0;
	/* Events that a killed reader takes are lost. */
	if (fatal_signal_pending(current))
		err = -EINTR;
	while (!err && left-- && fetch->count < fetch->most && !output->to_check && !output->blob)
		err = tw_fetch_peek(&wheel->engine, offset, fetch, &record) ?:
		      put_record(&wheel->engine, fetch, &record, packed, output);
	/* We may have used up the only wake-up, and may now stall on a fault. */
	if (fetch->command == TIMEWHEEL_IOC_TAKE)
		tw_engine_repeat_news(&wheel->engine);
	tw_wheel_leave(wheel);
	return err == TW_FETCH_AGAIN ? 0 : err;
}

static int put_blob(struct output *output)
{
	int err = tw_blob_copy_to_user(output->blob, output->blob_at, output->blob_room);

	tw_blob_put(output->blob);
	output->blob = NULL;
	return err;
}

int tw_client_fetch(struct file *file, unsigned int command, struct timewheel_fetch *asked)
{
	struct output output = { u64_to_user_ptr(asked->buffer), asked->size };
	struct tw_client *client = file->private_data;
	char key[TIMEWHEEL_KEY_MAX];
	struct tw_fetch fetch;
	int err;

	if (asked->key_size && asked->key_size <= sizeof(key) &&
	    copy_from_user(key, u64_to_user_ptr(asked->key), asked->key_size))
		return -EFAULT;
	err = tw_fetch_begin(&client->wheel->engine, &fetch, command, asked, key);
	fetch.reader = client;

	while (!err && fetch.count < fetch.most) {
		err = fetch_some(client, &fetch, &output);
		if (output.blob) {
			err = put_blob(&output);
			/* An event is gone, but a listing must not go on without its timer. */
			if (err && command == TIMEWHEEL_IOC_WALK)
				return err;
			fetch.count -= !!err;
		} else if (!err && output.to_check) {
			output.checked = output.to_check;
			err = clear_user(output.at, output.checked) ? -EFAULT : 0;
		} else if (err == -EAGAIN && !fetch.count && !(file->f_flags & O_NONBLOCK) &&
			   !(asked->flags & TIMEWHEEL_NO_WAIT)) {
			err = tw_wheel_wait_for_event(client->wheel);
		}
		cond_resched();
	}
	asked->cursor = fetch.cursor;
	asked->needed = err == -EMSGSIZE && !fetch.count ? output.to_check : 0;
	return tw_fetch_result(&fetch, err);
}
