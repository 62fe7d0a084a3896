// SPDX-License-Identifier: GPL-2.0
/*
 * Events are copied to the reader under the wheel's lock, with page faults
 * disabled, and are delivered only once the copy has worked. Taking one out
 * first and putting it back after a fault could revive a cancelled timer:
 *
 *	reader				writer
 *	takes timer 7, faults
 *					cancels 7, finds none, succeeds
 *	gets EFAULT, puts 7 back
 */
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "client.h"
#include "engine/timers.h"

/* How one hold of the lock went. */
struct piece {
	size_t most_records;
	size_t copied;
	size_t to_fault_in;	/* before another can succeed */
	bool more;		/* another may copy something */
	bool left_rest;		/* of a line that it began */
};

/* Copies whole units only. Returns the bytes copied. */
static size_t copy_units(const void *from, size_t bytes, size_t unit, struct iov_iter *to,
			 struct piece *piece)
{
	size_t copied, torn;

	pagefault_disable();
	copied = copy_to_iter(from, bytes, to);
	pagefault_enable();
	if (unlikely(copied < bytes)) {
		torn = copied % unit;
		iov_iter_revert(to, torn);
		copied -= torn;
		piece->to_fault_in = unit;
	}
	piece->copied = copied;
	return copied;
}

static int take_records(struct tw_client *client, struct iov_iter *to, struct piece *piece)
{
	struct timewheel_event events[TW_CHUNK] __uninitialized;
	size_t room = iov_iter_count(to) / sizeof(*events), copied;
	struct tw_wheel *wheel = client->wheel;
	unsigned int count;

	if (!room)
		return -EINVAL;
	count = tw_timers_peek(&wheel->engine, tw_wheel_clock_offset(wheel, &client->opener),
			       events, min(room, piece->most_records));
	if (!count)
		return -EAGAIN;

	copied = copy_units(events, count * sizeof(*events), sizeof(*events), to, piece);
	tw_timers_deliver(&wheel->engine, copied / sizeof(*events));
	piece->more = room > count && tw_engine_has_event(&wheel->engine);
	return 0;
}

static int take_text(struct tw_client *client, struct iov_iter *to, struct piece *piece)
{
	size_t unread = client->event_unread, bytes;
	struct timewheel_event event;
	bool fresh = !unread;

	if (!iov_iter_count(to))
		return 0;
	if (fresh) {
		if (!tw_timers_peek(&client->wheel->engine, 0, &event, 1))
			return -EAGAIN;
		unread = tw_text_format_event(client->event, &event);
		client->event_length = unread;
	}

	bytes = min(unread, iov_iter_count(to));
	if (!copy_units(client->event + client->event_length - unread, bytes, bytes, to, piece))
		return 0;
	client->event_unread = unread - bytes;
	piece->left_rest = fresh && client->event_unread;
	tw_timers_deliver(&client->wheel->engine, fresh);
	return 0;
}

static int take(struct tw_client *client, struct iov_iter *to, bool records_only,
		struct piece *piece)
{
	struct tw_wheel *wheel = client->wheel;
	int err = tw_wheel_enter(wheel);

	if (err)
		return err;
	/* Events that a killed reader takes are lost. */
	if (fatal_signal_pending(current))
		err = -EINTR;
	else if (client->binary)
		err = take_records(client, to, piece);
	else if (!records_only)
		err = take_text(client, to, piece);
	/* We may have used up the only wake-up, and may now stall on a fault. */
	tw_engine_repeat_news(&wheel->engine);
	tw_wheel_leave(wheel);

	/* One wake-up might go to a reader of another file, which cannot have it. */
	if (piece->left_rest &&
	    (atomic_read(&client->blocked_readers) || READ_ONCE(client->polled)))
		wake_up_interruptible_all(&wheel->readers);
	return err;
}

static __poll_t readiness(struct tw_client *client)
{
	struct tw_wheel *wheel = client->wheel;
	__poll_t events = EPOLLOUT | EPOLLWRNORM;

	if (tw_wheel_lock(wheel))
		return events | EPOLLHUP;	/* select() takes no notice of a hang-up alone */
	if (client->event_unread || tw_engine_has_event(&wheel->engine))
		events |= EPOLLIN | EPOLLRDNORM;
	tw_wheel_unlock(wheel);
	return events;
}

static int wait_for_event(struct tw_client *client)
{
	int err;

	atomic_inc(&client->blocked_readers);
	err = wait_event_interruptible_exclusive(client->wheel->readers,
						 readiness(client) & (EPOLLIN | EPOLLHUP));
	atomic_dec(&client->blocked_readers);
	return err;
}

/*
 * By a real write: fault_in_iov_iter_writeable() accepts some pages that a copy
 * cannot write to, such as a shadow stack, and the read would go round for ever.
 */
static int fault_in(struct iov_iter *to, size_t bytes)
{
	size_t zeroed = iov_iter_zero(bytes, to);

	iov_iter_revert(to, zeroed);
	return zeroed == bytes ? 0 : -EFAULT;
}

ssize_t tw_client_read(struct kiocb *iocb, struct iov_iter *to)
{
	bool may_block = !(iocb->ki_filp->f_flags & O_NONBLOCK) && !(iocb->ki_flags & IOCB_NOWAIT);
	struct tw_client *client = iocb->ki_filp->private_data;
	struct piece piece = {};
	size_t done = 0;
	int err;

	for (;;) {
		/* Some CPUs report less than they copied, so try only what was faulted in. */
		piece = (struct piece){ .most_records = piece.to_fault_in ? 1 : TW_CHUNK };
		err = take(client, to, done, &piece);
		done += piece.copied;
		if (err == -EAGAIN && may_block && !done)
			err = wait_for_event(client);
		else if (piece.to_fault_in)
			err = fault_in(to, piece.to_fault_in);
		else if (!piece.more)
			break;
		if (err)
			break;
		if (!(iocb->ki_flags & IOCB_NOWAIT))
			cond_resched();
		else if (done >= TW_NOWAIT_RECORDS * sizeof(struct timewheel_event))
			break;
	}
	return done ? (ssize_t)done : err;
}

__poll_t tw_client_poll(struct file *file, poll_table *table)
{
	struct tw_client *client = file->private_data;

	if (!(file->f_mode & FMODE_READ)) {
		poll_wait(file, &client->wheel->writers, table);
		return readiness(client) & ~(EPOLLIN | EPOLLRDNORM);
	}
	WRITE_ONCE(client->polled, true);
	poll_wait(file, &client->wheel->readers, table);
	return readiness(client);
}
