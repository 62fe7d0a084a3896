// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "escapes.h"
#include "text.h"
#include "words.h"

struct span {
	const char *at, *end;
};

/* An option's, in lower case. It ends in = if it has a value. */
struct name {
	char text[15];
	u8 length;
};

#define NAME(word)	{ word, sizeof(word) - 1 }

/* The most used come first. */
enum option {
	RECEIPT, PAYLOAD, EXISTING, EVERY, DATA, NEW, ERROR,
	TICK, SLOTS, CLOCK, MAX_TIMERS, LEASE, MAX_BYTES, ATTEMPTS, BACKOFF, BACKOFF_MAX,
	DELAY,	/* a bare duration, which stands for any word that is no other option */
};

static const struct name option_names[DELAY] = {
	NAME("receipt="), NAME("payload="), NAME("existing"), NAME("every="), NAME("data="),
	NAME("new"), NAME("error="), NAME("tick="), NAME("slots="), NAME("clock="), NAME("max="),
	NAME("lease="), NAME("max_bytes="), NAME("attempts="), NAME("backoff="),
	NAME("backoff_max="),
};

#define SET_OPTIONS	(BIT(PAYLOAD) | BIT(EXISTING) | BIT(EVERY) | BIT(DATA) | BIT(NEW))
#define ACK_OPTIONS	(BIT(RECEIPT) | BIT(EXISTING))
#define SETTINGS	(BIT(DELAY) - BIT(TICK))

static const struct verb {
	union tw_keyword name;
	enum tw_text_verb kind;
	u16 op;
	bool has_key;
	unsigned int allowed, required;
} verbs[] = {
	{ { "set" }, TW_TEXT_REQUEST, TIMEWHEEL_OP_SET, true, SET_OPTIONS },
	{ { "ack" }, TW_TEXT_REQUEST, TIMEWHEEL_OP_ACK, true, ACK_OPTIONS, BIT(RECEIPT) },
	{ { "cancel" }, TW_TEXT_REQUEST, TIMEWHEEL_OP_CANCEL, true, BIT(EXISTING) },
	{ { "extend" }, TW_TEXT_REQUEST, TIMEWHEEL_OP_EXTEND, true, ACK_OPTIONS | BIT(DELAY),
	  BIT(RECEIPT) },
	{ { "retry" }, TW_TEXT_REQUEST, TIMEWHEEL_OP_RETRY, true,
	  ACK_OPTIONS | BIT(DELAY) | BIT(ERROR), BIT(RECEIPT) },
	{ { "snooze" }, TW_TEXT_REQUEST, TIMEWHEEL_OP_SNOOZE, true, ACK_OPTIONS | BIT(DELAY),
	  BIT(RECEIPT) | BIT(DELAY) },
	{ { "bury" }, TW_TEXT_REQUEST, TIMEWHEEL_OP_BURY, true, ACK_OPTIONS | BIT(ERROR),
	  BIT(RECEIPT) },
	{ { "revive" }, TW_TEXT_REQUEST, TIMEWHEEL_OP_REVIVE, true, BIT(EXISTING) },
	{ { "move" }, TW_TEXT_REQUEST, TIMEWHEEL_OP_MOVE, true, BIT(EXISTING) },
	{ { "run_now" }, TW_TEXT_REQUEST, TIMEWHEEL_OP_RUN_NOW, true, BIT(EXISTING) },
	{ { "pause" }, TW_TEXT_REQUEST, TIMEWHEEL_OP_PAUSE },
	{ { "resume" }, TW_TEXT_REQUEST, TIMEWHEEL_OP_RESUME },
	{ { "config" }, TW_TEXT_CONFIG, .allowed = SETTINGS },
	{ { "clear" }, TW_TEXT_CLEAR },
	{ { "sync" }, TW_TEXT_SYNC },
};

static __always_inline u64 mark_breaks(u64 word)
{
	return tw_bytes_below(word, 1) | tw_bytes_equal(word, '\n') | tw_bytes_equal(word, '#');
}

const char *tw_text_find_break(const char *at, const char *end)
{
	return tw_find_marked(at, end, mark_breaks);
}

static bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t';
}

/* Returns whether a word follows on this line. */
static __always_inline bool skip_blanks(struct span *span)
{
	/* Nearly always there is one space. */
	if (likely(span->end - span->at > 1 && *span->at == ' ' && (u8)span->at[1] > ' ')) {
		span->at++;
		return true;
	}
	for (; span->at < span->end; span->at++)
		if (!is_blank(*span->at))
			return *span->at != '\n';
	return false;
}

/* A control character ends it too, and is then refused as the start of the next. */
static __always_inline struct span take_word(struct span *span)
{
	struct span word = { span->at, span->at };

	while (!tw_word_ends_at(word.end, span->end))
		word.end++;
	span->at = word.end;
	return word;
}

