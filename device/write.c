// SPDX-License-Identifier: GPL-2.0
/*
 * A write is copied in a chunk at a time with no lock held, so a writer that
 * stalls on a page fault holds up nobody.
 */
#include <linux/uio.h>

#include "calls.h"
#include "client.h"

static noinline_for_stack int write_records(struct tw_write *write)
{
	struct timewheel_request requests[TW_CHUNK] __uninitialized;
	struct tw_client *client = write->client;
	struct iov_iter *from = write->from;
	unsigned int applied;
	int err;

	do {
		size_t wanted = min(iov_iter_count(from), sizeof(requests));
		/* Plainly in bounds, so spare each call the walk of hardened usercopy. */
		size_t copied = _copy_from_iter(requests, wanted, from);

		err = tw_wheel_submit(client->wheel, &client->opener, requests,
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

ssize_t tw_client_write(struct kiocb *iocb, struct iov_iter *from)
{
	struct tw_client *client = iocb->ki_filp->private_data;
	struct tw_write write = { client, from, !(iocb->ki_flags & IOCB_NOWAIT) };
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
