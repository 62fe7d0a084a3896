// SPDX-License-Identifier: MIT
#include "lib/protocol.h"
#include "server/questions.h"
#include "server/session.h"

#define SMALL_BUFFER	4096

void session_init(struct session *session, struct served_wheel *served)
{
	*session = (struct session){ .input = g_byte_array_new(), .output = g_byte_array_new() };
	handle_init(&session->handle, served, 0);
}

void session_free(struct session *session)
{
	questions_withdraw(&session->handle);
	g_byte_array_unref(session->input);
	g_byte_array_unref(session->output);
}

enum step session_step(struct session *session)
{
	return session->dialect == DIALECT_FRAMES ? session_run_frame(session) :
						    session_run_line(session);
}

void session_drop(GByteArray **buffer, size_t bytes)
{
	GByteArray *old = *buffer;

	if (!bytes)
		return;
	if (old->len <= SMALL_BUFFER) {
		g_byte_array_remove_range(old, 0, bytes);
		return;
	}
	*buffer = g_byte_array_append(g_byte_array_new(), old->data + bytes, old->len - bytes);
	g_byte_array_unref(old);
}

void session_reply(struct session *session, int result)
{
	struct tw_reply reply = { .result = result };

	g_byte_array_append(session->output, (const void *)&reply, sizeof(reply));
}

enum step session_refuse(struct session *session, int err, const char *why)
{
	g_autofree char *line = g_strdup_printf(TW_REFUSAL "%d: %s\n", -err, why);

	if (session->dialect == DIALECT_FRAMES)
		session_reply(session, err);
	else
		g_byte_array_append(session->output, (const void *)line, strlen(line));
	return STEP_END;
}
