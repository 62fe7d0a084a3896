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
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "client.h"
#include "engine/events.h"
#include "hold.h"
#include "keeper_link.h"
#include "one_record.h"

/* Most bytes of a line that are encoded at once. */
#define TEXT_PIECE	384

/* How one hold of the lock went. */
struct piece {
	void __user *lone;	/* room for one record, where there is no iov_iter */
	size_t most_records;
	size_t copied;
	size_t to_fault_in;	/* before another can succeed */
	bool more;		/* another may copy something */
	bool left_rest;		/* of a line that it began */
	bool took_rest;		/* to copy outside the lock */
	struct tw_blob *spent;	/* of a line that it ended */
};

/* Copies whole units only. Returns the bytes copied. */
static __always_inline size_t copy_units(const void *from, size_t bytes, size_t unit,
					 struct iov_iter *to, struct piece *piece)
{
	size_t copied, torn;

	pagefault_disable();
	if (to)
		copied = copy_to_iter(from, bytes, to);
	else
		copied = tw_put_record(piece->lone, from, unit) ? 0 : unit;
	pagefault_enable();
	if (unlikely(copied < bytes)) {
		torn = copied % unit;
		if (torn)
			iov_iter_revert(to, torn);
		copied -= torn;
		piece->to_fault_in = unit;
	}
	piece->copied = copied;
	return copied;
}

static __always_inline int take_through(struct timewheel_event *events, size_t room,
					struct tw_client *client, struct iov_iter *to,
					struct piece *piece)
{
	struct tw_wheel *wheel = client->wheel;
	int count = tw_events_peek(&wheel->engine, tw_wheel_clock_offset(wheel, &client->opener),
				   events, min(room, piece->most_records));
	size_t copied;

	if (count < 0)
		return count;
	copied = copy_units(events, count * sizeof(*events), sizeof(*events), to, piece);
	tw_events_deliver(&wheel->engine, copied / sizeof(*events), false);
	piece->more = room > count && tw_engine_has_event(&wheel->engine);
	return 0;
}

static __always_inline int take_lone_record(struct tw_client *client, struct piece *piece)
{
	struct timewheel_event event;

	return take_through(&event, 1, client, NULL, piece);
}

static noinline_for_stack int take_records(struct tw_client *client, struct iov_iter *to,
					   struct piece *piece)
{
	struct timewheel_event events[TW_CHUNK];
	size_t room = iov_iter_count(to) / sizeof(*events);

	piece->most_records = min_t(size_t, piece->most_records,
				    tw_engine_chunk(&client->wheel->engine));
	return room ? take_through(events, room, client, to, piece) : -EINVAL;
}

static noinline_for_stack int take_text(struct tw_client *client, struct iov_iter *to,
					struct piece *piece)
{
	struct tw_engine *engine = &client->wheel->engine;
	struct tw_record record;
	char text[TEXT_PIECE];
	struct tw_rest *rest = &client->rest;
	struct tw_text_place place = {};
	bool fresh = !rest->unread;
	struct tw_blob *blob = NULL;
	size_t bytes;

	if (!iov_iter_count(to))
		return 0;
	if (rest->taken || (fresh && tw_events_peek_record(engine, 0, false, &record)))
		return -EAGAIN;
	if (fresh) {
		blob = tw_blob_of(record.blob);
		tw_text_event_load(&rest->event, &record, blob ? blob->parts : NULL);
	} else {
		place = rest->place;
	}

	bytes = tw_text_event_render(&rest->event, &place, text,
				     min(iov_iter_count(to), sizeof(text)));
	if (!copy_units(text, bytes, bytes, to, piece))
		return 0;
	if (fresh) {
		rest->blob = tw_blob_get(blob);
		tw_events_deliver(engine, 1, false);
	}
	rest->place = place;
	rest->unread = !tw_text_event_is_over(&rest->event, &place);
	rest->taken = rest->unread && iov_iter_count(to);
	if (!rest->unread)
		swap(piece->spent, rest->blob);
	if (rest->taken)
		WRITE_ONCE(client->wheel->busy_files, client->wheel->busy_files + 1);
	piece->took_rest = rest->taken;
	piece->left_rest = fresh && rest->unread;
	return 0;
}

