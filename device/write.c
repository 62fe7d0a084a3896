// SPDX-License-Identifier: GPL-2.0
/*
 * A write is copied in a chunk at a time with no lock held, so a writer that
 * stalls on a page fault holds up nobody.
 */
#include <linux/sched/signal.h>
#include <linux/uio.h>

#include "calls.h"
#include "client.h"

/* More than any request, so that only a long comment spans two chunks. */
#define TEXT_CHUNK	512

static int write_records(struct tw_client *client, struct iov_iter *from, size_t *done)
{
	struct timewheel_request requests[TW_CHUNK] __uninitialized;
	unsigned int applied;
	int err;

	if (iov_iter_count(from) % sizeof(*requests))
		return -EINVAL;

	for (;;) {
		size_t wanted = min(iov_iter_count(from), sizeof(requests));
		/* Plainly in bounds, so spare each call the walk of hardened usercopy. */
		size_t copied = _copy_from_iter(requests, wanted, from);

		err = tw_wheel_submit(client->wheel, &client->opener, requests,
				      copied / sizeof(*requests), &applied);
		*done += applied * sizeof(*requests);
		if (err)
			return err;
		if (copied < wanted)
			return -EFAULT;
		if (!iov_iter_count(from))
			return 0;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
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

static int run_line(struct tw_client *client)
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
				       &applied);
	case TW_TEXT_CONFIG:
		return configure(client, &command);
	case TW_TEXT_CLEAR:
		return tw_wheel_clear(client->wheel);
	default:
		return 0;
	}
}

/* How far one write() of text has come. */
struct text_write {
	size_t fed;			/* bytes given to the line so far */
	size_t done;			/* of those, up to the last newline */
	struct tw_text_progress before;	/* the line as it was at done */
};

/* After these the writer sends the same bytes again, so the line's start stays. */
static bool invites_retry(int err)
{
	return err == -ENOSPC || err == -EDQUOT || err == -ENOMEM;
}

static int feed_lines(struct tw_client *client, const char *bytes, size_t length,
		      struct text_write *write)
{
	struct tw_text_line *line = &client->line;

	while (length) {
		const char *newline = memchr(bytes, '\n', length);
		size_t piece = newline ? newline - bytes + 1 : length;
		int err;

		if (write->fed == write->done)
			write->before = line->progress;
		client->was_sent_newline |= !!newline;
		err = tw_text_append(line, bytes, piece - !!newline);
		if (!err && newline)
			err = run_line(client);
		if (err || newline)
			line->progress = invites_retry(err) ? write->before :
							      (struct tw_text_progress){};
		if (err) {
			write->fed = write->done;
			return err;
		}

		write->fed += piece;
		if (newline)
			write->done = write->fed;
		bytes += piece;
		length -= piece;
	}
	return 0;
}

/*
 * Stops at the chunk's last newline while more is to come, so that the lines of
 * two writers on one file do not mix, and a fault leaves no half line behind.
 */
static int write_chunk(struct tw_client *client, struct iov_iter *from, struct text_write *write)
{
	char chunk[TEXT_CHUNK] __uninitialized;
	size_t wanted = min(iov_iter_count(from), sizeof(chunk));
	size_t copied = copy_from_iter(chunk, wanted, from), length = copied;
	int err;

	if (iov_iter_count(from)) {
		while (length && chunk[length - 1] != '\n')
			length--;
		if (!length && copied < wanted)
			return -EFAULT;
		length = length ?: copied;
		iov_iter_revert(from, copied - length);
	}

	if (fatal_signal_pending(current) || mutex_lock_killable(&client->line_lock))
		return -EINTR;
	err = feed_lines(client, chunk, length, write);
	mutex_unlock(&client->line_lock);
	return err;
}

static noinline_for_stack int write_text(struct tw_client *client, struct iov_iter *from,
					 size_t *done)
{
	struct text_write write = {};
	int err = tw_wheel_is_dead(client->wheel) ? -ENODEV : 0;

	while (!err && iov_iter_count(from)) {
		err = write_chunk(client, from, &write);
		cond_resched();
	}
	if (err && write.fed != write.done) {
		mutex_lock(&client->line_lock);
		client->line.progress = write.before;
		mutex_unlock(&client->line_lock);
	}
	*done = err ? write.done : write.fed;
	return err;
}

/* A bad buffer or a fatal signal is no verdict on a request. */
static void count_refusal(struct tw_wheel *wheel, int err)
{
	if (err == -EFAULT || err == -EINTR || tw_wheel_enter(wheel))
		return;
	wheel->engine.counters.refused++;
	tw_wheel_leave(wheel);
}

ssize_t tw_client_write(struct kiocb *iocb, struct iov_iter *from)
{
	struct tw_client *client = iocb->ki_filp->private_data;
	size_t done = 0;
	int err;

	if (READ_ONCE(client->binary))
		err = write_records(client, from, &done);
	else
		err = write_text(client, from, &done);
	if (err)
		count_refusal(client->wheel, err);
	return done ? (ssize_t)done : err;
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
		err = run_line(client);
	else if (tw_text_parse(&client->line, &command) || command.verb != TW_TEXT_BLANK)
		err = -EINVAL;
	client->line.progress = (struct tw_text_progress){};
	mutex_unlock(&client->line_lock);

	if (err)
		count_refusal(client->wheel, err);
	return err;
}
