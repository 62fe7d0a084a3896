// SPDX-License-Identifier: GPL-2.0
/*
 * Text, from a write to requests. A line reaches the file in one hold of its
 * mutex, and only when all that the write has of it is copied in. So it mixes
 * with no other, and a fault leaves nothing behind.
 */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include "calls.h"
#include "client.h"
#include "engine/escapes.h"
#include "engine/failures.h"
#include "engine/words.h"
#include "keeper_link.h"
#include "lifetime.h"
#include "submit.h"

#define TINY_CHUNK	80
#define JOB_CHUNK	224
#define SMALL_CHUNK	512
/* Its last byte is beyond what any line can mean. */
#define LARGE_CHUNK	(TW_TEXT_LINE_MAX + 2)
/* Not an error: the chunk holds no whole line. */
#define LINE_IS_LONGER	1

static noinline_for_stack int configure(struct tw_client *client,
					const struct tw_text_command *command)
{
	struct timewheel_status status;
	int err = tw_wheel_status(client->wheel, &status);

	if (err)
		return err;
	tw_text_merge_settings(command, &status.settings);
	return tw_wheel_configure(client->wheel, &status.settings, client->opener.unlimited);
}

/* Where it stands if it has no escape, else in @scratch. */
static const char *decoded(const struct tw_encoded *word, char *scratch)
{
	if (word->size == word->decoded_size)
		return word->text;
	tw_decode(word->text, scratch, word->decoded_size);
	return scratch;
}

static int decode_into_blob(struct tw_client *client, const char *text, struct tw_request *request,
			    bool may_sleep)
{
	int err = tw_blob_attach(request, client->wheel, client->opener.unlimited, may_sleep);
	struct tw_blob *blob = tw_blob_of(request->blob);
	unsigned int part;

	for (part = 0; !err && part < tw_blob_parts(blob); part++)
		text = tw_decode(text, blob->parts[part], tw_blob_part_size(blob, part));
	return err;
}

static int decode_error(struct tw_client *client, const char *text, struct tw_request *request,
			bool may_sleep)
{
	if (!may_sleep)
		return -EAGAIN;
	swap(request->error_size, request->payload_size);
	if (tw_attach_error(client->wheel, &client->opener, request)) {
		tw_decode(text, request->error->text, request->error->size);
		tw_error_trim(request->error);
	}
	return 0;
}

/* For a request with escapes, an error, a blob, or a key that has yet to be checked. */
static noinline int decode_and_submit(struct tw_client *client,
				      const struct tw_text_command *command,
				      const struct tw_request *encoded, bool may_sleep)
{
	struct tw_request copy = *encoded, *request = &copy;
	char scratch[TW_INLINE_MAX];
	int err;

	request->key.text = decoded(&command->key, scratch);
	err = tw_key_resolve(&client->wheel->engine, &request->key, &request->plain.id);
	if (err)
		return err;
	if (tw_text_has_error(command))
		err = decode_error(client, command->payload.text, request, may_sleep);
	else if (tw_request_needs_blob(request))
		err = decode_into_blob(client, command->payload.text, request, may_sleep);
	else
		request->payload = decoded(&command->payload, scratch + request->key.size);
	return err ?: tw_submit_job(client->wheel, &client->opener, request, may_sleep);
}

static noinline_for_stack int run_request(struct tw_client *client,
					  const struct tw_text_command *command, bool may_sleep)
{
	const struct tw_encoded *payload = &command->payload;
	struct tw_request request = {
		.plain = command->request,
		.key = { command->key.text, command->key.decoded_size },
		.payload = payload->text,
		.payload_size = payload->decoded_size,
	};

	if (!command->key_is_plain || payload->size != payload->decoded_size ||
	    tw_text_has_error(command) || tw_request_needs_blob(&request))
		return decode_and_submit(client, command, &request, may_sleep);
	request.plain.id = tw_key_hash(&client->wheel->engine, request.key);
	return tw_submit(client->wheel, &client->opener,
			 (struct tw_submission){ &request.plain, &request }, may_sleep);
}