/* Goes on with a long line, which the file's other readers wait out. A fault leaves the rest. */
static noinline_for_stack size_t copy_rest(struct tw_client *client, struct iov_iter *to,
					   bool may_sleep)
{
	struct tw_rest *rest = &client->rest;
	char text[TEXT_PIECE];
	size_t done = 0;
	bool over;

	do {
		struct tw_text_place place = rest->place;
		size_t bytes = tw_text_event_render(&rest->event, &place, text,
						    min(iov_iter_count(to), sizeof(text)));
		size_t copied = copy_to_iter(text, bytes, to);

		if (copied < bytes) {
			iov_iter_revert(to, copied);
			over = false;
			break;
		}
		rest->place = place;
		done += bytes;
		over = tw_text_event_is_over(&rest->event, &place);
	} while (!over && iov_iter_count(to) && !tw_go_on(may_sleep, done, TW_NOWAIT_TEXT));

	if (over) {
		tw_blob_put(rest->blob);
		rest->blob = NULL;
	}
	if (!tw_wheel_enter(client->wheel)) {
		rest->unread = !over;
		rest->taken = false;
		WRITE_ONCE(client->wheel->busy_files, client->wheel->busy_files - 1);
		/* A reader of this file may have had a wake-up that it could not use. */
		tw_engine_repeat_news(&client->wheel->engine);
		tw_wheel_leave(client->wheel);
	}
	return done;
}

static __always_inline int take(struct tw_client *client, struct iov_iter *to, bool records_only,
				bool may_sleep, struct piece *piece)
{
	struct tw_wheel *wheel = client->wheel;
	int err = __tw_wheel_enter(wheel);

	if (err)
		return err;
	/* Events that a killed reader takes are lost. */
	if (fatal_signal_pending(current))
		err = -EINTR;
	else if (client->binary)
		err = to ? take_records(client, to, piece) : take_lone_record(client, piece);
	else if (!records_only)
		err = take_text(client, to, piece);
	/* We may have used up the only wake-up, and may now stall on a fault. */
	tw_engine_repeat_news(&wheel->engine);
	__tw_wheel_leave(wheel, false);

	if (piece->spent)
		tw_blob_put(piece->spent);
	if (piece->took_rest)
		piece->copied += copy_rest(client, to, may_sleep);
	/* One wake-up might go to a reader of another file, which cannot have it. */
	if ((piece->left_rest || piece->took_rest) &&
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
	if (!client->rest.taken && (client->rest.unread || tw_engine_has_event(&wheel->engine)))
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

static ssize_t read_to(struct file *file, struct iov_iter *to, bool may_sleep)
{
	bool may_block = may_sleep && !(file->f_flags & O_NONBLOCK);
	struct tw_client *client = file->private_data;
	struct piece piece = {};
	size_t done = 0;
	int err;

	for (;;) {
		/* Some CPUs report less than they copied, so try only what was faulted in. */
		piece = (struct piece){ .most_records = piece.to_fault_in ? 1 : TW_CHUNK };
		err = take(client, to, done, may_sleep, &piece);
		done += piece.copied;
		if (err == -EAGAIN && may_block && !done) {
			/* Even if killed, a woken reader goes on, to pass the wake-up on. */
			err = wait_for_event(client);
			if (err)
				break;
			continue;
		}
		if (piece.to_fault_in)
			err = fault_in(to, piece.to_fault_in);
		else if (!piece.more)
			break;
		err = err ?: tw_go_on(may_sleep, done,
				      TW_NOWAIT_RECORDS * sizeof(struct timewheel_event));
		if (err)
			break;
	}
	return done ? (ssize_t)done : err;
}

/* One record is first tried for without an iov_iter, which only a wait or a fault then needs. */
ssize_t tw_client_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	struct tw_client *client = file->private_data;
	struct iov_iter to;

	if (size == sizeof(struct timewheel_event) && READ_ONCE(client->binary)) {
		struct piece piece = { .lone = buffer, .most_records = 1 };
		int err = take(client, NULL, true, true, &piece);

		if (piece.copied)
			return size;
		if (err && (err != -EAGAIN || file->f_flags & O_NONBLOCK))
			return err;
	}
	iov_iter_ubuf(&to, ITER_DEST, buffer, size);
	return read_to(file, &to, true);
}

ssize_t tw_client_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	return read_to(iocb->ki_filp, to, !(iocb->ki_flags & IOCB_NOWAIT));
}

__poll_t tw_client_poll(struct file *file, poll_table *table)
{
	struct tw_client *client = file->private_data;

	if (tw_client_is_keeper(client)) {
		poll_wait(file, &client->wheel->keeper, table);
		return EPOLLOUT | EPOLLWRNORM | tw_keeper_poll(client->wheel);
	}
	if (!(file->f_mode & FMODE_READ)) {
		poll_wait(file, &client->wheel->writers, table);
		return readiness(client) & ~(EPOLLIN | EPOLLRDNORM);
	}
	WRITE_ONCE(client->polled, true);
	poll_wait(file, &client->wheel->readers, table);
	return readiness(client);
}
