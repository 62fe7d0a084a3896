// SPDX-License-Identifier: GPL-2.0
/*
 * A write is copied in a chunk at a time with no lock held, so a writer that
 * stalls on a page fault holds up nobody.
 */
#include <linux/uio.h>

#include "client.h"
#include "one_record.h"
#include "submit.h"

static noinline_for_stack int write_records(struct tw_write *write)
{
	struct timewheel_request requests[TW_CHUNK];
	struct tw_client *client = write->client;
	struct iov_iter *from = write->from;
	unsigned int applied;
	int err;

	do {
		size_t most = tw_engine_chunk(&client->wheel->engine);
		size_t wanted = min(iov_iter_count(from), most * sizeof(*requests));
		size_t copied = copy_from_iter(requests, wanted, from);

		err = tw_submit_batch(client->wheel, &client->opener, requests,
				      copied / sizeof(*requests), &applied, write->may_sleep);
		write->done += applied * sizeof(*requests);
		if (err)
			return err;
		if (copied < wanted)
			return -EFAULT;
		if (!iov_iter_count(from))
			return 0;
		err = tw_go_on(write->may_sleep, write->done,
			       TW_NOWAIT_RECORDS * sizeof(*requests));
	} while (!err);
	return err;
}

static noinline ssize_t write_one_record(struct tw_client *client, const char __user *buffer)
{
	struct timewheel_request request;
	int err;

	if (tw_get_record(&request, buffer, sizeof(request)))
		return -EFAULT;
	err = tw_submit_plain(client->wheel, &client->opener, &request, true);
	if (likely(!err))
		return sizeof(request);
	tw_wheel_count_refusal(client->wheel, err);
	return err;
}

static __always_inline ssize_t write_from(struct tw_client *client, struct iov_iter *from,
					  bool may_sleep)
{
	struct tw_write write = { client, from, may_sleep };
	int err;

	if (!READ_ONCE(client->binary))
		err = tw_client_write_text(&write);
	else if (iov_iter_count(from) % sizeof(struct timewheel_request))
		err = -EINVAL;
	else
		err = write_records(&write);
	if (err)
		tw_wheel_count_refusal(client->wheel, err);
	return write.done ? (ssize_t)write.done : err;
}

static noinline ssize_t write_buffer(struct tw_client *client, const char __user *buffer,
				     size_t size)
{
	struct iov_iter from;

	iov_iter_ubuf(&from, ITER_SOURCE, (void __user *)buffer, size);
	return write_from(client, &from, true);
}

/* For one record, an iov_iter would cost half as much as setting a timer does. */
ssize_t tw_client_write(struct file *file, const char __user *buffer, size_t size,
			loff_t *position)
{
	struct tw_client *client = file->private_data;

	if (size == sizeof(struct timewheel_request) && READ_ONCE(client->binary))
		return write_one_record(client, buffer);
	return write_buffer(client, buffer, size);
}

ssize_t tw_client_write_iter(struct kiocb *iocb, struct iov_iter *from)
{
	return write_from(iocb->ki_filp->private_data, from, !(iocb->ki_flags & IOCB_NOWAIT));
}
