// SPDX-License-Identifier: GPL-2.0
/*
 * The ioctls that carry keys and payloads. As in read.c, a record is copied out
 * under the lock with page faults disabled, and counts only once that has worked.
 * Only a blob is copied afterwards, into a buffer that was checked before.
 */
#include <linux/uaccess.h>

#include "calls.h"
#include "client.h"
#include "engine/query.h"

/* For one hold of the lock. */
#define RECORDS_A_HOLD	(TW_CHUNK / 4)

static int copy_in_blob(struct tw_client *client, const char __user *from,
			struct tw_request *request)
{
	int err = tw_blob_attach(request, client->wheel, client->opener.unlimited, true);
	struct tw_blob *blob = tw_blob_of(request->blob);
	size_t part;

	for (part = 0; !err && part < tw_blob_parts(blob); part++)
		if (copy_from_user(blob->parts[part], from + part * TW_BLOCK_BYTES,
				   tw_blob_part_size(blob, part)))
			err = -EFAULT;
	if (err)
		tw_blob_put(blob);
	return err;
}

struct series_room {
	struct timewheel_series head;
	char rule[TIMEWHEEL_RULE_MAX];
};

static int copy_in_series(const struct timewheel_series __user *from, struct series_room *room,
			  struct tw_request *request)
{
	int err = copy_from_user(&room->head, from, sizeof(*from)) ? -EFAULT :
		  tw_request_add_series(request, &room->head);

	if (err)
		return err;
	return copy_from_user(room->rule, from + 1, room->head.rule_size) ? -EFAULT : 0;
}

static int submit_one(struct tw_client *client, const struct timewheel_keyed_request __user *from,
		      bool plans_only)
{
	struct series_room series __uninitialized;
	struct timewheel_keyed_request keyed __uninitialized;
	char bytes[TW_INLINE_MAX] __uninitialized;
	struct tw_request request __uninitialized;
	int err;

	if (copy_from_user(&keyed, from, sizeof(keyed)))
		return -EFAULT;
	if (plans_only && keyed.request.op != TIMEWHEEL_OP_PLAN)
		return -EINVAL;
	err = tw_request_from(&request, &keyed);
	if (!err && keyed.series)
		err = copy_in_series(u64_to_user_ptr(keyed.series), &series, &request);
	if (err)
		return err;
	request.from_keeper = tw_client_is_keeper(client);
	request.key.text = bytes;
	if (request.key.size && copy_from_user(bytes, u64_to_user_ptr(keyed.key), request.key.size))
		return -EFAULT;
	err = tw_key_resolve(&client->wheel->engine, &request.key, &request.plain.id);
	if (err)
		return err;

	request.payload = bytes + request.key.size;
	if (tw_request_needs_blob(&request))
		err = copy_in_blob(client, u64_to_user_ptr(keyed.payload), &request);
	else if (request.payload_size && copy_from_user(bytes + request.key.size,
							u64_to_user_ptr(keyed.payload),
							request.payload_size))
		err = -EFAULT;
	return err ?: tw_wheel_apply(client->wheel, &client->opener, &request, true);
}

int tw_client_submit(struct tw_client *client, const struct timewheel_submit *submit,
		     bool plans_only)
{
	const struct timewheel_keyed_request __user *requests = u64_to_user_ptr(submit->requests);
	int err = 0;
	u32 done = 0;

	if (submit->count > S32_MAX || submit->reserved[0] | submit->reserved[1] |
	    submit->reserved[2])
		return -EINVAL;
	while (!err && done < submit->count) {
		err = submit_one(client, requests + done, plans_only);
		if (err)
			tw_wheel_count_refusal(client->wheel, err);
		else if (++done % TW_CHUNK == 0 || need_resched())
			err = tw_go_on(true, 0, 0);
	}
	return done ? (int)done : err;
}

/* What is left of the user's buffer, and what is to be done about it outside the lock. */
struct output {
	char __user *at;
	size_t room;
	size_t checked;		/* bytes from @at that took a write */
	size_t to_check;	/* or the size of the record that did not fit */
	struct tw_blob *blob;	/* to go at @blob_at, with zeros from there up to @at */
	char __user *blob_at;
};

/* Returns 0 if it took the record, or if the buffer must be checked first. */
static int put_record(struct tw_engine *engine, struct tw_fetch *fetch,
		      const struct tw_record *record, struct output *output)
{
	u64 packed[TW_PACKED_MAX / sizeof(u64)] __uninitialized;
	size_t size = record->head.size, bytes;
	bool faulted;

	output->to_check = size;
	if (size > output->room)
		return -EMSGSIZE;
	if (record->blob && size > output->checked)
		return 0;
	bytes = tw_record_pack(record, packed);
	pagefault_disable();
	faulted = copy_to_user(output->at, packed, bytes);
	pagefault_enable();
	if (faulted)
		return 0;

	*output = (struct output){
		.at = output->at + size,
		.room = output->room - size,
		.blob = tw_blob_get(tw_blob_of(record->blob)),
		.blob_at = output->at + bytes,
	};
	tw_fetch_accept(engine, fetch);
	return 0;
}

static noinline_for_stack int fetch_some(struct tw_client *client, struct tw_fetch *fetch,
					 struct output *output)
{
	struct tw_record record __uninitialized;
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
		      put_record(&wheel->engine, fetch, &record, output);
	/* We may have used up the only wake-up, and may now stall on a fault. */
	if (fetch->command == TIMEWHEEL_IOC_TAKE)
		tw_engine_repeat_news(&wheel->engine);
	tw_wheel_leave(wheel);
	return err;
}

static int put_blob(struct output *output)
{
	int err = tw_blob_copy_to_user(output->blob, output->blob_at, output->at - output->blob_at);

	tw_blob_put(output->blob);
	output->blob = NULL;
	return err;
}

/* TIMEWHEEL_IOC_TAKE, _FIND and _WALK. */
int tw_client_fetch(struct file *file, unsigned int command, struct timewheel_fetch *asked)
{
	struct output output = { u64_to_user_ptr(asked->buffer), asked->size };
	struct tw_client *client = file->private_data;
	char key[TIMEWHEEL_KEY_MAX] __uninitialized;
	struct tw_fetch fetch;
	int err;

	if (asked->key_size && asked->key_size <= sizeof(key) &&
	    copy_from_user(key, u64_to_user_ptr(asked->key), asked->key_size))
		return -EFAULT;
	err = tw_fetch_begin(&client->wheel->engine, &fetch, command, asked, key);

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
