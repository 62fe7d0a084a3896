// SPDX-License-Identifier: MIT
#include <glib.h>
#include <stdlib.h>

#include "cli/formats/batch.h"
#include "engine/words.h"

static bool no_memory(struct fault *fault, uint32_t line)
{
	return fault_at(fault, line, "there is no memory for more timers");
}

static bool grow(struct batch *batch)
{
	size_t capacity = batch->capacity ? 2 * batch->capacity : 1024;
	void *timers = reallocarray(batch->timers, capacity, sizeof(*batch->timers));

	if (timers) {
		batch->timers = timers;
		batch->capacity = capacity;
	}
	return timers;
}

/* Gives @timer a copy of its job, in one allocation. */
static bool copy_job(struct batch_timer *timer)
{
	const struct batch_job *job = timer->job;
	size_t key_size = job->key_size, series_bytes = series_size(job->series);
	char *bytes;

	if (key_size && tw_key_is_number(job->key, key_size, &timer->id))
		key_size = 0;
	timer->job = NULL;
	if (!key_size && !job->payload_size && !job->due_ns && !job->count && !job->state &&
	    !job->series)
		return true;
	timer->job = malloc(sizeof(*job) + series_bytes + key_size + 1 + job->payload_size);
	if (!timer->job)
		return false;

	bytes = (char *)(timer->job + 1) + series_bytes;
	*timer->job = *job;
	if (job->series)
		timer->job->series = memcpy(timer->job + 1, job->series, series_bytes);
	timer->job->key_size = key_size;
	timer->job->key = key_size ? memcpy(bytes, job->key, key_size) : NULL;
	bytes[key_size] = '\0';
	timer->job->payload = bytes + key_size + 1;
	if (job->payload_size)
		memcpy(bytes + key_size + 1, job->payload, job->payload_size);
	return true;
}

bool batch_add(struct batch *batch, const struct batch_timer *timer, struct fault *fault)
{
	if (batch->count == batch->capacity && !grow(batch))
		return no_memory(fault, timer->line);
	batch->timers[batch->count] = *timer;
	if (timer->job && !copy_job(&batch->timers[batch->count]))
		return no_memory(fault, timer->line);
	batch->count++;
	return true;
}

const char *batch_key(const struct batch_timer *timer, struct id_digits *digits)
{
	if (batch_has_text_key(timer))
		return timer->job->key;
	*tw_put_number(digits->text, timer->id) = '\0';
	return digits->text;
}

/* The keys seen so far. Strangers choose them, so the hash has a secret. */
struct key_set {
	const struct batch_timer *timers;
	uint32_t *places;	/* an index into @timers plus 1, or 0 */
	size_t size;
	siphash_key_t secret;
	uint32_t byte_hashes[sizeof(uint64_t)][256];
};

static bool key_set_init(struct key_set *set, const struct batch *batch)
{
	set->timers = batch->timers;
	set->size = 2 * batch->count + 1;
	set->places = calloc(set->size, sizeof(*set->places));
	for (size_t i = 0; i < G_N_ELEMENTS(set->secret.key); i++)
		set->secret.key[i] = (u64)g_random_int() << 32 | g_random_int();
	for (size_t i = 0; i < G_N_ELEMENTS(set->byte_hashes); i++)
		for (size_t byte = 0; byte < 256; byte++)
			set->byte_hashes[i][byte] = g_random_int();
	return set->places;
}

/* Simple tabulation: far cheaper than SipHash, and random enough for linear probing. */
static uint32_t hash_id(const struct key_set *set, uint64_t id)
{
	uint32_t hash = 0;

#pragma GCC unroll 8
	for (size_t i = 0; i < sizeof(id); i++, id >>= 8)
		hash ^= set->byte_hashes[i][id & 0xff];
	return hash;
}

static bool have_same_key(const struct batch_timer *a, const struct batch_timer *b)
{
	if (batch_has_text_key(a) != batch_has_text_key(b))
		return false;
	return batch_has_text_key(a) ? strcmp(a->job->key, b->job->key) == 0 : a->id == b->id;
}

/* Where that key is, or else would go. */
static uint32_t *key_set_place(const struct key_set *set, const struct batch_timer *timer)
{
	u64 hash = batch_has_text_key(timer) ?
		   siphash(timer->job->key, timer->job->key_size, &set->secret) :
		   hash_id(set, timer->id);
	size_t at = hash % set->size;

	while (set->places[at] && !have_same_key(timer, &set->timers[set->places[at] - 1]))
		at = (at + 1) % set->size;
	return &set->places[at];
}

/* A second row would silently replace the first. */
bool batch_check_keys(struct batch *batch, struct fault *fault)
{
	struct key_set set;
	bool sound = key_set_init(&set, batch) || no_memory(fault, 0);

	for (size_t i = 0; sound && i < batch->count; i++) {
		const struct batch_timer *timer = &batch->timers[i];
		uint32_t *place = key_set_place(&set, timer);
		struct id_digits digits;

		if (*place)
			sound = fault_at(fault, timer->line, "id %s is also on line %u; a wheel "
					 "has one timer an id", batch_key(timer, &digits),
					 batch->timers[*place - 1].line);
		*place = i + 1;
	}
	free(set.places);
	return sound;
}

bool batch_drop_repeats(struct batch *batch, struct fault *fault)
{
	struct key_set set;
	size_t kept = 0;

	if (!key_set_init(&set, batch))
		return no_memory(fault, 0);
	for (size_t i = 0; i < batch->count; i++) {
		uint32_t *place = key_set_place(&set, &batch->timers[i]);

		if (*place)
			free(batch->timers[*place - 1].job);
		else
			*place = ++kept;
		batch->timers[*place - 1] = batch->timers[i];
	}
	batch->count = kept;
	free(set.places);
	return true;
}

void batch_drop_jobs(struct batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		g_clear_pointer(&batch->timers[i].job, free);
}

bool batch_has_jobs(const struct batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		if (batch->timers[i].job || batch->timers[i].flags & TIMEWHEEL_CONVERT_ONCE)
			return true;
	return false;
}

void batch_free(struct batch *batch)
{
	batch_drop_jobs(batch);
	free(batch->timers);
	*batch = (struct batch){};
}
