// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <zlib.h>

#include "cli/formats/keys.h"
#include "cli/formats/saved.h"
#include "engine/escapes.h"
#include "engine/series.h"
#include "engine/words.h"

#define NEWEST_FORMAT	2
#define PIECE_SIZE	65536

/* Something named in format 2. One that is left out is 0. */
struct field {
	const char *name;
	uint64_t most;		/* 0 if it is no number */
};

enum { MAX_BYTES, ATTEMPTS, BACKOFF, BACKOFF_MAX, PAUSED, NR_SETTINGS };

static const struct field setting_fields[NR_SETTINGS] = {
	[MAX_BYTES] = { "max_bytes", TIMEWHEEL_BYTES_MAX },
	[ATTEMPTS] = { "attempts", UINT32_MAX },
	[BACKOFF] = { "backoff_ns", TIMEWHEEL_HORIZON_NS },
	[BACKOFF_MAX] = { "backoff_max_ns", TIMEWHEEL_HORIZON_NS },
	[PAUSED] = { "paused", 1 },
};

enum {
	KEY, DEADLINE, PAYLOAD, PERIOD, DATA, DUE, COUNT, ATTEMPT, STATE, DELAY,
	/* Those of a series come last. */
	CRON, ZONE, UNTIL, OCCURRENCES, NEXT, SERIES, NR_TIMER_FIELDS
};

static const struct field timer_fields[NR_TIMER_FIELDS] = {
	[KEY] = { "key" },
	[DEADLINE] = { "deadline_ns", INT64_MAX },
	[PAYLOAD] = { "payload" },
	[PERIOD] = { "period_ns", TIMEWHEEL_HORIZON_NS },
	[DATA] = { "data", UINT64_MAX },
	[DUE] = { "due_ns", INT64_MAX },
	[COUNT] = { "count", UINT64_MAX },
	[ATTEMPT] = { "attempt", UINT32_MAX },
	[STATE] = { "state" },
	[DELAY] = { "delay", 1 },
	[CRON] = { "cron" },
	[ZONE] = { "zone" },
	[UNTIL] = { "until_ns", INT64_MAX },
	[OCCURRENCES] = { "occurrences", UINT64_MAX },
	[NEXT] = { "next_ns", INT64_MAX },
	[SERIES] = { "series" },
};

struct word {
	const char *text;
	size_t size;
};

struct reader {
	FILE *file;
	struct fault *fault;
	uint32_t line;
	char *start, *end;	/* of the line, less its ending */
	const char *next;	/* its next word; NULL after the last */
	/* zlib is quick only on long pieces, so lines gather in @text and are added together. */
	uint32_t crc;
	char text[PIECE_SIZE + SAVED_LINE_SIZE];
	char key[TIMEWHEEL_KEY_MAX + 1], payload[TIMEWHEEL_PAYLOAD_MAX];
	struct tw_stored_series series;
	char zone[TIMEWHEEL_RULE_MAX];
	uint32_t cron_size, zone_size;
};

static bool reject(struct reader *reader)
{
	if (reader->line == 1)
		return fault_at(reader->fault, 0, "this is not a file that 'timewheel save' wrote");
	return fault_at(reader->fault, reader->line, "the file is damaged here");
}

static bool reject_unknown(struct reader *reader, const char *kind, struct word word)
{
	return fault_at(reader->fault, reader->line, "unknown %s '%.*s': the file is damaged, or "
			"needs a later timewheel", kind, (int)MIN(word.size, 40), word.text);
}

static uint32_t crc_before_line(const struct reader *reader)
{
	return crc32_z(reader->crc, (const unsigned char *)reader->text,
		       reader->start - reader->text);
}

