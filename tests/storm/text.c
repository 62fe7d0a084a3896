// SPDX-License-Identifier: MIT
/*
 * Jobs in text, which is written and read in pieces of any size, through a file for each
 * thread. Every job must come once, with all its bytes, and take its ack.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "storm.h"

#define NODE		"/dev/timewheels/text"
#define PAIRS		2	/* of a writer and a reader */
#define JOBS		300
#define LINE_SIZE	(3 * (KEY_SIZE + TIMEWHEEL_PAYLOAD_MAX) + 256)

static atomic_uint serials;
static atomic_bool has_come[JOBS];
static sem_t acked;

static size_t any_piece(unsigned int *seed)
{
	return 1 + below(seed, 2 << below(seed, 14));
}

static char *encode(char *to, const void *bytes, size_t size)
{
	for (const unsigned char *byte = bytes; size--; byte++) {
		if (*byte > ' ' && *byte != '#' && *byte != '%' && *byte != 0x7f) {
			*to++ = (char)*byte;
		} else {
			*to++ = '%';
			*to++ = "0123456789abcdef"[*byte / 16];
			*to++ = "0123456789ABCDEF"[*byte % 16];
		}
	}
	return to;
}

/* In place, with a NUL after it. Returns the size. */
static size_t decode(char *word)
{
	char *to = word;

	for (const char *at = word; *at; at++) {
		require(*at > ' ' && *at < 0x7f && *at != '#');
		*to = *at;
		if (*at == '%') {
			require(at[1] && at[2]);
			*to = (char)strtol((char[]){ at[1], at[2], '\0' }, NULL, 16);
			at += 2;
		}
		to++;
	}
	*to = '\0';
	return to - word;
}

static void write_in_pieces(int fd, const char *at, const char *end, unsigned int *seed)
{
	while (at < end) {
		size_t most = below(seed, 4) ? any_piece(seed) : SIZE_MAX;
		size_t size = MIN(most, (size_t)(end - at));

		require(write(fd, at, size) == size);
		at += size;
	}
}

static char *put_set(char *to, uint64_t serial, unsigned int *seed)
{
	uint64_t payload[PAYLOAD_WORDS];
	size_t size = contents_payload(serial, payload);
	char key[KEY_SIZE];

	contents_key(serial, key);
	to = encode(stpcpy(to, "set "), key, strlen(key));
	to += sprintf(to, " %uus new data=%" PRIu64, below(seed, 20000), serial);
	if (size)
		to = encode(stpcpy(to, " payload="), payload, size);
	return stpcpy(to, below(seed, 4) ? "\n" : " # a comment\r\n");
}

/* Two lines at a time, so that a piece may hold the end of one and the start of the next. */
static void *write_jobs(void *seed)
{
	int fd = open(NODE, O_WRONLY);
	char text[2 * LINE_SIZE];
	unsigned int serial;

	while ((serial = atomic_fetch_add(&serials, 2)) < JOBS)
		write_in_pieces(fd, text, put_set(put_set(text, serial, seed), serial + 1, seed),
				seed);
	require(close(fd) == 0);
	return NULL;
}

/* Returns false once the wheel is destroyed. */
static bool read_line(int fd, char line[LINE_SIZE], unsigned int *seed)
{
	size_t length = 0;

	do {
		size_t most = any_piece(seed);
		ssize_t size = read(fd, line + length, MIN(most, LINE_SIZE - length));

		if (size < 0 && errno == ENODEV && !length)
			return false;
		require(size > 0);
		length += size;
	} while (line[length - 1] != '\n');
	line[length - 1] = '\0';
	return true;
}

/* Takes the next word of *@line, which must begin with @name, and returns the rest of it. */
static char *field(char **line, const char *name)
{
	char *word = strsep(line, " ");

	require(word && strncmp(word, name, strlen(name)) == 0);
	return word + strlen(name);
}

static void handle(int fd, char *line, unsigned int *seed)
{
	char ack[3 * KEY_SIZE + 64], *key = field(&line, ""), *receipt, *payload;
	struct timewheel_job job = { .key = key, .payload = "" };
	int size;

	job.data = strtoull(field(&line, "data="), NULL, 10);
	require(strcmp(field(&line, "count="), "1") == 0);
	receipt = field(&line, "receipt=");
	require(strcmp(field(&line, "attempt="), "1") == 0);
	size = snprintf(ack, sizeof(ack), "ack %s receipt=%s existing\n", key, receipt);
	if (line) {
		payload = field(&line, "payload=");
		job.payload = payload;
		job.payload_size = decode(payload);
	}
	decode(key);
	contents_check(&job);
	require(!line && job.id == job.data && job.id < JOBS);
	require(!atomic_exchange(&has_come[job.id], true));
	write_in_pieces(fd, ack, ack + size, seed);
}

static void *read_jobs(void *seed)
{
	int fd = open(NODE, O_RDWR);
	char line[LINE_SIZE];

	/* The other reader may have done all the work already. */
	if (fd < 0 && serials >= JOBS)
		return NULL;
	while (read_line(fd, line, seed)) {
		handle(fd, line, seed);
		tally(TEXT_JOBS, 1);
		sem_post(&acked);
	}
	return NULL;
}

void text_scene(unsigned int seed)
{
	struct timewheel_settings settings = { .lease_ns = TIMEWHEEL_HOUR };
	pthread_t writers[PAIRS], readers[PAIRS];
	unsigned int seeds[PAIRS][2];
	struct timewheel_status status;
	struct timewheel *wheel;

	require(timewheel_create_named("text", &settings, 0, 0, 0) == 0);
	require(timewheel_open_named(&wheel, "text", READ_WRITE) == 0);
	sem_init(&acked, 0, 0);
	for (int i = 0; i < PAIRS; i++) {
		seeds[i][0] = rand_r(&seed);
		seeds[i][1] = rand_r(&seed);
		readers[i] = thread_start(read_jobs, &seeds[i][0]);
		writers[i] = thread_start(write_jobs, &seeds[i][1]);
	}
	for (int i = 0; i < PAIRS; i++)
		pthread_join(writers[i], NULL);
	for (int i = 0; i < JOBS; i++)
		require(sem_wait(&acked) == 0);

	require(timewheel_describe(wheel, &status) == 0);
	require(status.counters.acked == JOBS && !status.counters.stored_bytes);
	require(timewheel_destroy_named("text", TIMEWHEEL_DESTROY_FORCE) == 0);
	for (int i = 0; i < PAIRS; i++)
		pthread_join(readers[i], NULL);
}