/* The file's other writers go on meanwhile. */
static int sync(struct tw_client *client)
{
	int err;

	mutex_unlock(&client->line_lock);
	err = tw_wheel_sync(client->wheel);
	mutex_lock(&client->line_lock);
	return err;
}

static int run_command(struct tw_client *client, const struct tw_text_command *command,
		       bool may_sleep)
{
	lockdep_assert_held(&client->line_lock);
	switch (command->verb) {
	case TW_TEXT_REQUEST:
		return run_request(client, command, may_sleep);
	case TW_TEXT_CONFIG:
		return may_sleep ? configure(client, command) : -EAGAIN;
	case TW_TEXT_CLEAR:
		return may_sleep ? tw_wheel_clear(client->wheel) : -EAGAIN;
	case TW_TEXT_SYNC:
		return may_sleep ? sync(client) : -EAGAIN;
	default:
		return 0;
	}
}

static int parse_kept_line(struct tw_line *line, struct tw_text_command *command)
{
	if (line->progress.too_long)
		return -EMSGSIZE;
	return tw_text_parse(tw_line_bytes(line), line->progress.length, command);
}

static bool needs_relay(const struct tw_wheel *wheel, const struct tw_text_command *command)
{
	if (!READ_ONCE(wheel->engine.is_relayed))
		return false;
	return command->verb == TW_TEXT_CLEAR ||
	       (command->verb == TW_TEXT_REQUEST && !tw_op_is_answer(command->request.op));
}

static int parse_last_line(struct tw_client *client, struct tw_text_command *command)
{
	if (client->line.grown || parse_kept_line(&client->line, command) ||
	    needs_relay(client->wheel, command))
		return -EINVAL;
	return tw_text_may_run_unended(command, client->was_sent_newline) ? 0 : -EINVAL;
}

static noinline void judge_last_line(struct tw_client *client)
{
	struct tw_text_command command;

	WRITE_ONCE(client->would_drop_line, parse_last_line(client, &command));
}

/* After these the writer sends the same bytes again, so the line's start stays. */
static bool invites_retry(int err)
{
	return err == -ENOSPC || err == -EDQUOT || err == -ENOMEM || err == -EAGAIN ||
	       err == -ENOBUFS;
}

/* What a write has of one line. */
struct piece {
	const char *start;
	const char *comment;	/* or where it stops, if it has none */
	const char *stop;	/* at a newline or a NUL, or the end of the chunk */
	bool has_end;
};

static struct piece find_piece(const char *at, const char *end)
{
	struct piece piece = { at, tw_text_find_break(at, end) };

	for (at = piece.comment; at < end && *at == '#';)
		at = tw_text_find_break(at + 1, end);
	piece.stop = at;
	piece.has_end = at < end;
	return piece;
}

/* Another writer may begin a line during the wait. So this one ends first, and cannot restart. */
static int run_kept_sync(struct tw_client *client)
{
	int err;

	tw_line_reset(&client->line, client->wheel);
	err = sync(client);
	return err == -ERESTARTSYS ? -EINTR : err;
}

/* For a line that comes in several writes. */
static int keep_piece(struct tw_write *write, const struct piece *piece,
		      struct tw_text_command *command)
{
	struct tw_client *client = write->client;
	struct tw_line *line = &client->line;
	struct tw_line_progress before = line->progress;
	int err = tw_line_append(line, piece->start, piece->comment - piece->start, client->wheel,
				 client->opener.unlimited, write->may_sleep);

	line->progress.in_comment |= piece->comment < piece->stop;
	/* Freeing what the line has grown into may sleep. */
	if (!err && piece->has_end && line->grown && !write->may_sleep)
		err = -EAGAIN;
	if (!err && piece->has_end) {
		err = parse_kept_line(line, command);
		if (!err && command->verb == TW_TEXT_SYNC && write->may_sleep)
			return run_kept_sync(client);
		err = err ?: run_command(client, command, write->may_sleep);
	}
	if (invites_retry(err))
		line->progress = before;
	else if (piece->has_end)
		tw_line_reset(line, client->wheel);
	return err;
}

