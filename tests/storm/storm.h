/* SPDX-License-Identifier: MIT */
#ifndef STORM_H
#define STORM_H

#include <err.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <timewheel.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* After so long with no progress, a wake-up was lost. Nothing retries before that. */
#define STALL_SECONDS 15

#define require(condition) do {							\
	if (!(condition))							\
		errx(1, "%s:%d: %s (errno %d)", __FILE__, __LINE__, #condition, errno); \
} while (0)

static inline unsigned int below(unsigned int *seed, unsigned int limit)
{
	return rand_r(seed) % limit;
}

/* Far from linear. */
static inline uint64_t scramble(uint64_t number)
{
	number *= 0x9e3779b97f4a7c15;
	return (number ^ number >> 32) * number;
}

/* Zeros that child processes share. */
static inline void *shared_memory(size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	require(memory != MAP_FAILED);
	return memory;
}

struct totals {
	atomic_ulong timers, periodic_events, retries, revivals, laps, random_calls;
};

/* contents.c: keys and payloads */
#define KEY_SIZE	(TIMEWHEEL_KEY_MAX + 1)
#define PAYLOAD_WORDS	(TIMEWHEEL_PAYLOAD_MAX / 8)

const char *contents_key(uint64_t id, char key[KEY_SIZE]);
size_t contents_payload(uint64_t serial, uint64_t payload[PAYLOAD_WORDS]);
size_t contents_stored_bytes(uint64_t id, uint64_t serial);
void contents_check(struct timewheel_job *job);

/* calls.c: requests, events and listings, which all go by id for the caller */
#define CALLS_BATCH	50

struct calls {
	struct timewheel *wheel;
	bool with_jobs;
};

int calls_send(const struct calls *calls, struct timewheel_job_request request);
int calls_take(const struct calls *calls, struct timewheel_job *taken, size_t most);
int calls_list(const struct calls *calls, uint64_t *cursor, struct timewheel_job *listed);

/* ledger.c: what became of every timer */
enum fate { UNKNOWN, DELIVERED, CANCELLED, REPLACED, PENDING, NR_FATES };

struct ledger;
struct ledger *ledger_new(uint32_t attempts, bool with_jobs);
bool ledger_is_full(const struct ledger *ledger);
void ledger_enter(struct ledger *ledger, struct timewheel_job_request *set);
void ledger_void(struct ledger *ledger, uint64_t serial);
void ledger_record(struct ledger *ledger, uint64_t serial, enum fate fate);
void ledger_check_event(struct ledger *ledger, const struct timewheel_job *event,
			int64_t before_read, int64_t after_read);
void ledger_expect_snooze(struct ledger *ledger, uint64_t serial);
void ledger_record_answer(struct ledger *ledger, const struct timewheel_job *event, uint16_t op);
void ledger_record_revival(struct ledger *ledger, uint64_t serial);
void ledger_check_listed(struct ledger *ledger, const struct timewheel_job *timer);
void ledger_record_survivor(struct ledger *ledger, const struct timewheel_job *timer);
void ledger_balance(struct ledger *ledger, const struct timewheel_status *status,
		    bool with_clearing, struct totals *totals);

/* traffic.c: several processes and threads on one wheel, who tell a ledger all that they see */
struct traffic;
struct traffic *traffic_new(struct timewheel *wheel, bool with_jobs, bool with_clearing);
void traffic_work(struct traffic *traffic, int process, unsigned int seed);
void traffic_stop(struct traffic *traffic);
void traffic_audit(struct traffic *traffic, struct totals *totals);
#define TRAFFIC_PROCESSES 2

/* relay.c: readers who each depend on one wake-up, until *stopping */
void relay_work(unsigned int seed, const atomic_bool *stopping, atomic_ulong *laps);

/* chaos.c: random records, text and ioctls, until the process is killed */
void chaos_work(unsigned int seed, atomic_ulong *calls);

#endif