/* CRLF counts as LF, so that a copy made through Windows still opens. */
static bool read_line(struct reader *reader)
{
	char *end;

	reader->start = reader->line++ ? reader->end + 1 : reader->text;
	if (reader->start - reader->text >= PIECE_SIZE) {
		reader->crc = crc_before_line(reader);
		reader->start = reader->text;
	}
	if (!fgets_unlocked(reader->start, SAVED_LINE_SIZE, reader->file))
		*reader->start = '\0';
	if (ferror_unlocked(reader->file))
		return fault_at(reader->fault, 0, "cannot read it: %s", strerror(errno));
	end = strchr(reader->start, '\n');
	if (!end)
		return feof(reader->file) && reader->line > 1 ?
		       fault_at(reader->fault, reader->line, "the file is cut short here") :
		       reject(reader);

	if (end > reader->start && end[-1] == '\r')
		*--end = '\n';
	reader->end = end;
	reader->next = reader->start;
	return true;
}

/* Up to the next @separator, or the line's end. After that, words are empty. */
static struct word take_until(struct reader *reader, char separator)
{
	const char *text = reader->next ?: reader->end;
	const char *end = memchr(text, separator, reader->end - text);

	reader->next = end ? end + 1 : NULL;
	return (struct word){ text, (end ?: reader->end) - text };
}

static struct word take_word(struct reader *reader)
{
	return take_until(reader, ' ');
}

static bool word_is(struct word word, const char *text)
{
	return *word.text == *text && word.size == strlen(text) &&
	       memcmp(word.text, text, word.size) == 0;
}

static bool take_number(struct reader *reader, uint64_t most, __u64 *value)
{
	struct word word = take_word(reader);
	u64 number;

	if (!tw_parse_number(word.text, word.size, &number) || number > most)
		return reject(reader);
	*value = number;
	return true;
}

static bool line_is_over(struct reader *reader)
{
	return !reader->next || reject(reader);
}

static bool read_name(struct reader *reader, const char *name)
{
	return read_line(reader) && (word_is(take_word(reader), name) || reject(reader));
}

static bool read_number(struct reader *reader, const char *name, uint64_t most, __u64 *value)
{
	return read_name(reader, name) && take_number(reader, most, value) && line_is_over(reader);
}

static bool read_clock(struct reader *reader, __u32 *clock)
{
	struct word word;

	if (!read_name(reader, "clock"))
		return false;
	word = take_word(reader);
	for (uint32_t known = 0; known < TW_NR_CLOCKS; known++) {
		if (word_is(word, tw_clock_name(known))) {
			*clock = known;
			return line_is_over(reader);
		}
	}
	return reject_unknown(reader, "clock", word);
}

/* The lines that every format begins with. */
static bool read_first_settings(struct reader *reader, struct saved *saved)
{
	struct timewheel_settings *settings = &saved->settings;
	__u64 slots = 0, uid = 0, gid = 0, digits = 0;

	if (!read_number(reader, "tick_ns", TIMEWHEEL_TICK_MAX_NS, &settings->tick_ns) ||
	    !read_number(reader, "slots", TIMEWHEEL_SLOTS_MAX, &slots) ||
	    !read_clock(reader, &settings->clock) ||
	    !read_number(reader, "max", TIMEWHEEL_TIMERS_MAX, &settings->max) ||
	    !read_number(reader, "lease_ns", TIMEWHEEL_HORIZON_NS, &settings->lease_ns) ||
	    !read_number(reader, "owner", UINT32_MAX, &uid) ||
	    !read_number(reader, "group", UINT32_MAX, &gid) ||
	    !read_number(reader, "mode", 777, &digits))
		return false;
	if (digits % 10 > 7 || digits / 10 % 10 > 7)
		return reject(reader);

	settings->slots = slots;
	saved->uid = uid;
	saved->gid = gid;
	saved->mode = digits / 100 << 6 | digits / 10 % 10 << 3 | digits % 10;
	return true;
}

/* Leaves the index of @name in *@field, and adds it to the bits of those @seen. */
static bool find_field(struct reader *reader, struct word name, const struct field *fields,
		       unsigned int count, unsigned int *seen, unsigned int *field)
{
	for (*field = 0; *field < count; ++*field) {
		if (!word_is(name, fields[*field].name))
			continue;
		if (*seen & 1U << *field)
			return reject(reader);
		*seen |= 1U << *field;
		return true;
	}
	return reject_unknown(reader, "field", name);
}

