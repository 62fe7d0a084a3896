// SPDX-License-Identifier: MIT
/*
 * Whatever a client sends, in whatever pieces, its session ends or waits. All that it is sent
 * is whole lines or whole replies. The first byte chooses the pieces and the dialect.
 */
#include <assert.h>

#include "lib/protocol.h"
#include "server/session.h"

#define GREETING	TW_GREETING G_STRINGIFY(TW_PROTOCOL_VERSION) " 3\n"

static void check_output(struct session *session, bool is_frames)
{
	const GByteArray *output = session->output;
	struct tw_reply reply;

	if (!output->len)
		return;
	if (is_frames) {
		assert(output->len >= sizeof(reply));
		memcpy(&reply, output->data, sizeof(reply));
		assert(output->len == sizeof(reply) + reply.size && reply.size <= TW_BODY_BYTES);
	} else {
		assert(memchr(output->data, '\n', output->len) == output->data + output->len - 1);
	}
	session_drop(&session->output, output->len);
}

static enum step run(struct session *session)
{
	enum step step;

	do {
		bool is_frames = session->dialect == DIALECT_FRAMES;

		step = session_step(session);
		check_output(session, is_frames);
	} while (step == STEP_MORE);
	assert(session->used <= session->input->len);
	session_drop(&session->input, session->used);
	session->used = 0;
	return step;
}

/* The input's own memory ends with it, so that the sanitizer sees any read beyond. */
static enum step feed(struct session *session, const uint8_t *bytes, size_t size)
{
	size_t length = g_byte_array_append(session->input, bytes, size)->len;
	uint8_t *exact = g_memdup2(session->input->data, length);

	g_byte_array_unref(session->input);
	session->input = g_byte_array_new_take(exact, length);
	return run(session);
}

/* Few random frames would get past their first check. So here two bytes give a kind and a size. */
static enum step feed_framed(struct session *session, const uint8_t *bytes, size_t size)
{
	enum step step = STEP_NEEDS_INPUT;

	while (step == STEP_NEEDS_INPUT && size >= 2 && size - 2 >= bytes[1] * 8UL) {
		struct tw_frame frame = { bytes[1] * 8, bytes[0] % (TW_FRAME_DESTROY + 2) };

		g_byte_array_append(session->input, (const void *)&frame, sizeof(frame));
		step = feed(session, bytes + 2, frame.size);
		bytes += 2 + frame.size;
		size -= 2 + frame.size;
	}
	return step;
}

static enum step feed_pieces(struct session *session, const uint8_t *bytes, size_t size,
			     size_t piece)
{
	enum step step = STEP_NEEDS_INPUT;

	for (size_t at = 0; at < size && step == STEP_NEEDS_INPUT; at += piece)
		step = feed(session, bytes + at, MIN(piece, size - at));
	return step;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const struct timewheel_settings settings = { .lease_ns = TIMEWHEEL_HOUR, .slots = 8 };
	struct served_wheel served;
	struct session session;
	enum step step;

	if (!size)
		return 0;
	assert(served_wheel_open(&served, &settings, NULL) == 0);
	session_init(&session, &served);
	session.handle.access = TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE;
	session.may_administer = true;
	assert(timewheel_set_job(&session.handle.wheel, "a", 0, "due", 3, 0) == 0);
	if (bytes[0] % 3)
		feed(&session, (const void *)GREETING, strlen(GREETING));
	assert((session.dialect == DIALECT_FRAMES) == !!(bytes[0] % 3));

	if (bytes[0] % 3 == 2)
		step = feed_framed(&session, bytes + 1, size - 1);
	else
		step = feed_pieces(&session, bytes + 1, size - 1, 1 + bytes[0] / 3 * 4);
	if (step == STEP_NEEDS_INPUT) {
		session.input_has_ended = true;
		assert(run(&session) != STEP_NEEDS_INPUT);
	}
	session_free(&session);
	served_wheel_close(&served);
	return 0;
}