/* Skips @name in any letter case, if the text begins with it. */
static __always_inline bool skip_name(struct span *span, const char *name, size_t length)
{
	size_t i;

	if ((size_t)(span->end - span->at) < length)
		return false;
	for (i = 0; i < length; i++)
		if (span->at[i] != name[i] && (name[i] < 'a' || span->at[i] != name[i] - 'a' + 'A'))
			return false;
	span->at += length;
	return true;
}

static __always_inline bool is_name(struct span word, const char *name, size_t length)
{
	return (size_t)(word.end - word.at) == length && skip_name(&word, name, length);
}

/* Leaves @span and *@value as they are unless the whole word is a number. */
static __always_inline bool take_number(struct span *span, u64 *value)
{
	u64 number;
	const char *end = tw_take_digits(span->at, span->end, &number);

	if (end == span->at || !tw_word_ends_at(end, span->end))
		return false;
	span->at = end;
	*value = number;
	return true;
}

static __always_inline bool take_duration(struct span *span, u64 *ns)
{
	span->at = tw_take_duration(span->at, span->end, ns);
	return span->at;
}

static bool parse_number(struct span word, u64 *value)
{
	return tw_parse_number(word.at, word.end - word.at, value);
}

static bool parse_small_number(struct span word, u32 *value)
{
	u64 number;

	if (!parse_number(word, &number) || number > U32_MAX)
		return false;
	*value = number;
	return true;
}

static bool parse_duration(struct span word, u64 *ns)
{
	return tw_parse_duration(word.at, word.end - word.at, ns);
}

static bool take_when(struct span *rest, struct timewheel_request *request)
{
	struct span word;

	/* With no time an option follows, and the period must be among those. */
	if (*rest->at >= 'A') {
		request->flags |= TIMEWHEEL_DEFAULT_DELAY;
		return true;
	}
	if (!skip_name(rest, "@", 1))
		return take_duration(rest, &request->when_ns);
	word = take_word(rest);
	request->flags |= TIMEWHEEL_WALL_CLOCK;
	return tw_parse_decimal(word.at, word.end - word.at, NSEC_PER_SEC, &request->when_ns);
}

static bool parse_clock(struct span word, u32 *clock)
{
	for (*clock = 0; *clock < TW_NR_CLOCKS; ++*clock)
		if (is_name(word, tw_clock_name(*clock), strlen(tw_clock_name(*clock))))
			return true;
	return false;
}

static __always_inline bool take_encoded(struct span *span, struct tw_encoded *word, bool *is_plain)
{
	const char *plain_end = tw_skip_plain(span->at, span->end), *end = plain_end;
	size_t rest = 0;

	*is_plain = tw_word_ends_at(end, span->end);
	if (unlikely(!*is_plain)) {
		size_t decoded_size;

		end = tw_find_word_end(plain_end, span->end, &decoded_size);
		if (!end)
			return false;
		rest = decoded_size;
	}
	*word = (struct tw_encoded){ span->at, end - span->at, plain_end - span->at + rest };
	span->at = end;
	return true;
}

/* Zero means "the default" in the binary settings; where that is not 0, it is a mistake. */
static bool parse_value(enum option option, struct span value, struct tw_text_command *command)
{
	struct timewheel_settings *settings = &command->settings;
	struct timewheel_request *request = &command->request;

	switch (option) {
	case EXISTING:
	case NEW:
		request->flags |= option == NEW ? TIMEWHEEL_NEW : TIMEWHEEL_EXISTING;
		return value.at == value.end;
	case EVERY:
		return parse_duration(value, &request->period_ns);
	case TICK:
		return parse_duration(value, &settings->tick_ns) && settings->tick_ns;
	case SLOTS:
		return parse_small_number(value, &settings->slots) && settings->slots;
	case CLOCK:
		return parse_clock(value, &settings->clock);
	case MAX_TIMERS:
		return parse_number(value, &settings->max) && settings->max;
	case LEASE:
		return parse_duration(value, &settings->lease_ns);
	case MAX_BYTES:
		return parse_number(value, &settings->max_bytes) && settings->max_bytes;
	case ATTEMPTS:
		return parse_small_number(value, &settings->attempts);
	case BACKOFF:
		return parse_duration(value, &settings->backoff_ns);
	case BACKOFF_MAX:
		return parse_duration(value, &settings->backoff_max_ns) && settings->backoff_max_ns;
	default:
		return parse_duration(value, &request->when_ns);
	}
}

static bool take_value(enum option option, struct span *rest, struct tw_text_command *command)
{
	bool is_plain;

	if (option == PAYLOAD || option == ERROR)
		return take_encoded(rest, &command->payload, &is_plain);
	if (option == RECEIPT || option == DATA)
		return take_number(rest, &command->request.data);
	return parse_value(option, take_word(rest), command);
}

/* Skips the name of one of the options in @open. Without one, the word can only be a delay. */
static enum option take_option(struct span *rest, unsigned int open)
{
	for (open &= ~BIT(DELAY); open; open &= open - 1) {
		const struct name *name = &option_names[__ffs64(open)];

		/* The long ones on most lines are "receipt=" and "payload=", in lower case. */
		if (name->length == 8 && rest->end - rest->at >= 8 &&
		    tw_word_at(rest->at) == tw_word_at(name->text)) {
			rest->at += 8;
			return __ffs64(open);
		}
		if (skip_name(rest, name->text, name->length))
			return __ffs64(open);
	}
	return DELAY;
}

