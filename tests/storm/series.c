// SPDX-License-Identifier: MIT
/*
 * Series whose rule is a period, as a calendar would be too slow. Readers race to plan
 * them and give events up, a writer sets them again, and a mirror follows. Their events
 * must cover the occurrences with no gap or overlap, and none may be early.
 */
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "storm.h"

#define NR_SERIES	12
#define READERS		2
#define EVENTS		100	/* on each wheel */

struct ruled_series {
	struct timewheel_series head;
	int64_t period;
};

static struct progress {
	/* If each event starts where another ends, only the last end is left of this sum. */
	_Atomic uint64_t seams;
	/* Of the system clock, no later than its present occurrence began to wait. */
	atomic_uint steps;
} progress[NR_SERIES];

static struct timewheel *wheel;
static atomic_uint events;

static int64_t now(void)
{
	return timewheel_now(TIMEWHEEL_CLOCK_REALTIME);
}

static int64_t next_after(int64_t time, int64_t period)
{
	return (time / period + 1) * period;
}

/* From @first up to @due. */
static struct ruled_series occurrences(int64_t first, int64_t due, int64_t period)
{
	return (struct ruled_series){ {
		first, due, next_after(due, period), due / period - first / period + 1,
		.rule_size = sizeof(period)
	}, period };
}

static int submit(unsigned long command, const struct timewheel_keyed_request *request)
{
	return ioctl(timewheel_fd(wheel), command,
		     &(struct timewheel_submit){ (uintptr_t)request, 1 });
}

/* Returns the first occurrence, which counts only if the series is new. */
static int64_t set(uint64_t id, uint64_t serial)
{
	int64_t period = (int64_t)((id + 2) * 15 * TIMEWHEEL_MILLISECOND);
	int64_t first = next_after(now(), period);
	struct ruled_series series = occurrences(first, first, period);
	uint64_t payload[PAYLOAD_WORDS];
	char key[KEY_SIZE];

	require(submit(TIMEWHEEL_IOC_SUBMIT, &(struct timewheel_keyed_request){
		{ TIMEWHEEL_OP_SET, .data = serial }, (uintptr_t)contents_key(id, key),
		(uintptr_t)payload, strlen(key), contents_payload(serial, payload),
		.series = (uintptr_t)&series,
	}) == 1);
	return first;
}

static void plan(const struct timewheel_record *timer, const struct ruled_series *shown)
{
	int64_t due = shown->head.due_ns, time = now();
	struct ruled_series series;

	if (shown->head.flags == TIMEWHEEL_SERIES_OPEN)
		due = next_after(shown->head.next_ns, shown->period);
	series = occurrences(shown->head.due_ns, MAX(due, time), shown->period);
	/* It adds to the wheel's count, so that a wrong one shows in the event. */
	series.head.first_ns = shown->head.first_ns;
	series.head.count += shown->head.count - 1;
	require(submit(TIMEWHEEL_IOC_PLAN, &(struct timewheel_keyed_request){
		{ TIMEWHEEL_OP_PLAN, .id = timer->id }, (uintptr_t)key_of(timer),
		.key_size = timer->key_size, .series = (uintptr_t)&series,
	}) == 1);
	tally(PLANS, 1);
}

/* Returns whether that ended the event's occurrences. */
static bool answer(const struct timewheel_record *event, unsigned int *seed)
{
	static const uint16_t ops[] = {
		TIMEWHEEL_OP_ACK, TIMEWHEEL_OP_ACK, TIMEWHEEL_OP_RETRY, TIMEWHEEL_OP_BURY,
	};
	struct timewheel_job_request request = {
		ops[below(seed, ARRAY_SIZE(ops))], TIMEWHEEL_EXISTING, .id = id_of(event),
		.data = event->receipt,
	};
	int err;

	if (!event->receipt)
		return true;
	if (!below(seed, 8))
		return false;
	err = calls_send(&(struct calls){ wheel, true }, request);
	require(!err || err == -ENOENT);
	return !err && request.op == TIMEWHEEL_OP_ACK;
}