/* Stops in the first line that is no setting, and leaves its first word in @name. */
static bool read_further_settings(struct reader *reader, struct saved *saved, struct word *name)
{
	__u64 values[NR_SETTINGS] = {};
	unsigned int seen = 0, field;

	while (!word_is(*name, "timer") && !word_is(*name, "end")) {
		if (!find_field(reader, *name, setting_fields, NR_SETTINGS, &seen, &field) ||
		    !take_number(reader, setting_fields[field].most, &values[field]) ||
		    !line_is_over(reader) || !read_line(reader))
			return false;
		*name = take_word(reader);
	}
	saved->settings.max_bytes = values[MAX_BYTES];
	saved->settings.attempts = values[ATTEMPTS];
	saved->settings.backoff_ns = values[BACKOFF];
	saved->settings.backoff_max_ns = values[BACKOFF_MAX];
	saved->paused = values[PAUSED];
	return true;
}

static bool take_encoded(struct reader *reader, char *to, size_t room, uint32_t *size)
{
	struct word word = take_word(reader);
	const char *end = word.text + word.size;
	size_t decoded = 0;

	if (tw_find_word_end(word.text, end, &decoded) != end || decoded > room)
		return reject(reader);
	if (decoded == word.size)
		memcpy(to, word.text, decoded);
	else
		tw_decode(word.text, to, decoded);
	*size = decoded;
	return true;
}

static bool take_key(struct reader *reader, struct batch_job *job)
{
	if (!take_encoded(reader, reader->key, TIMEWHEEL_KEY_MAX, &job->key_size))
		return false;
	reader->key[job->key_size] = '\0';
	return (strlen(reader->key) == job->key_size && !parse_key(reader->key, true, &job->key)) ||
	       reject(reader);
}

static bool take_state(struct reader *reader, struct batch_job *job)
{
	struct word word = take_word(reader);

	job->state = TIMEWHEEL_STATE_DEAD;
	return word_is(word, "dead") || reject_unknown(reader, "state", word);
}

static bool take_series_flags(struct reader *reader, __u64 *flags)
{
	struct word word = take_word(reader);

	*flags = word_is(word, "open") ? TIMEWHEEL_SERIES_OPEN :
		 word_is(word, "last") ? TIMEWHEEL_SERIES_LAST : 0;
	return *flags || reject_unknown(reader, "state of a series", word);
}

/* Checks it as the wheel will. The rule is not read, so a zone that we lack loses nothing. */
static bool make_series(struct reader *reader, const __u64 *values, unsigned int seen,
			struct batch_job *job)
{
	struct tw_stored_series *series = &reader->series;
	bool has_zone = seen & 1U << ZONE;

	series->head = (struct timewheel_series){
		.first_ns = values[DEADLINE],
		.due_ns = values[UNTIL],
		.next_ns = values[NEXT],
		.count = values[OCCURRENCES],
		.flags = values[SERIES],
		.rule_size = reader->cron_size + (has_zone ? 1 + reader->zone_size : 0),
	};
	if (!(seen & 1U << CRON) || values[PERIOD] || values[DELAY] ||
	    tw_request_add_series(&(struct tw_request){}, &series->head))
		return reject(reader);
	series->rule[reader->cron_size] = '\0';
	if (has_zone)
		memcpy(series->rule + reader->cron_size + 1, reader->zone, reader->zone_size);
	series->rule[series->head.rule_size] = '\0';
	job->series = &series->head;
	return true;
}

