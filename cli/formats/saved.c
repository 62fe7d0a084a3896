// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <zlib.h>

#include "cli/formats/numbers.h"
#include "cli/formats/saved.h"
#include "cli/formats/times.h"
#include "engine/words.h"

#define MAGIC		"timewheel-save"
#define FORMAT_VERSION	1
#define LINE_SIZE	128
#define MAX_WORDS	5

static uint32_t add_to_crc(uint32_t crc, const char *text)
{
	return crc32_z(crc, (const unsigned char *)text, strlen(text));
}

static __attribute__((format(printf, 3, 4)))
void write_line(FILE *file, uint32_t *crc, const char *format, ...)
{
	char line[LINE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	*crc = add_to_crc(*crc, line);
	fputs(line, file);
}

/* The caller checks the stream for errors. */
void saved_write(FILE *file, const struct saved *saved)
{
	const struct timewheel_settings *settings = &saved->settings;
	uint32_t crc = 0;

	write_line(file, &crc, MAGIC " %d\n", FORMAT_VERSION);
	write_line(file, &crc, "tick_ns %llu\nslots %u\n", settings->tick_ns, settings->slots);
	write_line(file, &crc, "clock %s\n", tw_clock_name(settings->clock));
	write_line(file, &crc, "max %llu\nlease_ns %llu\n", settings->max, settings->lease_ns);
	write_line(file, &crc, "owner %u\ngroup %u\nmode %o\n", saved->uid, saved->gid,
		   saved->mode);
	for (size_t i = 0; i < saved->batch.count; i++) {
		const struct batch_timer *timer = &saved->batch.timers[i];

		write_line(file, &crc, "timer %llu %llu %llu %llu\n", timer->id, timer->when_ns,
			   timer->period_ns, timer->data);
	}
	fprintf(file, "end %zu %u\n", saved->batch.count, crc);
}

struct reader {
	FILE *file;
	struct fault *fault;
	uint32_t line;
	uint32_t crc, crc_before_line;
	char text[LINE_SIZE];
	const char *words[MAX_WORDS];
	unsigned int nr_words;
};

static bool reject(struct reader *reader)
{
	if (reader->line == 1)
		return fault_at(reader->fault, 0, "this is not a file that 'timewheel save' wrote");
	return fault_at(reader->fault, reader->line, "the file is damaged here");
}

/* CRLF counts as LF, so that a copy made through Windows still opens. */
static bool read_line(struct reader *reader)
{
	char *text = reader->text;
	size_t length;

	reader->line++;
	if (!fgets(text, sizeof(reader->text), reader->file))
		*text = '\0';
	if (ferror(reader->file))
		return fault_at(reader->fault, 0, "cannot read it: %s", strerror(errno));
	length = strcspn(text, "\r\n");
	if (strcmp(text + length, "\n") != 0 && strcmp(text + length, "\r\n") != 0)
		return feof(reader->file) && reader->line > 1 ?
		       fault_at(reader->fault, reader->line, "the file is cut short here") :
		       reject(reader);

	text[length] = '\0';
	reader->crc_before_line = reader->crc;
	reader->crc = add_to_crc(add_to_crc(reader->crc, text), "\n");
	for (reader->nr_words = 0; text && reader->nr_words < MAX_WORDS; reader->nr_words++)
		reader->words[reader->nr_words] = strsep(&text, " ");
	return !text || reject(reader);
}

static bool line_is(const struct reader *reader, const char *key, unsigned int values)
{
	return reader->nr_words == values + 1 && strcmp(reader->words[0], key) == 0;
}

static bool read_value(struct reader *reader, const char *key)
{
	return read_line(reader) && (line_is(reader, key, 1) || reject(reader));
}

static bool number_in(struct reader *reader, unsigned int word, uint64_t most, __u64 *value)
{
	uint64_t number;

	if (parse_number(reader->words[word], &number) || number > most)
		return reject(reader);
	*value = number;
	return true;
}

static bool read_number(struct reader *reader, const char *key, uint64_t most, __u64 *value)
{
	return read_value(reader, key) && number_in(reader, 1, most, value);
}

static bool read_settings(struct reader *reader, struct saved *saved)
{
	struct timewheel_settings *settings = &saved->settings;
	__u64 version = 0, slots = 0, uid = 0, gid = 0, digits = 0;

	if (!read_number(reader, MAGIC, UINT64_MAX, &version))
		return false;
	if (version != FORMAT_VERSION)
		return fault_at(reader->fault, 1, "format %llu needs a later timewheel", version);
	if (!read_number(reader, "tick_ns", TIMEWHEEL_TICK_MAX_NS, &settings->tick_ns) ||
	    !read_number(reader, "slots", TIMEWHEEL_SLOTS_MAX, &slots) ||
	    !read_value(reader, "clock") ||
	    !(parse_clock(reader->words[1], &settings->clock) || reject(reader)) ||
	    !read_number(reader, "max", TIMEWHEEL_TIMERS_MAX, &settings->max) ||
	    !read_number(reader, "lease_ns", TIMEWHEEL_HORIZON_NS, &settings->lease_ns) ||
	    !read_number(reader, "owner", UINT32_MAX, &uid) ||
	    !read_number(reader, "group", UINT32_MAX, &gid) ||
	    !read_number(reader, "mode", 777, &digits))
		return false;
	if (strpbrk(reader->words[1], "89"))
		return reject(reader);

	settings->slots = slots;
	saved->uid = uid;
	saved->gid = gid;
	saved->mode = digits / 100 << 6 | digits / 10 % 10 << 3 | digits % 10;
	return true;
}

static bool read_end(struct reader *reader, size_t timers)
{
	__u64 count = 0, crc = 0;

	if (!line_is(reader, "end", 2))
		return reject(reader);
	if (!number_in(reader, 1, UINT64_MAX, &count) || !number_in(reader, 2, UINT32_MAX, &crc))
		return false;
	if (count != timers || crc != reader->crc_before_line)
		return fault_at(reader->fault, 0, "the file is damaged: its checksum does not fit");
	reader->line++;
	return getc(reader->file) == EOF || reject(reader);
}

bool saved_read(FILE *file, struct saved *saved, struct fault *fault)
{
	struct reader reader = { .file = file, .fault = fault };

	if (!read_settings(&reader, saved))
		return false;
	while (read_line(&reader)) {
		struct batch_timer timer = { .flags = TIMEWHEEL_WALL_CLOCK, .line = reader.line };

		if (!line_is(&reader, "timer", 4))
			return read_end(&reader, saved->batch.count) &&
			       batch_check_ids(&saved->batch, fault);
		if (!number_in(&reader, 1, UINT64_MAX, &timer.id) ||
		    !number_in(&reader, 2, INT64_MAX, &timer.when_ns) ||
		    !number_in(&reader, 3, TIMEWHEEL_HORIZON_NS, &timer.period_ns) ||
		    !number_in(&reader, 4, UINT64_MAX, &timer.data) ||
		    !batch_add(&saved->batch, &timer, fault))
			return false;
	}
	return false;
}
