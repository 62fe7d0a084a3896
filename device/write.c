// SPDX-License-Identifier: GPL-2.0
/*
 * A write is copied in a chunk at a time with no lock held, so a writer that
 * stalls on a page fault holds up nobody.
 */
#include <linux/sched/signal.h>
#include <linux/uio.h>

#include "calls.h"
#include "client.h"

/* More than any request, so that what a line has beyond it cannot matter. */
#define TEXT_CHUNK	512

/* One call of write(). */
struct write {
	struct tw_client *client;
	struct iov_iter *from;
	bool may_sleep;
	size_t done;
};

/* Between two pieces of a write that has taken @used of what IOCB_NOWAIT allows as @most. */
static int go_on(const struct write *write, size_t used, size_t most)
{
	if (!write->may_sleep)
		return used < most ? 0 : -EAGAIN;
	cond_resched();
	return fatal_signal_pending(current) ? -EINTR : 0;
}

static noinline_for_stack int write_records(struct write *write)
{
	struct timewheel_request requests[TW_CHUNK] __uninitialized;
	struct tw_client *client = write->client;
	struct iov_iter *from = write->from;
	unsigned int applied;
	int err;

	if (iov_iter_count(from) % sizeof(*requests))
		return -EINVAL;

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
		err = go_on(write, write->done, TW_NOWAIT_RECORDS * sizeof(*requests));
	} while (!err);
	return err;
}

static int configure(struct tw_client *client, const struct tw_text_command *command)
{
	struct timewheel_status status;
	int err = tw_wheel_status(client->wheel, &status);

	if (err)
		return err;
	tw_text_merge_settings(command, &status.settings);
	return tw_wheel_configure(client->wheel, &status.settings, client->opener.unlimited);
}

static int run_line(struct tw_client *client, bool may_sleep)
{
	struct tw_text_command command;
	unsigned int applied;
	int err;

	lockdep_assert_held(&client->line_lock);
	err = tw_text_parse(&client->line, &command);
	if (err)
		return err;

	switch (command.verb) {
	case TW_TEXT_REQUEST:
		return tw_wheel_submit(client->wheel, &client->opener, &command.request, 1,
				       &applied, may_sleep);
	case TW_TEXT_CONFIG:
		return may_sleep ? configure(client, &command) : -EAGAIN;
	case TW_TEXT_CLEAR:
		return may_sleep ? tw_wheel_clear(client->wheel) : -EAGAIN;
	default:
		return 0;
	}
}

/* After these the writer sends the same bytes again, so the line's start stays. */
static bool invites_retry(int err)
{
	return err == -ENOSPC || err == -EDQUOT || err == -ENOMEM || err == -EAGAIN;
}

/* Adds @bytes to the file's line, and runs that if they end in a newline. */
static int feed_line(struct write *write, const char *bytes, size_t length)
{
	struct tw_client *client = write->client;
	struct tw_text_progress before = client->line.progress;
	bool ends = bytes[length - 1] == '\n';
	int err = tw_text_append(&client->line, bytes, length - ends);

	client->was_sent_newline |= ends;
	if (!err && ends)
		err = run_line(client, write->may_sleep);
	if (err || ends)
		client->line.progress = invites_retry(err) ? before : (struct tw_text_progress){};
	return err;
}

static int feed_lines(struct write *write, const char *bytes, size_t length)
{
	struct mutex *lock = &write->client->line_lock;
	int err = 0;

	if (write->may_sleep ? mutex_lock_killable(lock) : !mutex_trylock(lock))
		return write->may_sleep ? -EINTR : -EAGAIN;
	while (length) {
		const char *newline = memchr(bytes, '\n', length);
		size_t piece = newline ? newline - bytes + 1 : length;

		err = feed_line(write, bytes, piece);
		if (err)
			break;
		write->done += piece;
		bytes += piece;
		length -= piece;
	}
	mutex_unlock(lock);
	return err;
}

/*
 * For a line that fills @chunk and goes on, as a comment or as one too long.
 * All that counts of the rest is a newline or a NUL, which takes the last place.
 */
static int write_long_line(struct write *write, char chunk[TEXT_CHUNK])
{
	size_t skipped = 0;
	int err = 0;

	while (!err && iov_iter_count(write->from)) {
		char more[128];
		size_t copied = copy_from_iter(more, sizeof(more), write->from), length = 0;

		while (length < copied && more[length] && more[length] != '\n')
			length++;
		skipped += length;
		if (length < copied) {
			iov_iter_revert(write->from, copied - length - 1);
			skipped++;
			if (chunk[TEXT_CHUNK - 1])
				chunk[TEXT_CHUNK - 1] = more[length];
			break;
		}
		err = copied ? go_on(write, skipped, TW_NOWAIT_TEXT) : -EFAULT;
	}
	err = err ?: feed_lines(write, chunk, TEXT_CHUNK);
	if (!err)
		write->done += skipped;
	return err;
}

/*
 * A line reaches the file in one hold of its mutex, and only when all of it has
 * been copied in. So it mixes with no other, and a fault leaves nothing behind.
 */
static int write_chunk(struct write *write)
{
	char chunk[TEXT_CHUNK] __uninitialized;
	size_t wanted = min(iov_iter_count(write->from), sizeof(chunk));
	size_t copied = copy_from_iter(chunk, wanted, write->from), length = copied;

	if (iov_iter_count(write->from)) {
		while (length && chunk[length - 1] != '\n')
			length--;
		if (!length)
			return copied < wanted ? -EFAULT : write_long_line(write, chunk);
		iov_iter_revert(write->from, copied - length);
	}
	return feed_lines(write, chunk, length);
}

static noinline_for_stack int write_text(struct write *write)
{
	int err = tw_wheel_is_dead(write->client->wheel) ? -ENODEV : 0;

	while (!err && iov_iter_count(write->from)) {
		err = write_chunk(write);
		if (!err && iov_iter_count(write->from))
			err = go_on(write, write->done, TW_NOWAIT_TEXT);
	}
	return err;
}

/* A bad buffer, a fatal signal or a wish not to wait is no verdict on a request. */
static void count_refusal(struct tw_wheel *wheel, int err)
{
	if (err == -EFAULT || err == -EINTR || err == -EAGAIN || tw_wheel_enter(wheel))
		return;
	wheel->engine.counters.refused++;
	tw_wheel_leave(wheel);
}

ssize_t tw_client_write(struct kiocb *iocb, struct iov_iter *from)
{
	struct tw_client *client = iocb->ki_filp->private_data;
	struct write write = { client, from, !(iocb->ki_flags & IOCB_NOWAIT) };
	int err = READ_ONCE(client->binary) ? write_records(&write) : write_text(&write);

	if (err)
		count_refusal(client->wheel, err);
	return write.done ? (ssize_t)write.done : err;
}

/*
 * At the last close. An unfinished line may be what a killed writer left of a
 * longer one, so it runs only if the file never had a newline, as with printf.
 */
int tw_client_end_text(struct tw_client *client)
{
	struct tw_text_command command;
	int err = 0;

	mutex_lock(&client->line_lock);
	if (!client->was_sent_newline)
		err = run_line(client, true);
	else if (tw_text_parse(&client->line, &command) || command.verb != TW_TEXT_BLANK)
		err = -EINVAL;
	client->line.progress = (struct tw_text_progress){};
	mutex_unlock(&client->line_lock);

	if (err)
		count_refusal(client->wheel, err);
	return err;
}