static int feed_piece(struct tw_write *write, const struct piece *piece,
		      struct tw_text_command *command)
{
	struct tw_client *client = write->client;

	if (piece->has_end && !*piece->stop) {
		if (client->line.grown && !write->may_sleep)
			return -EAGAIN;
		tw_line_reset(&client->line, client->wheel);
		return -EINVAL;
	}
	client->was_sent_newline |= piece->has_end;
	if (!piece->has_end || tw_line_is_begun(&client->line))
		return keep_piece(write, piece, command);
	if (piece->comment - piece->start > TW_TEXT_LINE_MAX)
		return -EMSGSIZE;
	return tw_text_parse(piece->start, piece->comment - piece->start, command) ?:
	       run_command(client, command, write->may_sleep);
}

static noinline long feed_next_piece(struct tw_write *write, const char *at, const char *end,
				     struct tw_text_command *command)
{
	struct piece piece = find_piece(at, end);

	return feed_piece(write, &piece, command) ?: piece.stop + piece.has_end - at;
}

/* A request with no key and no payload is a plain record, and goes the way of those. */
static __always_inline int run_whole_line(struct tw_client *client,
					  const struct tw_text_command *command, bool may_sleep)
{
	client->was_sent_newline = true;
	if (command->verb != TW_TEXT_REQUEST)
		return run_command(client, command, may_sleep);
	if (command->key.size || command->payload.size)
		return run_request(client, command, may_sleep);
	return tw_submit_plain(client->wheel, &client->opener, &command->request, may_sleep);
}

/* Returns how many bytes it took. A whole, sound line with no comment is read only once. */
static __always_inline long feed_line(struct tw_write *write, const char *at, const char *end)
{
	struct tw_text_command command;
	struct tw_client *client = write->client;

	if (likely(!tw_line_is_begun(&client->line))) {
		long length = tw_text_parse_first(at, end, &command);

		if (likely(length >= 0 && length < end - at))
			return run_whole_line(client, &command, write->may_sleep) ?: length + 1;
	}
	return feed_next_piece(write, at, end, &command);
}

static int feed(struct tw_write *write, const char *at, const char *end)
{
	struct mutex *lock = &write->client->line_lock;
	int err;

	if (write->may_sleep ? mutex_lock_killable(lock) : !mutex_trylock(lock))
		return write->may_sleep ? -EINTR : -EAGAIN;
	do {
		long used = feed_line(write, at, end);

		err = min(used, 0L);
		if (err)
			break;
		at += used;
		write->done += used;
		if (at < end)
			err = tw_go_on(write->may_sleep, write->done, TW_NOWAIT_TEXT);
	} while (!err && at < end);
	if (unlikely(tw_line_is_begun(&write->client->line) || write->client->would_drop_line))
		judge_last_line(write->client);
	mutex_unlock(lock);
	return err;
}

/* Feeds the whole lines among the next @size bytes, and any rest if the write ends there. */
static __always_inline int write_chunk(struct tw_write *write, char *chunk, size_t size)
{
	size_t wanted = min(iov_iter_count(write->from), size);
	size_t copied = copy_from_iter(chunk, wanted, write->from), length = copied;

	if (iov_iter_count(write->from)) {
		while (length && chunk[length - 1] != '\n')
			length--;
		if (!length)
			return copied < wanted ? -EFAULT : LINE_IS_LONGER;
		iov_iter_revert(write->from, copied - length);
	}
	return feed(write, chunk, chunk + length);
}

/*
 * For a line that fills the largest chunk, with a comment or by being too long.
 * All that counts of the rest is a newline or a NUL, which takes the last place.
 */
