// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "text.h"
#include "words.h"

struct span {
	const char *at, *end;
};

enum option {
	OPTION_EVERY, OPTION_DATA, OPTION_RECEIPT, OPTION_NEW, OPTION_EXISTING,
	OPTION_TICK, OPTION_SLOTS, OPTION_CLOCK, OPTION_MAX, OPTION_LEASE,
};

static const char *const option_names[] = {
	"every=", "data=", "receipt=", "new", "existing",
	"tick=", "slots=", "clock=", "max=", "lease=",
};

/* @bytes has no newline. Only a NUL is refused before the line is complete. */
int tw_text_append(struct tw_text_line *line, const char *bytes, size_t length)
{
	struct tw_text_progress *progress = &line->progress;
	size_t i;

	if (memchr(bytes, '\0', length))
		return -EINVAL;
	for (i = 0; i < length && !progress->in_comment; i++) {
		char byte = bytes[i];

		if (byte == '#')
			progress->in_comment = true;
		else if (progress->length < sizeof(line->bytes))
			line->bytes[progress->length++] = byte | (byte >= 'A' && byte <= 'Z') << 5;
	}
	return 0;
}

static bool is_empty(struct span span)
{
	return span.at == span.end;
}

static bool skip(struct span *span, const char *prefix)
{
	size_t length = strlen(prefix);

	if ((size_t)(span->end - span->at) < length || memcmp(span->at, prefix, length) != 0)
		return false;
	span->at += length;
	return true;
}

static bool equals(struct span span, const char *word)
{
	return skip(&span, word) && is_empty(span);
}

static struct span take_word(struct span *span)
{
	struct span word;

	while (skip(span, " ") || skip(span, "\t"))
		;
	word.at = span->at;
	while (!is_empty(*span) && *span->at != ' ' && *span->at != '\t')
		span->at++;
	word.end = span->at;
	return word;
}

static bool parse_number(struct span word, u64 *value)
{
	return tw_parse_number(word.at, word.end - word.at, value);
}

static bool parse_duration(struct span word, u64 *ns)
{
	return tw_parse_duration(word.at, word.end - word.at, ns);
}

static bool parse_when(struct span word, struct timewheel_request *request)
{
	if (!skip(&word, "@"))
		return parse_duration(word, &request->when_ns);
	request->flags |= TIMEWHEEL_WALL_CLOCK;
	return tw_parse_decimal(word.at, word.end - word.at, NSEC_PER_SEC, &request->when_ns);
}

/* Zero means "the default" in the binary settings; written out, it is a mistake. */
static bool parse_value(enum option option, struct span value, struct tw_text_command *command)
{
	struct timewheel_settings *settings = &command->settings;
	struct timewheel_request *request = &command->request;
	u64 slots;

	switch (option) {
	case OPTION_EVERY:
		return parse_duration(value, &request->period_ns);
	case OPTION_DATA:
	case OPTION_RECEIPT:
		return parse_number(value, &request->data);
	case OPTION_NEW:
	case OPTION_EXISTING:
		request->flags |= option == OPTION_NEW ? TIMEWHEEL_NEW : TIMEWHEEL_EXISTING;
		return is_empty(value);
	case OPTION_TICK:
		return parse_duration(value, &settings->tick_ns) && settings->tick_ns;
	case OPTION_SLOTS:
		if (!parse_number(value, &slots) || !slots || slots > U32_MAX)
			return false;
		settings->slots = slots;
		return true;
	case OPTION_CLOCK:
		while (settings->clock < TW_NR_CLOCKS &&
		       !equals(value, tw_clock_name(settings->clock)))
			settings->clock++;
		return settings->clock < TW_NR_CLOCKS;
	case OPTION_MAX:
		return parse_number(value, &settings->max) && settings->max;
	case OPTION_LEASE:
		return parse_duration(value, &settings->lease_ns);
	}
	return false;
}

