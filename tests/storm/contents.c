// SPDX-License-Identifier: MIT
/* A job's key follows from its id and its payload from its serial, so anyone can check both. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "storm.h"

/* A quarter are numbers. The others begin with the id, and have every length up to the limit. */
const char *contents_key(uint64_t id, char key[KEY_SIZE])
{
	size_t length = sprintf(key, "%" PRIu64, id), wanted = scramble(id) % KEY_SIZE;

	if (id % 4 == 0)
		return key;
	length = stpcpy(key + length, " \xc3\xa9%") - key;
	for (; length < wanted; length++)
		key[length] = (char)(' ' + (id + length) % 95);
	key[length] = '\0';
	return key;
}

/* Most lie about the size at which a payload becomes a blob. */
static size_t payload_size(uint64_t serial)
{
	uint64_t kind = scramble(serial) >> 58, size = scramble(serial) >> 20;

	if (kind < 16)
		return 0;
	return kind == 16 ? TIMEWHEEL_PAYLOAD_MAX : size % (kind < 20 ? 5 * 4096 : 600);
}

size_t contents_payload(uint64_t serial, uint64_t payload[PAYLOAD_WORDS])
{
	size_t size = payload_size(serial);

	for (size_t i = 0; i * sizeof(*payload) < size; i++)
		payload[i] = scramble(serial << 16 | i);
	return size;
}

size_t contents_stored_bytes(uint64_t id, uint64_t serial)
{
	char key[KEY_SIZE];

	return (id % 4 ? strlen(contents_key(id, key)) : 0) + payload_size(serial);
}

/* Gives a @request that goes by id its key, and a set its payload. */
void contents_fill(struct timewheel_job_request *request, char key[KEY_SIZE],
		   uint64_t payload[PAYLOAD_WORDS])
{
	request->key = contents_key(request->id, key);
	request->id = 0;
	if (request->op == TIMEWHEEL_OP_SET || request->op == TIMEWHEEL_OP_RESTORE) {
		request->payload = payload;
		request->payload_size = contents_payload(request->data, payload);
	}
}

/* Checks every byte, and gives @job the id that its key stands for. */
void contents_check(struct timewheel_job *job)
{
	uint64_t payload[PAYLOAD_WORDS];
	char key[KEY_SIZE];

	require(job->has_id || !job->id);
	job->id = strtoull(job->key, NULL, 10);
	require(strcmp(job->key, contents_key(job->id, key)) == 0);
	require(job->payload_size == contents_payload(job->data, payload));
	require(memcmp(job->payload, payload, job->payload_size) == 0);
	require(((const char *)job->payload)[job->payload_size] == '\0');
}