/* The rest of the line: those that @verb allows, in any order, each at most once. */
static bool parse_options(struct span *rest, const struct verb *verb,
			  struct tw_text_command *command)
{
	while (skip_blanks(rest)) {
		unsigned int open = verb->allowed & ~command->given;
		enum option option = take_option(rest, open);

		if (!(open & BIT(option)) || !take_value(option, rest, command))
			return false;
		command->given |= BIT(option);
	}
	if (verb->allowed & ~command->given & BIT(DELAY))
		command->request.flags |= TIMEWHEEL_DEFAULT_DELAY;
	else if (command->request.flags & TIMEWHEEL_DEFAULT_DELAY && !(command->given & BIT(EVERY)))
		return false;
	return !(verb->required & ~command->given);
}

static bool parse_key(struct span *rest, struct tw_text_command *command)
{
	if (!skip_blanks(rest))
		return false;
	/* 007 is a key, and not the id 7. */
	if ((*rest->at != '0' || tw_word_ends_at(rest->at + 1, rest->end)) &&
	    take_number(rest, &command->request.id))
		return true;
	return take_encoded(rest, &command->key, &command->key_is_plain);
}

static bool parse_command(struct span *rest, struct tw_text_command *command)
{
	const struct verb *verb = verbs;
	u64 name;

	rest->at = tw_take_keyword(rest->at, rest->end, &name);
	if (!tw_word_ends_at(rest->at, rest->end))
		return false;
	while (name != le64_to_cpu(verb->name.bytes))
		if (++verb == verbs + ARRAY_SIZE(verbs))
			return false;
	command->verb = verb->kind;
	command->request.op = verb->op;
	if (verb->has_key && !parse_key(rest, command))
		return false;
	if ((verb->op == TIMEWHEEL_OP_SET || verb->op == TIMEWHEEL_OP_MOVE) &&
	    !(skip_blanks(rest) && take_when(rest, &command->request)))
		return false;
	return parse_options(rest, verb, command);
}

/*
 * Returns how many bytes came before a newline or @end, or an error. It checks only the
 * form. Ranges, and what a key may hold, are for the code that binary requests meet too.
 */
long tw_text_parse_first(const char *line, const char *end, struct tw_text_command *command)
{
	struct span rest = { line, end };
	bool has_words;

	/* Field by field, since gcc would clear them all with a slow "rep stos". */
	command->verb = TW_TEXT_BLANK;
	command->key_is_plain = false;
	command->given = 0;
	command->request = (struct timewheel_request){};
	command->key = (struct tw_encoded){};
	command->payload = (struct tw_encoded){};
	has_words = likely(!tw_word_ends_at(line, end)) || skip_blanks(&rest);
	if ((has_words && !parse_command(&rest, command)) ||
	    rest.at - line - command->key.size - command->payload.size > TW_TEXT_REQUEST_MAX)
		return -EINVAL;
	if (command->key.decoded_size > TIMEWHEEL_KEY_MAX ||
	    command->payload.decoded_size > TIMEWHEEL_PAYLOAD_MAX)
		return -EMSGSIZE;
	return rest.at - line;
}

/* The same for one line without its comment or newline. It may have a byte-order mark and a CR. */
int tw_text_parse(const char *line, size_t length, struct tw_text_command *command)
{
	struct span rest = { line, line + length };
	long used;

	skip_name(&rest, "\xef\xbb\xbf", 3);
	if (rest.at < rest.end && rest.end[-1] == '\r')
		rest.end--;
	used = tw_text_parse_first(rest.at, rest.end, command);
	if (used < 0)
		return used;
	return used == rest.end - rest.at ? 0 : -EINVAL;
}

/* Changes those of @settings that a config line named. */
void tw_text_merge_settings(const struct tw_text_command *command,
			    struct timewheel_settings *settings)
{
	const struct timewheel_settings *named = &command->settings;
	unsigned int given = command->given;

	if (given & BIT(TICK))
		settings->tick_ns = named->tick_ns;
	if (given & BIT(SLOTS))
		settings->slots = named->slots;
	if (given & BIT(CLOCK))
		settings->clock = named->clock;
	if (given & BIT(MAX_TIMERS))
		settings->max = named->max;
	if (given & BIT(LEASE))
		settings->lease_ns = named->lease_ns;
	if (given & BIT(MAX_BYTES))
		settings->max_bytes = named->max_bytes;
	if (given & BIT(ATTEMPTS))
		settings->attempts = named->attempts;
	if (given & BIT(BACKOFF))
		settings->backoff_ns = named->backoff_ns;
	if (given & BIT(BACKOFF_MAX))
		settings->backoff_max_ns = named->backoff_max_ns;
}
