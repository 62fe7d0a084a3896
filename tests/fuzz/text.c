// SPDX-License-Identifier: MIT
/*
 * Any line parses or is refused. A key and a payload that it sets come out as one
 * line of printable ASCII, whose words mean the same key and payload again. The C
 * library has the last word on which keys are UTF-8 with no control character.
 */
#include <assert.h>
#include <locale.h>
#include <stdlib.h>
#include <wchar.h>

#include "engine/escapes.h"
#include "engine/text.h"
#include "engine/text_event.h"

#define LINE_SIZE	(3 * TW_INLINE_MAX + 256)

struct job {
	struct tw_request request;
	char key[TIMEWHEEL_KEY_MAX];
	char payload[TW_INLINE_MAX];
};

static bool is_sound(struct tw_key key)
{
	mbstate_t state = {};
	wchar_t code;

	for (size_t at = 0, size; at < key.size; at += size) {
		size = mbrtowc(&code, key.text + at, key.size - at, &state);
		if (size > 4 || code < ' ' || (code >= 0x7f && code < 0xa0) || code > 0x10ffff)
			return false;
	}
	return true;
}

/* False for what is refused, and for a payload that would take a blob. */
static bool parse(const char *line, size_t length, struct job *job)
{
	static const struct tw_engine engine;
	struct tw_request *request = &job->request;
	struct tw_text_command command;
	bool sound;

	if (tw_text_parse(line, length, &command) || command.verb != TW_TEXT_REQUEST)
		return false;
	*request = (struct tw_request){
		command.request, { job->key, command.key.decoded_size },
		command.payload.decoded_size
	};
	if (tw_request_needs_blob(request))
		return false;
	assert(tw_decode(command.key.text, job->key, request->key.size) <= line + length);
	assert(tw_decode(command.payload.text, job->payload, request->payload_size) <=
	       line + length);
	sound = is_sound(request->key);
	assert(tw_key_resolve(&engine, &request->key, &request->plain.id) == (sound ? 0 : -EINVAL));
	return sound;
}

static void render(const struct job *job, char line[LINE_SIZE], size_t room)
{
	const struct tw_request *request = &job->request;
	struct tw_record record = {
		{ .payload_size = request->payload_size, .key_size = request->key.size,
		  .id = request->plain.id, .data = request->plain.data, .count = 1 },
		.key = job->key, .payload = job->payload
	};
	struct tw_text_place place = {};
	struct tw_text_event event;
	char *end = line;

	tw_text_event_load(&event, &record, NULL);
	while (!tw_text_event_is_over(&event, &place))
		end += tw_text_event_render(&event, &place, end, room);
	assert(*--end == '\n');
	for (const char *at = line; at < end; at++)
		assert(*at >= ' ' && *at <= '~' && *at != '#');
	*end = '\0';
}

/* The device runs such a line without looking through it for a comment or a NUL. */
static void check_first_line(const char *bytes, size_t size)
{
	struct tw_text_command command;
	long length = tw_text_parse_first(bytes, bytes + size, &command);

	if (length < 0)
		return;
	assert(tw_text_find_break(bytes, bytes + size) == bytes + length);
	assert(length == size || bytes[length] == '\n');
	assert(tw_text_parse(bytes, length, &command) == 0);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	assert(setlocale(LC_CTYPE, "C.UTF-8"));
	return 0;
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
	char event[LINE_SIZE], line[2 * LINE_SIZE], *rest = event;
	const char *key, *data, *count;
	struct job first, again;

	check_first_line(bytes, size);
	if (!parse(bytes, tw_text_find_break(bytes, bytes + size) - bytes, &first))
		return 0;
	render(&first, event, 1 + size % 11);
	key = strsep(&rest, " ");
	data = strsep(&rest, " ");
	count = strsep(&rest, " ");
	assert(count && strcmp(count, "count=1") == 0 && !(rest && strchr(rest, ' ')));

	assert(parse(line, sprintf(line, "set %s 0 %s %s", key, data, rest ?: ""), &again));
	assert(again.request.plain.id == first.request.plain.id);
	assert(again.request.plain.data == first.request.plain.data);
	assert(again.request.key.size == first.request.key.size);
	assert(again.request.payload_size == first.request.payload_size);
	assert(memcmp(again.key, first.key, first.request.key.size) == 0);
	assert(memcmp(again.payload, first.payload, first.request.payload_size) == 0);
	return 0;
}
