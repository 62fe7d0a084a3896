// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/vocabulary.h"
#include "store/sql.h"
#include "store/text_formats.h"

#define MAGIC		"timewheel-save"
/* A key, a rule and a payload with every byte encoded, and the other fields. */
#define LINE_SIZE	(3 * (TIMEWHEEL_KEY_MAX + TIMEWHEEL_RULE_MAX + TIMEWHEEL_PAYLOAD_MAX) + 512)

/* Each range ends where the next begins. */
enum field {
	/* The settings that every file has, and those that format 2 may add. */
	TICK, SLOTS, CLOCK, MAX_TIMERS, LEASE, OWNER, GROUP, MODE,
	MAX_BYTES, ATTEMPTS, BACKOFF, BACKOFF_MAX, PAUSED,
	/* A timer in format 1, in this order; what format 2 may add; and a series. */
	KEY, DEADLINE, PERIOD, DATA,
	PAYLOAD, DUE, COUNT, ATTEMPT, STATE, DELAY,
	CRON, ZONE, UNTIL, OCCURRENCES, NEXT, SERIES,
	NR_FIELDS
};

static const struct {
	const char *name;
	uint64_t most;		/* 0 if it is no decimal number */
} fields[NR_FIELDS] = {
	[TICK] = { "tick_ns", UINT64_MAX },
	[SLOTS] = { "slots", UINT32_MAX },
	[CLOCK] = { "clock" },
	[MAX_TIMERS] = { "max", UINT64_MAX },
	[LEASE] = { "lease_ns", UINT64_MAX },
	[OWNER] = { "owner", UINT32_MAX },
	[GROUP] = { "group", UINT32_MAX },
	[MODE] = { "mode" },
	[MAX_BYTES] = { "max_bytes", UINT64_MAX },
	[ATTEMPTS] = { "attempts", UINT32_MAX },
	[BACKOFF] = { "backoff_ns", UINT64_MAX },
	[BACKOFF_MAX] = { "backoff_max_ns", UINT64_MAX },
	[PAUSED] = { "paused", 1 },
	[KEY] = { "key" },
	[DEADLINE] = { "deadline_ns", INT64_MAX },
	[PERIOD] = { "period_ns", TIMEWHEEL_HORIZON_NS },
	[DATA] = { "data", UINT64_MAX },
	[PAYLOAD] = { "payload" },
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

/* The fields of the settings, or of one timer. One that is left out is 0. */
struct values {
	uint32_t seen;		/* a bit for each */
	uint64_t of[NR_FIELDS];	/* for a key, a payload, a rule or a zone: its size */
};

/* The first failure stays in the store, and ends the reading. */
struct reader {
	struct store *store;
	FILE *file;
	uint64_t format;
	unsigned int line;
	uint32_t crc, crc_before_line;
	char *rest;		/* of the line; NULL after its last word */
	char text[LINE_SIZE];
	char key[TIMEWHEEL_KEY_MAX + 1], payload[TIMEWHEEL_PAYLOAD_MAX + 1];
	char zone[TIMEWHEEL_RULE_MAX + 1];
	struct series_and_rule series;
};

static void require(struct reader *reader, bool sound)
{
	if (!sound && reader->line == 1)
		store_fail(reader->store, EUCLEAN, "it is not a file that 'timewheel save' wrote");
	else if (!sound)
		store_fail(reader->store, EUCLEAN, "line %u: the file is damaged here",
			   reader->line);
}

static void refuse_unknown(struct reader *reader, const char *kind, const char *word)
{
	store_fail(reader->store, EUCLEAN, "line %u: unknown %s '%.40s': the file is damaged",
		   reader->line, kind, word);
}

static const char *take_word(struct reader *reader)
{
	return strsep(&reader->rest, " ") ?: "";
}

static uint64_t number_in(struct reader *reader, const char *word, uint64_t most)
{
	uint64_t number;

	require(reader, tw_read_number(word, &number) && number <= most);
	return number;
}

/* Returns its first word. CRLF counts as LF, so that a copy made through Windows still opens. */
static const char *read_line(struct reader *reader)
{
	char *text = reader->text, *end;

	require(reader, !reader->rest);
	reader->line++;
	end = fgets(text, LINE_SIZE, reader->file) ? strchr(text, '\n') : NULL;
	if (ferror(reader->file))
		store_fail(reader->store, EUCLEAN, "%s", strerror(errno));
	if (!end && feof(reader->file) && reader->line > 1)
		store_fail(reader->store, EUCLEAN, "line %u: the file is cut short here",
			   reader->line);
	require(reader, end);
	if (!end || reader->store->error)
		return "";

	if (end > text && end[-1] == '\r')
		*--end = '\n';
	reader->crc_before_line = reader->crc;
	reader->crc = crc32_z(reader->crc, (const unsigned char *)text, end + 1 - text);
	*end = '\0';
	reader->rest = text;
	return take_word(reader);
}

/* Returns the size, and adds a NUL. */
static size_t decode(struct reader *reader, const char *word, char *to, size_t most)
{
	g_autoptr(GBytes) bytes = g_uri_unescape_bytes(word, -1, NULL, NULL);
	size_t size = bytes ? g_bytes_get_size(bytes) : 0;

	require(reader, bytes && size <= most);
	size = MIN(size, most);
	if (size)
		memcpy(to, g_bytes_get_data(bytes, NULL), size);
	to[size] = '\0';
	return size;
}

static uint64_t value_of(struct reader *reader, enum field field, const char *word)
{
	guint64 mode = 0;
	uint32_t clock;

	switch (field) {
	case CLOCK:
		if (!tw_read_clock_name(word, &clock))
			refuse_unknown(reader, "clock", word);
		return clock;
	case MODE:
		require(reader, g_ascii_string_to_unsigned(word, 8, 0, 0777, &mode, NULL));
		return mode;
	case KEY:
		return decode(reader, word, reader->key, TIMEWHEEL_KEY_MAX);
	case PAYLOAD:
		return decode(reader, word, reader->payload, TIMEWHEEL_PAYLOAD_MAX);
	case CRON:
		return decode(reader, word, reader->series.rule, TIMEWHEEL_RULE_MAX);
	case ZONE:
		return decode(reader, word, reader->zone, TIMEWHEEL_RULE_MAX);
	case STATE:
		if (strcmp(word, "dead") != 0)
			refuse_unknown(reader, "state", word);
		return TIMEWHEEL_STATE_DEAD;
	case SERIES:
		if (strcmp(word, "open") != 0 && strcmp(word, "last") != 0)
			refuse_unknown(reader, "state of a series", word);
		return strcmp(word, "open") == 0 ? TIMEWHEEL_SERIES_OPEN : TIMEWHEEL_SERIES_LAST;
	default:
		return number_in(reader, word, fields[field].most);
	}
}

static bool has(const struct values *values, enum field field)
{
	return values->seen >> field & 1;
}

/* @name is that of a field from @field on, and before @end. */
static void take_field(struct reader *reader, struct values *values, const char *name,
		       const char *word, enum field field, enum field end)
{
	while (field < end && strcmp(name, fields[field].name) != 0)
		field++;
	if (field == end) {
		refuse_unknown(reader, "field", name);
		return;
	}
	require(reader, !has(values, field));
	values->seen |= 1U << field;
	values->of[field] = value_of(reader, field, word);
}

/* Returns the first word of the line after them. */
static const char *read_settings(struct reader *reader, struct stored_wheel *wheel)
{
	struct values values = {};
	const uint64_t *of = values.of;
	const char *name;

	for (enum field field = TICK; field < MAX_BYTES; field++) {
		require(reader, strcmp(read_line(reader), fields[field].name) == 0);
		values.of[field] = value_of(reader, field, take_word(reader));
	}
	for (name = read_line(reader); reader->format > 1 && !reader->store->error &&
	     strcmp(name, "timer") != 0 && strcmp(name, "end") != 0; name = read_line(reader))
		take_field(reader, &values, name, take_word(reader), MAX_BYTES, KEY);

	wheel->paused = of[PAUSED];
	wheel->plan = (struct timewheel_create){
		.settings = {
			.tick_ns = of[TICK], .slots = of[SLOTS], .clock = of[CLOCK],
			.max = of[MAX_TIMERS], .max_bytes = of[MAX_BYTES], .lease_ns = of[LEASE],
			.attempts = of[ATTEMPTS], .backoff_ns = of[BACKOFF],
			.backoff_max_ns = of[BACKOFF_MAX],
		},
		.uid = of[OWNER], .gid = of[GROUP], .mode = of[MODE],
	};
	if (tw_complete_settings(&wheel->plan.settings))
		store_fail(reader->store, EUCLEAN, "it is damaged: its settings are out of range");
	wheel->plan.settings.max_bytes = of[MAX_BYTES];
	return name;
}

static const struct timewheel_series *make_series(struct reader *reader,
						  const struct values *values)
{
	struct series_and_rule *series = &reader->series;
	const uint64_t *of = values->of;

	series->head = (struct timewheel_series){
		.first_ns = (int64_t)of[DEADLINE],
		.due_ns = (int64_t)of[UNTIL],
		.next_ns = (int64_t)of[NEXT],
		.count = of[OCCURRENCES],
		.flags = of[SERIES],
		.rule_size = of[CRON] + has(values, ZONE) + of[ZONE],
	};
	require(reader, has(values, CRON) && !of[PERIOD] && !of[DELAY] &&
		tw_is_sound_series(&series->head));
	if (has(values, ZONE) && !reader->store->error)
		memcpy(series->rule + of[CRON] + 1, reader->zone, of[ZONE] + 1);
	return &series->head;
}

static void take_by_place(struct reader *reader, struct values *values)
{
	values->of[KEY] = snprintf(reader->key, sizeof(reader->key), "%" PRIu64,
				   number_in(reader, take_word(reader), UINT64_MAX));
	for (enum field field = DEADLINE; field < PAYLOAD; field++)
		values->of[field] = value_of(reader, field, take_word(reader));
}

static void take_by_name(struct reader *reader, struct values *values)
{
	const uint64_t *of = values->of;

	while (reader->rest && !reader->store->error) {
		const char *name = strsep(&reader->rest, "=");

		require(reader, reader->rest);
		take_field(reader, values, name, take_word(reader), KEY, NR_FIELDS);
	}
	require(reader, has(values, KEY) && has(values, DEADLINE) &&
		strlen(reader->key) == of[KEY] && !tw_fault_of_key(reader->key));
	require(reader, !(of[STATE] && of[PERIOD]) && (of[COUNT] || !of[ATTEMPT]) &&
		(!of[DUE] || of[DUE] >= of[DEADLINE]));
}

static void take_timer(struct reader *reader)
{
	struct values values = {};
	const uint64_t *of = values.of;
	struct timewheel_job job;
	struct timer_row row;

	(reader->format == 1 ? take_by_place : take_by_name)(reader, &values);
	job = (struct timewheel_job){
		.key = reader->key,
		.payload = reader->payload,
		.payload_size = of[PAYLOAD],
		.deadline_ns = (int64_t)of[DEADLINE],
		.due_ns = (int64_t)(of[DUE] ?: of[DEADLINE]),
		.period_ns = of[PERIOD],
		.data = of[DATA],
		.count = of[COUNT],
		.attempt = of[ATTEMPT],
		.state = of[STATE],
		.flags = of[DELAY] ? 0 : TIMEWHEEL_RECORD_WALL,
		.series = values.seen >> CRON ? make_series(reader, &values) : NULL,
	};
	if (reader->store->error)
		return;
	timer_row_make(&row, &reader->store->found, &job);
	if (!store_add(reader->store, &row))
		store_fail(reader->store, EUCLEAN, "line %u: id %s is also on an earlier line",
			   reader->line, job.key);
}

static void take_end(struct reader *reader, uint64_t timers)
{
	uint64_t count = number_in(reader, take_word(reader), UINT64_MAX);
	uint64_t crc = number_in(reader, take_word(reader), UINT32_MAX);

	require(reader, !reader->rest);
	if (count != timers || crc != reader->crc_before_line)
		store_fail(reader->store, EUCLEAN, "it is damaged: its checksum does not fit");
	reader->line++;
	require(reader, getc(reader->file) == EOF);
}

bool is_in_text_format(int fd)
{
	char start[sizeof(MAGIC)] = "";

	return pread(fd, start, strlen(MAGIC), 0) > 0 && strcmp(start, MAGIC) == 0;
}

int store_open_text(struct store *store, FILE *file)
{
	struct stored_wheel *wheel = &store->found;
	struct reader *reader;
	uint64_t timers = 0;
	const char *name;

	if (store_open_scratch(store) || store_create_tables(store))
		return -store->error;
	reader = g_new0(struct reader, 1);
	reader->store = store;
	reader->file = file;
	require(reader, strcmp(read_line(reader), MAGIC) == 0);
	reader->format = number_in(reader, take_word(reader), UINT64_MAX);
	require(reader, reader->format);
	if (reader->format > 2)
		store_fail(store, EUCLEAN, "format %" PRIu64 " needs a later timewheel",
			   reader->format);

	for (name = read_settings(reader, wheel); strcmp(name, "timer") == 0; timers++) {
		take_timer(reader);
		name = read_line(reader);
	}
	require(reader, strcmp(name, "end") == 0);
	take_end(reader, timers);
	g_free(reader);
	store->has_wheel = true;
	store->error = -store_commit(store, wheel);
	return -store->error;
}
