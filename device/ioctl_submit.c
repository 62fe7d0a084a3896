// SPDX-License-Identifier: GPL-2.0
/* TIMEWHEEL_IOC_SUBMIT and _PLAN. Each request is copied in whole before the wheel is entered. */
#include <linux/uaccess.h>

#include "client.h"
#include "engine/failures.h"
#include "submit.h"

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

static int copy_in_error(struct tw_client *client, const char __user *from,
			 struct tw_request *request)
{
	struct tw_error *error = tw_attach_error(client->wheel, &client->opener, request);

	if (!error)
		return 0;
	if (copy_from_user(error->text, from, error->size)) {
		tw_release_request(client->wheel, request);
		return -EFAULT;
	}
	tw_error_trim(error);
	return 0;
}

struct series_room {
	struct timewheel_series head;
	char rule[TIMEWHEEL_RULE_MAX];
};

/* For the parts of one request at a time. */
struct scratch {
	struct timewheel_keyed_request keyed;
	struct series_room series;
	char bytes[TW_INLINE_MAX];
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

static int submit_one(struct file *file, const struct timewheel_keyed_request __user *from,
		      bool plans_only, struct scratch *scratch)
{
	struct timewheel_keyed_request *keyed = &scratch->keyed;
	struct tw_client *client = file->private_data;
	char *bytes = scratch->bytes;
	struct tw_request request;
	int err;

	if (copy_from_user(keyed, from, sizeof(*keyed)))
		return -EFAULT;
	if (plans_only && keyed->request.op != TIMEWHEEL_OP_PLAN)
		return -EINVAL;
	err = tw_request_from(&request, keyed);
	if (!err && keyed->series)
		err = copy_in_series(u64_to_user_ptr(keyed->series), &scratch->series, &request);
	if (err)
		return err;
	request.from_keeper = tw_client_is_keeper(client);
	request.mere_reader = file->f_mode & FMODE_WRITE ? NULL : client;
	request.key.text = bytes;
	if (request.key.size &&
	    copy_from_user(bytes, u64_to_user_ptr(keyed->key), request.key.size))
		return -EFAULT;
	err = tw_key_resolve(&client->wheel->engine, &request.key, &request.plain.id);
	if (err)
		return err;

	request.payload = bytes + request.key.size;
	if (tw_request_needs_blob(&request))
		err = copy_in_blob(client, u64_to_user_ptr(keyed->payload), &request);
	else if (request.payload_size && copy_from_user(bytes + request.key.size,
							u64_to_user_ptr(keyed->payload),
							request.payload_size))
		err = -EFAULT;
	if (!err && request.error_size)
		err = copy_in_error(client, u64_to_user_ptr(keyed->error), &request);
	return err ?: tw_submit_job(client->wheel, &client->opener, &request, true);
}

int tw_client_submit(struct file *file, const struct timewheel_submit *submit, bool plans_only)
{
	struct tw_client *client = file->private_data;
	const struct timewheel_keyed_request __user *requests = u64_to_user_ptr(submit->requests);
	struct scratch scratch;
	int err = 0;
	u32 done = 0;

	if (submit->count > S32_MAX || submit->reserved[0] | submit->reserved[1] |
	    submit->reserved[2])
		return -EINVAL;
	while (!err && done < submit->count) {
		err = submit_one(file, requests + done, plans_only, &scratch);
		if (err)
			tw_wheel_count_refusal(client->wheel, err);
		else if (++done % TW_CHUNK == 0 || need_resched())
			err = tw_go_on(true, 0, 0);
	}
	return done ? (int)done : err;
}
