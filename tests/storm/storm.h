/* SPDX-License-Identifier: MIT */
#ifndef STORM_H
#define STORM_H

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <timewheel.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define READ_WRITE (TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE)

/* After so long with no progress, a wake-up was lost. Nothing retries before that. */
#define STALL_SECONDS 15
/*
 * Nothing in a scene or the mirror has a timeout, so a wake-up that they lose ends here.
 * Under KCSAN on a busy host, the round that fills a large wheel takes minutes.
 */
#define ROUND_SECONDS	400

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

/* tally.c: how often each feature was put to the test, in any process */
enum feature {
	TIMERS, PERIODIC_EVENTS, RETRIES, REVIVALS, PAUSES, CLEARS, LIMITS,
	LONE_WRITES, BATCHED_WRITES, LONE_READS, BATCHED_READS, STEPS_BACK, WALL_EVENTS,
	CHANGES, SYNCS, GAPS, KEEPER_TROUBLES, MIRRORED, RESTORES, STALE_RESTORES,
	SERIES_EVENTS, PLANS, TEXT_JOBS, TABLES, LAPS, RANDOM_CALLS, NR_FEATURES
};

void tally_init(void);
void tally(enum feature feature, unsigned long count);
const char *tally_missing(void);
void tally_print(void);

/* children.c: processes, which end with their parent, and threads */
pid_t child_fork(void);
bool child_has_ended(pid_t child);
void child_end(pid_t child, int signal);
pthread_t thread_start(void *(*function)(void *), void *argument);

/* clock.c: steps of the system clock, which any process can look back on */
void clock_init(void);
void clock_step(unsigned int *seed);
void clock_put_right(void);
unsigned int clock_steps(void);
bool clock_has_stepped_since(unsigned int steps);
int64_t clock_highest_since(unsigned int steps, int64_t now);

/* contents.c: keys and payloads */
#define KEY_SIZE	(TIMEWHEEL_KEY_MAX + 1)
#define PAYLOAD_WORDS	(TIMEWHEEL_PAYLOAD_MAX / 8)

const char *contents_key(uint64_t id, char key[KEY_SIZE]);
size_t contents_payload(uint64_t serial, uint64_t payload[PAYLOAD_WORDS]);
size_t contents_stored_bytes(uint64_t id, uint64_t serial);
void contents_check(struct timewheel_job *job);
void contents_fill(struct timewheel_job_request *request, char key[KEY_SIZE],
		   uint64_t payload[PAYLOAD_WORDS]);

/* Room for any record, with a change before it. */
#define RECORD_WORDS	(PAYLOAD_WORDS + 128)

static inline const char *key_of(const struct timewheel_record *record)
{
	return (const char *)(record + 1) + record->series_size;
}

static inline const char *payload_of(const struct timewheel_record *record)
{
	return key_of(record) + record->key_size + 1;
}

static inline uint64_t id_of(const struct timewheel_record *record)
{
	return record->key_size ? strtoull(key_of(record), NULL, 10) : record->id;
}

/* calls.c: requests, events and listings, which all go by id for the caller */
#define CALLS_BATCH	50

struct calls {
	struct timewheel *wheel;
	bool with_jobs;
};

int calls_send(const struct calls *calls, struct timewheel_job_request request);
int calls_send_batch(const struct calls *calls, const struct timewheel_job_request *requests,
		     size_t count, size_t *applied);
int calls_take(const struct calls *calls, struct timewheel_job *taken, size_t most);
int calls_list(const struct calls *calls, uint64_t *cursor, struct timewheel_job *listed);

/* ledger.c: what became of every timer */
enum fate { UNKNOWN, DELIVERED, CANCELLED, REPLACED, PENDING, NR_FATES };

struct ledger;
struct ledger *ledger_new(const struct timewheel_settings *settings, bool with_jobs);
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
		    bool with_clearing);

/* traffic.c: several processes and threads on one wheel, who tell a ledger all that they see */
struct traffic;
struct traffic *traffic_new(struct timewheel *wheel, bool with_jobs, bool with_clearing);
void traffic_work(struct traffic *traffic, int process, unsigned int seed);
bool traffic_has_flowed(const struct traffic *traffic);
void traffic_stop(struct traffic *traffic);
void traffic_audit(struct traffic *traffic);
#define TRAFFIC_PROCESSES 2
#define TRAFFIC_WHEEL "ledger"	/* if it has a name */

/* mirror.c: a process that keeps a named wheel, and whose copy must equal that in the end */
struct mirror {
	pid_t process;
	int stop_fd;
};

struct mirror mirror_start(const char *name, unsigned int seed);
void mirror_end(struct mirror mirror);

/* copy.c: the mirror's timers */
void copy_clear(void);
void copy_store(const struct timewheel_record *timer);
bool copy_update(const struct timewheel_record *timer);
bool copy_remove(const struct timewheel_record *timer);
bool copy_tick_off(const struct timewheel_record *timer);
bool copy_is_ticked_off(void);

/* Scenes, a file each: a fixed amount of work on a wheel of their own, in a process of their own */
typedef void scene_fn(unsigned int seed);
scene_fn flood_scene, growth_scene, restore_scene, series_scene, text_scene;

/* relay.c: readers who each depend on one wake-up, until *stopping */
void relay_work(unsigned int seed, const atomic_bool *stopping);

/* chaos.c: random records, text and ioctls, until the process is killed */
void chaos_work(unsigned int seed);

#endif
