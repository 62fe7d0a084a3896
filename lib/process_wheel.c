// SPDX-License-Identifier: MIT
/* What any host of an engine in user space does: it makes one, and fetches memory for it. */
#include <sys/random.h>
#include <unistd.h>

#include "engine/settings.h"
#include "engine/tuning.h"
#include "process_wheel.h"

/* Completes @settings, and gets rings for them. */
int tw_process_prepare_rings(u32 kind, struct timewheel_settings *settings, void **rings)
{
	int err = tw_settings_complete(settings);

	if (err)
		return err;
	*rings = malloc(tw_engine_rings_bytes(kind, settings));
	return *rings ? 0 : -ENOMEM;
}

int tw_process_wheel_new(struct process_wheel **made, u32 kind, struct timewheel_settings settings,
			 unsigned int flags)
{
	struct process_wheel *own;
	struct tw_secrets secrets;
	void *rings;
	int fd, err;

	if (getentropy(&secrets, sizeof(secrets)))
		return -errno;
	err = tw_process_prepare_rings(kind, &settings, &rings);
	if (err)
		return err;
	own = malloc(sizeof(*own));
	if (!own) {
		free(rings);
		return -ENOMEM;
	}
	*own = (struct process_wheel){
		.turnstile.queue = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.clocks.manual = flags & TIMEWHEEL_OPEN_MANUAL_CLOCK,
		.clocks.manual_wall_offset = tw_time_on(CLOCK_REALTIME),
	};
	fd = tw_alarm_open(&own->alarm, &own->clocks, flags);
	if (fd < 0) {
		free(own);
		free(rings);
		return fd;
	}

	own->wheel = (struct timewheel){ NULL, fd, own->clocks.manual };
	tw_blocks_init(&own->blocks);
	tw_engine_init(&own->engine, kind, &settings, rings, &secrets);
	own->engine.counters.bytes += sizeof(*own);
	*made = own;
	return 0;
}

void tw_process_wheel_free(struct process_wheel *own)
{
	struct tw_piece *spent;

	while ((spent = tw_engine_dismantle(&own->engine))) {
		if (spent->is_block)
			tw_blocks_free(&own->blocks, spent);
		else
			free(spent);
	}
	tw_blocks_destroy(&own->blocks);
	pthread_mutex_destroy(&own->lock);
	pthread_mutex_destroy(&own->turnstile.queue);
	close(own->wheel.fd);
	free(own);
}

int tw_process_grow(struct process_wheel *own, int need)
{
	void *block = need < TW_NEEDS_ARRAY ? tw_blocks_alloc(&own->blocks) : calloc(1, need);

	if (!block)
		return -ENOMEM;
	tw_engine_give_block(&own->engine, need, block);
	/* With rings for the wall clock, the alarm must follow its steps from now on. */
	if (need >= TW_NEEDS_ARRAY && own->engine.wall)
		tw_alarm_forget(&own->alarm);
	return 0;
}

/* With no memory the request goes on without. */
static void copy_error(struct tw_request *request, const char *text)
{
	void *memory = malloc(tw_request_error_bytes(request));

	if (!memory)
		return;
	tw_request_add_error(request, memory);
	memcpy(request->error->text, text, request->error->size);
	tw_error_trim(request->error);
}

/* Here a blob is its payload in one piece, after the engine's header. */
int tw_process_prepare(const struct tw_engine *engine, struct tw_request *request,
		       const struct timewheel_keyed_request *keyed)
{
	int err = tw_request_from(request, keyed);
	u32 bytes = sizeof(*request->blob) + request->payload_size;

	request->key.text = tw_pointer(keyed->key);
	request->payload = tw_pointer(keyed->payload);
	if (!err && keyed->series)
		err = tw_request_add_series(request, tw_pointer(keyed->series));
	err = err ?: tw_key_resolve(engine, &request->key, &request->plain.id);
	if (!err && request->error_size)
		copy_error(request, tw_pointer(keyed->error));
	if (err || !tw_request_needs_blob(request))
		return err;
	request->blob = malloc(bytes);
	if (!request->blob)
		return -ENOMEM;
	*request->blob = (struct tw_piece){ .bytes = bytes, .is_blob = true };
	memcpy(request->blob + 1, request->payload, request->payload_size);
	return 0;
}

int tw_process_tune(struct process_wheel *own, s64 caller_offset, struct timewheel_tuning *tuning)
{
	struct tw_throttle *spare = tw_tuning_may_throttle(tuning) ? malloc(sizeof(*spare)) : NULL;
	int err = -ENOMEM;

	if (spare || !tw_tuning_may_throttle(tuning))
		err = tw_tune(&own->engine, caller_offset, tuning, &spare);
	free(spare);
	return err;
}

/* Puts a record at the start of what is left of the buffer. */
int tw_process_put_record(const struct tw_record *record, struct timewheel_fetch *left)
{
	size_t size = record->head.size, error_at = size - tw_record_error_room(record), packed;
	char *to = tw_pointer(left->buffer);

	left->needed = size;
	if (size > left->size)
		return -EMSGSIZE;
	packed = tw_record_pack(record, to);
	if (record->blob)
		memset(mempcpy(to + packed, record->blob + 1, record->payload_bytes), 0,
		       error_at - packed - record->payload_bytes);
	if (error_at < size)
		memcpy(to + error_at, record->error, size - error_at);
	left->buffer += size;
	left->size -= size;
	return 0;
}
