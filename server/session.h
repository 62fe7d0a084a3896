/* SPDX-License-Identifier: MIT */
/*
 * What one client has sent, and what it is to be sent. A session knows no socket. It takes
 * one step at a time, and a request that must wait stays in the input for a later step.
 */
#ifndef SERVER_SESSION_H
#define SERVER_SESSION_H

#include <glib.h>

#include "server/handle.h"

enum step {
	STEP_MORE,		/* it got on, and may have more to do */
	STEP_NEEDS_INPUT,
	STEP_NEEDS_EVENT,
	STEP_NEEDS_KEEPER,
	STEP_DESTROY,		/* the client has asked for that, and awaits session_reply() */
	STEP_END,		/* it will say no more, and ignores any further input */
};

enum dialect { DIALECT_UNKNOWN, DIALECT_TEXT, DIALECT_FRAMES };

struct session {
	struct handle handle;
	bool may_administer;

	GByteArray *input, *output;
	size_t used;		/* of the input */
	bool input_has_ended;
	bool is_deaf;		/* the client has gone, and no event must go to it */

	enum dialect dialect;
	uint64_t lines;		/* that have run */
	size_t searched;	/* for the end of the next one */
	uint64_t destroy_flags;
};

void session_init(struct session *session, struct served_wheel *served);
void session_free(struct session *session);
enum step session_step(struct session *session);
/* Drops the first @bytes of its input or output. A large buffer gives its memory back. */
void session_drop(GByteArray **buffer, size_t bytes);

/* Ends the session with an error, in the words of its dialect. */
enum step session_refuse(struct session *session, int err, const char *why);
/* A reply with nothing behind it. */
void session_reply(struct session *session, int result);

/* frames.c and lines.c */
enum step session_run_frame(struct session *session);
enum step session_run_line(struct session *session);

static inline const char *session_unused(const struct session *session, size_t *size)
{
	*size = session->input->len - session->used;
	return *size ? (const char *)session->input->data + session->used : "";
}

#endif