static noinline_for_stack int write_endless_line(struct tw_write *write, char *chunk)
{
	size_t skipped = 0;
	int err = 0;

	while (!err && iov_iter_count(write->from)) {
		char more[128];
		size_t copied = copy_from_iter(more, sizeof(more), write->from);
		struct piece piece = find_piece(more, more + copied);
		size_t used = piece.stop - more + piece.has_end;

		skipped += used;
		if (piece.has_end) {
			iov_iter_revert(write->from, copied - used);
			if (chunk[LARGE_CHUNK - 1])
				chunk[LARGE_CHUNK - 1] = *piece.stop;
			break;
		}
		err = copied ? tw_go_on(true, 0, 0) : -EFAULT;
	}
	err = err ?: feed(write, chunk, chunk + LARGE_CHUNK);
	if (!err)
		write->done += skipped;
	return err;
}

static __always_inline int write_chunks(struct tw_write *write, char *chunk, size_t size)
{
	int err;

	do {
		err = write_chunk(write, chunk, size);
		if (err == LINE_IS_LONGER && size == LARGE_CHUNK)
			err = write_endless_line(write, chunk);
		if (err || !iov_iter_count(write->from))
			break;
		err = tw_go_on(write->may_sleep, write->done, TW_NOWAIT_TEXT);
	} while (!err);
	return err;
}

static noinline int write_long_lines(struct tw_write *write)
{
	size_t size = min_t(size_t, iov_iter_count(write->from), LARGE_CHUNK);
	struct tw_client *client = write->client;
	char *chunk = tw_quota_alloc(client->wheel->quota, size, client->opener.unlimited);
	int err;

	if (IS_ERR(chunk))
		return PTR_ERR(chunk);
	err = write_chunks(write, chunk, size);
	tw_quota_free(client->wheel->quota, chunk, size);
	return err;
}

static noinline int write_long_lines_nowait(struct tw_write *write)
{
	char *chunk = kmalloc(TW_NOWAIT_TEXT, GFP_TIMEWHEEL_NOWAIT);
	int err = chunk ? write_chunks(write, chunk, TW_NOWAIT_TEXT) : -EAGAIN;

	kfree(chunk);
	return err == LINE_IS_LONGER ? -EAGAIN : err;
}

static noinline int write_lines(struct tw_write *write)
{
	char chunk[SMALL_CHUNK];
	int err = write_chunks(write, chunk, sizeof(chunk));

	if (err != LINE_IS_LONGER)
		return err;
	iov_iter_revert(write->from, sizeof(chunk));
	return write->may_sleep ? write_long_lines(write) : write_long_lines_nowait(write);
}

static noinline int write_job_chunk(struct tw_write *write)
{
	char chunk[JOB_CHUNK];

	return write_chunk(write, chunk, sizeof(chunk));
}

static noinline int write_tiny_chunk(struct tw_write *write)
{
	char chunk[TINY_CHUNK];

	return write_chunk(write, chunk, sizeof(chunk));
}

/* A hardened kernel clears the whole of a buffer, and most writes are one short line. */
int tw_client_write_text(struct tw_write *write)
{
	size_t size = iov_iter_count(write->from);

	if (tw_wheel_is_dead(write->client->wheel))
		return -ENODEV;
	if (size <= TINY_CHUNK)
		return size ? write_tiny_chunk(write) : 0;
	return size <= JOB_CHUNK ? write_job_chunk(write) : write_lines(write);
}

/* When the file is released. No caller is left to hear of an error, so it is only counted. */
void tw_client_end_text(struct tw_client *client)
{
	struct tw_text_command command;
	int err;

	mutex_lock(&client->line_lock);
	err = parse_last_line(client, &command) ?: run_command(client, &command, true);
	tw_line_reset(&client->line, client->wheel);
	mutex_unlock(&client->line_lock);

	if (err)
		tw_wheel_count_refusal(client->wheel, err);
}
