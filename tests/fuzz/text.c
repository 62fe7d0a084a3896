// SPDX-License-Identifier: MIT
/* A line parses alike whole and byte by byte, and a request means what it prints as. */
#include <assert.h>

#include "engine/text.h"

static int parse(const char *bytes, size_t length, size_t piece, struct tw_text_command *command)
{
	struct tw_text_line line = {};

	memset(command, 0, sizeof(*command));
	for (size_t done = 0; done < length; done += piece)
		if (tw_text_append(&line, bytes + done, piece))
			return -1;
	return tw_text_parse(&line, command);
}

static void check_round_trip(const struct timewheel_request *request)
{
	struct tw_text_command again;
	char text[256];
	int length = snprintf(text, sizeof(text), "set %llu %lluns every=%lluns data=%llu",
			      request->id, request->when_ns, request->period_ns, request->data);

	assert(parse(text, length, length, &again) == 0);
	again.request.flags = request->flags;
	assert(memcmp(&again.request, request, sizeof(*request)) == 0);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
	struct tw_text_command whole, cut;
	int err = parse(bytes, size, size, &whole);

	assert(parse(bytes, size, 1, &cut) == err);
	assert(memcmp(&whole.request, &cut.request, sizeof(cut.request)) == 0);
	assert(memcmp(&whole.settings, &cut.settings, sizeof(cut.settings)) == 0);
	if (!err && whole.request.op == TIMEWHEEL_OP_SET)
		check_round_trip(&whole.request);
	return 0;
}
