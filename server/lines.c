// SPDX-License-Identifier: MIT
/* The text protocol, and the line by which the library asks for frames instead. */
#include <stdio.h>

#include "engine/escapes.h"
#include "engine/text.h"
#include "lib/frames.h"
#include "lib/vocabulary.h"
#include "program/messages.h"
#include "server/session.h"

#define SYNCED	"# synced\n"

static void say(struct session *session, const char *text, size_t size)
{
	g_byte_array_append(session->output, (const void *)text, size);
}

static enum step welcome(struct session *session, const char *line, size_t length)
{
	const struct tw_engine *engine = &session->handle.served->host->engine;
	unsigned int clock = tw_counts_suspend(engine) ? TIMEWHEEL_CLOCK_BOOTTIME :
							 TIMEWHEEL_CLOCK_MONOTONIC;
	g_autofree char *text = g_strndup(line, MIN(length, TW_GREETING_MAX));
	g_autofree char *answer = NULL;
	char *rest;
	uint64_t version = g_ascii_strtoull(text + strlen(TW_GREETING), &rest, 10);
	uint64_t access = g_ascii_strtoull(rest, NULL, 10);

	if (version != TW_PROTOCOL_VERSION)
		return session_refuse(session, -EPROTONOSUPPORT, "this server is timewheel " VERSION
				      ", and speaks version " G_STRINGIFY(TW_PROTOCOL_VERSION));
	if (access & ~(uint64_t)session->handle.access)
		return session_refuse(session, -EACCES, "the socket's mode does not let you read");
	session->handle.access = access;
	session->dialect = DIALECT_FRAMES;
	answer = g_strdup_printf(TW_WELCOME "%u %lld\n", clock, (long long)timewheel_now(clock));
	say(session, answer, strlen(answer));
	/* So that frames are aligned. */
	session_drop(&session->input, length + 1);
	return STEP_MORE;
}

static int run_request(struct session *session, const struct tw_text_command *command)
{
	static char key[TIMEWHEEL_KEY_MAX], payload[TIMEWHEEL_PAYLOAD_MAX];
	struct timewheel *wheel = &session->handle.wheel;
	struct timewheel_keyed_request request = {
		command->request, (uintptr_t)key, (uintptr_t)payload, command->key.decoded_size,
		command->payload.decoded_size,
	};
	int result;

	tw_decode(command->key.text, key, request.key_size);
	tw_decode(command->payload.text, payload, request.payload_size);
	if (tw_text_has_error(command)) {
		request.error = request.payload;
		request.error_size = request.payload_size;
		request.payload_size = 0;
	}
	result = wheel->backend->submit(wheel, &request, 1);
	if (result == -EREMOTE)
		result = tw_frames_submit(wheel, &request, 1);
	return MIN(result, 0);
}

static int take(struct session *session)
{
	g_autofree struct timewheel_job *job = NULL;
	char *line = NULL;
	size_t size;
	FILE *memory;
	int count;

	if (session->is_deaf)
		return -EPIPE;
	if (!(session->handle.access & TIMEWHEEL_OPEN_READ))
		return -EACCES;
	memory = open_memstream(&line, &size);
	if (!memory)
		return -ENOMEM;
	count = timewheel_take_jobs(&session->handle.wheel, &job, 1);
	if (job)
		tw_print_event(memory, job);
	if (fclose(memory) == 0)
		say(session, line, size);
	free(line);
	return MIN(count, 0);
}

static int run_command(struct session *session, const struct tw_text_command *command)
{
	int err;

	switch (command->verb) {
	case TW_TEXT_REQUEST:
		return run_request(session, command);
	case TW_TEXT_CONFIG:
		return -EPERM;
	case TW_TEXT_CLEAR:
		return session->handle.wheel.backend->control(&session->handle.wheel,
							      TIMEWHEEL_IOC_CLEAR, NULL);
	case TW_TEXT_SYNC:
		err = timewheel_sync(&session->handle.wheel);
		if (!err)
			say(session, SYNCED, strlen(SYNCED));
		return err == -EINVAL ? -ENOTSUP : err;
	default:
		return 0;
	}
}

/* A socket cannot tell that its client reads, as the device can. So that must ask. */
static bool asks_for_event(const char *line, size_t length)
{
	g_autofree char *word = length < TW_TEXT_REQUEST_MAX && memmem(line, length, "take", 4) ?
				g_strndup(line, length) : NULL;

	return word && strcmp(g_strstrip(word), "take") == 0;
}

static int run_line(struct session *session, const char *line, size_t length, bool has_newline)
{
	struct tw_text_command command;
	size_t before_comment = tw_text_find_break(line, line + length) - line;
	int err = memchr(line, '\0', length) ? -EINVAL :
		  tw_text_parse(line, before_comment, &command);

	if (err == -EINVAL && asks_for_event(line, before_comment))
		return take(session);
	if (!err && !has_newline && !tw_text_may_run_unended(&command, session->lines))
		err = -ENODATA;
	if (!err)
		return run_command(session, &command);
	handle_count_refusal(&session->handle);
	return err;
}

static const char *words_for(int err)
{
	switch (-err) {
	case EINVAL:
		return "that is no request; see timewheel(4)";
	case ENODATA:
		return "it has no newline, and so may have been cut short";
	case EPERM:
		return "a named wheel's settings are changed by 'timewheel config'";
	case ENOTSUP:
		return "the wheel is transient, and so has no disk to wait for";
	case EIO:
		return "the database cannot be written; see 'timewheel doctor'";
	case EEXIST:
		return "the key is in use";
	case ENOENT:
		return "there is no such timer, or the receipt is stale";
	case EBUSY:
		return "a reader has had the timer, or it is dead";
	case EDOM:
		return "a timer that repeats cannot be moved; set it again";
	default:
		return explain(err);
	}
}

/* As a write to the device does, it stops at the first line that fails. */
static enum step refuse_line(struct session *session, int err)
{
	g_autofree char *why = g_strdup_printf("line %" G_GUINT64_FORMAT ": %s", session->lines + 1,
					       words_for(err));

	return session_refuse(session, err == -ENODATA || err == -ENOTSUP ? -EINVAL : err, why);
}

enum step session_run_line(struct session *session)
{
	size_t size, length;
	const char *line = session_unused(session, &size);
	const char *newline = memchr(line + session->searched, '\n', size - session->searched);
	int result;

	length = newline ? newline - line : size;
	session->searched = length;
	if (length > TW_TEXT_LINE_MAX)
		return refuse_line(session, -EMSGSIZE);
	if (!newline && !session->input_has_ended)
		return STEP_NEEDS_INPUT;
	if (!size)
		return STEP_END;
	if (newline && session->dialect == DIALECT_UNKNOWN && length > strlen(TW_GREETING) &&
	    memcmp(line, TW_GREETING, strlen(TW_GREETING)) == 0)
		return welcome(session, line, length);

	session->dialect = DIALECT_TEXT;
	result = run_line(session, line, length, newline);
	if (result == -EAGAIN)
		return STEP_NEEDS_EVENT;
	if (result == -EINPROGRESS)
		return STEP_NEEDS_KEEPER;
	if (result < 0)
		return refuse_line(session, result);
	if (result != SERVED_MORE) {
		session->used += length + !!newline;
		session->searched = 0;
		session->lines++;
	}
	return STEP_MORE;
}