/* The rest of the line: those in @allowed, in any order, each at most once. */
static bool parse_options(struct span rest, unsigned int allowed, struct tw_text_command *command)
{
	struct span word;

	for (word = take_word(&rest); !is_empty(word); word = take_word(&rest)) {
		enum option option = 0;

		while (!skip(&word, option_names[option]))
			if (++option == ARRAY_SIZE(option_names))
				return false;
		if (!(allowed & ~command->given & BIT(option)) ||
		    !parse_value(option, word, command))
			return false;
		command->given |= BIT(option);
	}
	return true;
}

static bool parse_request(struct span verb, struct span rest, struct tw_text_command *command)
{
	struct timewheel_request *request = &command->request;

	if (!parse_number(take_word(&rest), &request->id))
		return false;
	if (equals(verb, "set")) {
		request->op = TIMEWHEEL_OP_SET;
		return parse_when(take_word(&rest), request) &&
		       parse_options(rest, BIT(OPTION_EVERY) | BIT(OPTION_DATA) |
				     BIT(OPTION_NEW) | BIT(OPTION_EXISTING), command);
	}
	if (equals(verb, "cancel")) {
		request->op = TIMEWHEEL_OP_CANCEL;
		return parse_options(rest, BIT(OPTION_EXISTING), command);
	}
	request->op = TIMEWHEEL_OP_ACK;
	return equals(verb, "ack") &&
	       parse_options(rest, BIT(OPTION_RECEIPT) | BIT(OPTION_EXISTING), command) &&
	       command->given & BIT(OPTION_RECEIPT);
}

/* Checks the form only. Ranges are for the code that binary requests meet too. */
int tw_text_parse(const struct tw_text_line *line, struct tw_text_command *command)
{
	struct span rest = { line->bytes, line->bytes + line->progress.length }, verb;
	bool valid;

	memset(command, 0, sizeof(*command));
	skip(&rest, "\xef\xbb\xbf");
	if (!is_empty(rest) && rest.end[-1] == '\r')
		rest.end--;
	if (rest.end - rest.at > TW_TEXT_REQUEST_MAX)
		return -EINVAL;

	verb = take_word(&rest);
	if (is_empty(verb)) {
		command->verb = TW_TEXT_BLANK;
		valid = true;
	} else if (equals(verb, "clear")) {
		command->verb = TW_TEXT_CLEAR;
		valid = parse_options(rest, 0, command);
	} else if (equals(verb, "config")) {
		command->verb = TW_TEXT_CONFIG;
		valid = parse_options(rest, BIT(OPTION_TICK) | BIT(OPTION_SLOTS) |
				      BIT(OPTION_CLOCK) | BIT(OPTION_MAX) | BIT(OPTION_LEASE),
				      command);
	} else {
		command->verb = TW_TEXT_REQUEST;
		valid = parse_request(verb, rest, command);
	}
	return valid ? 0 : -EINVAL;
}

/* Changes those of @settings that a config line named. */
void tw_text_merge_settings(const struct tw_text_command *command,
			    struct timewheel_settings *settings)
{
	if (command->given & BIT(OPTION_TICK))
		settings->tick_ns = command->settings.tick_ns;
	if (command->given & BIT(OPTION_SLOTS))
		settings->slots = command->settings.slots;
	if (command->given & BIT(OPTION_CLOCK))
		settings->clock = command->settings.clock;
	if (command->given & BIT(OPTION_MAX))
		settings->max = command->settings.max;
	if (command->given & BIT(OPTION_LEASE))
		settings->lease_ns = command->settings.lease_ns;
}

size_t tw_text_format_event(char buffer[TW_TEXT_EVENT_SIZE], const struct timewheel_event *event)
{
	size_t length = scnprintf(buffer, TW_TEXT_EVENT_SIZE, "%llu data=%llu count=%u",
				  event->id, event->data, event->count);

	if (event->receipt)
		length += scnprintf(buffer + length, TW_TEXT_EVENT_SIZE - length,
				    " receipt=%llu attempt=%u", event->receipt, event->attempt);
	buffer[length] = '\n';
	return length + 1;
}