static bool take_value(struct reader *reader, unsigned int field, struct batch_job *job,
		       __u64 *number)
{
	switch (field) {
	case KEY:
		return take_key(reader, job);
	case PAYLOAD:
		job->payload = reader->payload;
		return take_encoded(reader, reader->payload, TIMEWHEEL_PAYLOAD_MAX,
				    &job->payload_size);
	case STATE:
		return take_state(reader, job);
	case CRON:
		return take_encoded(reader, reader->series.rule, TIMEWHEEL_RULE_MAX,
				    &reader->cron_size);
	case ZONE:
		return take_encoded(reader, reader->zone, sizeof(reader->zone), &reader->zone_size);
	case SERIES:
		return take_series_flags(reader, number);
	default:
		return take_number(reader, timer_fields[field].most, number);
	}
}

static bool take_timer_by_name(struct reader *reader, struct batch_timer *timer)
{
	__u64 values[NR_TIMER_FIELDS] = {};
	struct batch_job *job = timer->job;
	unsigned int seen = 0, field;

	while (reader->next)
		if (!find_field(reader, take_until(reader, '='), timer_fields, NR_TIMER_FIELDS,
				&seen, &field) ||
		    !(reader->next || reject(reader)) ||
		    !take_value(reader, field, job, &values[field]))
			return false;
	if (!job->key || !(seen & 1U << DEADLINE) || (job->state && values[PERIOD]) ||
	    (values[ATTEMPT] && !values[COUNT]) || (values[DUE] && values[DUE] < values[DEADLINE]))
		return reject(reader);

	timer->when_ns = values[DEADLINE];
	timer->period_ns = values[PERIOD];
	timer->data = values[DATA];
	timer->flags |= values[DELAY] ? TIMEWHEEL_CONVERT_ONCE : 0;
	job->due_ns = values[DUE];
	job->count = values[COUNT];
	job->attempt = values[ATTEMPT];
	return !(seen >> CRON) || make_series(reader, values, seen, job);
}

static bool take_timer_by_place(struct reader *reader, struct batch_timer *timer)
{
	return take_number(reader, UINT64_MAX, &timer->id) &&
	       take_number(reader, INT64_MAX, &timer->when_ns) &&
	       take_number(reader, TIMEWHEEL_HORIZON_NS, &timer->period_ns) &&
	       take_number(reader, UINT64_MAX, &timer->data) && line_is_over(reader);
}

static bool take_end(struct reader *reader, size_t timers)
{
	__u64 count = 0, crc = 0;

	if (!take_number(reader, UINT64_MAX, &count) || !take_number(reader, UINT32_MAX, &crc) ||
	    !line_is_over(reader))
		return false;
	if (count != timers || crc != crc_before_line(reader))
		return fault_at(reader->fault, 0, "the file is damaged: its checksum does not fit");
	reader->line++;
	return getc(reader->file) == EOF || reject(reader);
}

static bool read_all(struct reader *reader, struct saved *saved)
{
	__u64 format = 0;
	struct word name;

	if (!read_number(reader, SAVED_MAGIC, UINT64_MAX, &format))
		return false;
	if (!format)
		return reject(reader);
	if (format > NEWEST_FORMAT)
		return fault_at(reader->fault, 1, "format %llu needs a later timewheel", format);
	if (!read_first_settings(reader, saved) || !read_line(reader))
		return false;
	name = take_word(reader);
	if (format > 1 && !read_further_settings(reader, saved, &name))
		return false;

	for (; word_is(name, "timer"); name = take_word(reader)) {
		struct batch_job job = {};
		struct batch_timer timer = {
			.job = format > 1 ? &job : NULL,
			.line = reader->line,
			.flags = TIMEWHEEL_WALL_CLOCK,
		};

		if (!(format > 1 ? take_timer_by_name : take_timer_by_place)(reader, &timer) ||
		    !batch_add(&saved->batch, &timer, reader->fault) || !read_line(reader))
			return false;
	}
	return (word_is(name, "end") || reject(reader)) && take_end(reader, saved->batch.count) &&
	       batch_check_keys(&saved->batch, reader->fault);
}

bool saved_read(FILE *file, struct saved *saved, struct fault *fault)
{
	static struct reader reader;

	reader.file = file;
	reader.fault = fault;
	reader.line = 0;
	reader.crc = 0;
	return read_all(&reader, saved);
}
