// SPDX-License-Identifier: GPL-2.0
#include <linux/ctype.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/math64.h>
#include <linux/overflow.h>
#include <linux/string.h>

#include "settings.h"
#include "text.h"

#define SECOND	1000000000ULL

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

/* "ms" stands before "m", as the first to match wins. */
static const struct {
	const char *name;
	u64 ns;
} units[] = {
	{ "ns", 1 }, { "us", 1000 }, { "ms", 1000000 }, { "s", SECOND },
	{ "m", 60 * SECOND }, { "h", 3600 * SECOND }, { "d", 86400 * SECOND },
};

/* @bytes has no newline. Only a NUL is refused before the line is complete. */
int text_append(struct text_line *line, const char *bytes, size_t length)
{
	struct text_progress *progress = &line->progress;
	size_t i;

	if (memchr(bytes, '\0', length))
		return -EINVAL;
	for (i = 0; i < length && !progress->in_comment; i++) {
		char byte = bytes[i];

		if (byte == '#')
			progress->in_comment = true;
		else if (progress->length < sizeof(line->bytes))
			line->bytes[progress->length++] = isascii(byte) ? tolower(byte) : byte;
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

static struct span take_digits(struct span *span)
{
	struct span digits = { span->at };

	while (!is_empty(*span) && isdigit(*span->at))
		span->at++;
	digits.end = span->at;
	return digits;
}

static bool parse_number(struct span word, u64 *value)
{
	struct span digits = take_digits(&word);

	if (is_empty(digits) || !is_empty(word))
		return false;
	for (*value = 0; !is_empty(digits); digits.at++)
		if (check_mul_overflow(*value, (u64)10, value) ||
		    check_add_overflow(*value, (u64)(*digits.at - '0'), value))
			return false;
	return true;
}

struct decimal {
	struct span whole, fraction;
};

static bool take_decimal(struct span *span, struct decimal *decimal)
{
	bool point;

	decimal->whole = take_digits(span);
	point = skip(span, ".");
	decimal->fraction = take_digits(span);
	return !is_empty(decimal->whole) && !(point && is_empty(decimal->fraction));
}

/* Rounds up, so as never to be early, and saturates, to be refused as too far. */
static u64 add_scaled(u64 total, struct decimal decimal, u64 unit)
{
	u64 whole, part = 0;

	while (!is_empty(decimal.fraction))
		part = div_u64((*--decimal.fraction.end - '0') * unit + part + 9, 10);
	if (!parse_number(decimal.whole, &whole) || check_mul_overflow(whole, unit, &whole) ||
	    check_add_overflow(total, whole, &total) || check_add_overflow(total, part, &total))
		return U64_MAX;
	return total;
}

static bool parse_duration(struct span word, u64 *ns)
{
	struct decimal decimal;
	size_t i;

	if (parse_number(word, ns))
		return *ns == 0;

	*ns = 0;
	do {
		if (!take_decimal(&word, &decimal))
			return false;
		for (i = 0; !skip(&word, units[i].name);)
			if (++i == ARRAY_SIZE(units))
				return false;
		*ns = add_scaled(*ns, decimal, units[i].ns);
	} while (!is_empty(word));
	return true;
}

static bool parse_when(struct span word, struct timewheel_request *request)
{
	struct decimal seconds;

	if (!skip(&word, "@"))
		return parse_duration(word, &request->when_ns);
	if (!take_decimal(&word, &seconds) || !is_empty(word))
		return false;
	request->when_ns = add_scaled(0, seconds, SECOND);
	request->flags |= TIMEWHEEL_WALL_CLOCK;
	return true;
}

/* Zero means "the default" in the binary settings; written out, it is a mistake. */
static bool parse_value(enum option option, struct span value, struct text_command *command)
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
		while (settings->clock < NR_CLOCKS && !equals(value, clock_name(settings->clock)))
			settings->clock++;
		return settings->clock < NR_CLOCKS;
	case OPTION_MAX:
		return parse_number(value, &settings->max) && settings->max;
	case OPTION_LEASE:
		return parse_duration(value, &settings->lease_ns);
	}
	return false;
}

/* The rest of the line: those in @allowed, in any order, each at most once. */
static bool parse_options(struct span rest, unsigned int allowed, struct text_command *command)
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

static bool parse_request(struct span verb, struct span rest, struct text_command *command)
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
int text_parse(const struct text_line *line, struct text_command *command)
{
	struct span rest = { line->bytes, line->bytes + line->progress.length }, verb;
	bool valid;

	memset(command, 0, sizeof(*command));
	skip(&rest, "\xef\xbb\xbf");
	if (!is_empty(rest) && rest.end[-1] == '\r')
		rest.end--;
	if (rest.end - rest.at > TEXT_REQUEST_MAX)
		return -EINVAL;

	verb = take_word(&rest);
	if (is_empty(verb)) {
		command->verb = TEXT_BLANK;
		valid = true;
	} else if (equals(verb, "clear")) {
		command->verb = TEXT_CLEAR;
		valid = parse_options(rest, 0, command);
	} else if (equals(verb, "config")) {
		command->verb = TEXT_CONFIG;
		valid = parse_options(rest, BIT(OPTION_TICK) | BIT(OPTION_SLOTS) |
				      BIT(OPTION_CLOCK) | BIT(OPTION_MAX) | BIT(OPTION_LEASE),
				      command);
	} else {
		command->verb = TEXT_REQUEST;
		valid = parse_request(verb, rest, command);
	}
	return valid ? 0 : -EINVAL;
}

/* Changes those of @settings that a config line named. */
void text_merge_settings(const struct text_command *command, struct timewheel_settings *settings)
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

size_t text_format_event(char buffer[TEXT_EVENT_SIZE], const struct timewheel_event *event)
{
	size_t length = scnprintf(buffer, TEXT_EVENT_SIZE, "%llu data=%llu count=%u",
				  event->id, event->data, event->count);

	if (event->receipt)
		length += scnprintf(buffer + length, TEXT_EVENT_SIZE - length,
				    " receipt=%llu attempt=%u", event->receipt, event->attempt);
	buffer[length] = '\n';
	return length + 1;
}