static void check_event(const struct timewheel_record *event, const struct ruled_series *series,
			unsigned int steps)
{
	const struct timewheel_series *head = &series->head;
	struct ruled_series wanted = occurrences(head->first_ns, head->due_ns, series->period);
	uint64_t payload[PAYLOAD_WORDS];

	require(head->due_ns <= clock_highest_since(steps, now()));
	require(event->count == wanted.head.count);
	require(event->payload_size == contents_payload(event->data, payload));
	require(memcmp(payload_of(event), payload, event->payload_size) == 0);
}

static void take(unsigned int *seed)
{
	uint64_t buffer[RECORD_WORDS];
	const struct timewheel_record *record = (void *)buffer;
	const struct ruled_series *series = (const void *)(record + 1);
	unsigned int steps = clock_steps(), waiting_since[NR_SERIES];
	int64_t first;
	uint64_t id;

	for (int i = 0; i < NR_SERIES; i++)
		waiting_since[i] = progress[i].steps;
	require(ioctl(timewheel_fd(wheel), TIMEWHEEL_IOC_TAKE, &(struct timewheel_fetch){
		(uintptr_t)buffer, sizeof(buffer), 1, .flags = TIMEWHEEL_WITH_SERIES
	}) == 1);
	id = id_of(record);
	require(id < NR_SERIES && record->series_size);
	if (record->state == TIMEWHEEL_STATE_PENDING) {
		plan(record, series);
		return;
	}
	check_event(record, series, waiting_since[id]);
	if (!answer(record, seed))
		return;
	first = series->head.first_ns;
	progress[id].seams += scramble(first + record->count * series->period) - scramble(first);
	progress[id].steps = steps;
	events++;
	tally(SERIES_EVENTS, 1);
}

static void *read_events(void *seed)
{
	while (events < EVENTS)
		take(seed);
	return NULL;
}

static void check_end(uint64_t id)
{
	struct timewheel_job *timer;
	char key[KEY_SIZE];

	require(timewheel_get_job(wheel, contents_key(id, key), &timer) == 1);
	require(timer->state != TIMEWHEEL_STATE_DEAD);
	require(progress[id].seams == scramble(timer->series->first_ns));
	free(timer);
}

static void run(const struct timewheel_settings *settings, unsigned int *seed)
{
	unsigned int seeds[READERS];
	pthread_t readers[READERS];
	struct mirror mirror;

	require(timewheel_create_named("series", settings, 0, 0, 0) == 0);
	require(timewheel_open_named(&wheel, "series", READ_WRITE) == 0);
	mirror = mirror_start("series", rand_r(seed));
	events = 0;
	for (int id = 0; id < NR_SERIES; id++) {
		progress[id].steps = clock_steps();
		progress[id].seams = scramble(set(id, id));
	}
	for (int i = 0; i < READERS; i++) {
		seeds[i] = rand_r(seed);
		readers[i] = thread_start(read_events, &seeds[i]);
	}
	for (; events < EVENTS; usleep(10000))
		set(below(seed, NR_SERIES), rand_r(seed));
	for (int i = 0; i < READERS; i++)
		pthread_join(readers[i], NULL);

	for (int id = 0; id < NR_SERIES; id++)
		check_end(id);
	mirror_end(mirror);
	timewheel_close(wheel);
	require(timewheel_destroy_named("series", TIMEWHEEL_DESTROY_FORCE) == 0);
}

/* One wheel has a lease, and one the realtime clock. */
void series_scene(unsigned int seed)
{
	struct timewheel_settings settings[2] = {
		{ .lease_ns = 30 * TIMEWHEEL_MILLISECOND, .attempts = 2 }
	};

	settings[below(&seed, 2)].clock = TIMEWHEEL_CLOCK_REALTIME;
	run(&settings[0], &seed);
	run(&settings[1], &seed);
}
