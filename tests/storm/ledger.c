// SPDX-License-Identifier: MIT
/*
 * Each timer has a serial number for its data, and each id one writer, who
 * learns from "existing" whether it withdrew the id's last timer. So every
 * serial gets exactly one fate. Only a clear removes timers unseen, and the
 * wheel's own counter must then make up the difference.
 */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "storm.h"

#define IDS_A_WRITER	1500
#define MAX_SERIALS	(1 << 22)

enum fate { UNKNOWN, DELIVERED, CANCELLED, REPLACED, PENDING, NR_FATES };

struct ledger {
	struct timewheel *wheel;
	bool with_clearing;
	atomic_bool stopping;
	atomic_uint serials, timers;
	atomic_uchar fates[MAX_SERIALS];
};

struct worker {
	struct ledger *ledger;
	int process;
	unsigned int seed;
};

struct ledger *ledger_new(struct timewheel *wheel, bool with_clearing)
{
	struct ledger *ledger = mmap(NULL, sizeof(*ledger), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	require(ledger != MAP_FAILED);
	ledger->wheel = wheel;
	ledger->with_clearing = with_clearing;
	return ledger;
}

static void record(struct ledger *ledger, uint64_t serial, enum fate fate)
{
	require(serial && serial <= ledger->serials);
	require(atomic_exchange(&ledger->fates[serial], fate) == UNKNOWN);
}

static void change_timer(struct worker *worker, uint64_t id, uint32_t *serial)
{
	struct ledger *ledger = worker->ledger;
	uint64_t delay = below(&worker->seed, 1U << below(&worker->seed, 21)) * 1000ULL;
	bool cancelling = !below(&worker->seed, 4);
	uint32_t next = ++ledger->serials;
	int err = cancelling ? timewheel_cancel(ledger->wheel, id, TIMEWHEEL_EXISTING) :
		  timewheel_set(ledger->wheel, id, delay, 0, next, TIMEWHEEL_EXISTING);

	require(!err || err == -ENOENT || err == -EBUSY);
	if (!err)
		record(ledger, *serial, cancelling ? CANCELLED : REPLACED);
	if (cancelling || err == -EBUSY)
		return;
	if (err)
		require(timewheel_set(ledger->wheel, id, delay, 0, next, TIMEWHEEL_NEW) == 0);
	*serial = next;
	ledger->timers++;
}

static void *write_timers(void *argument)
{
	struct worker *worker = argument;
	uint32_t serials[IDS_A_WRITER] = {};

	while (!worker->ledger->stopping && worker->ledger->serials < MAX_SERIALS - 100) {
		unsigned int i = below(&worker->seed, below(&worker->seed, 2) ? 8 : IDS_A_WRITER);

		change_timer(worker, (uint64_t)worker->process * IDS_A_WRITER + i, &serials[i]);
	}
	return NULL;
}

/* On a leased wheel, delivered means acknowledged. Some are left to come again. */
static void *read_events(void *argument)
{
	struct worker *worker = argument;
	struct ledger *ledger = worker->ledger;
	struct timewheel_event events[50];

	while (!ledger->stopping) {
		int count = timewheel_read(ledger->wheel, events, 1 + below(&worker->seed, 50));
		int64_t now = timewheel_now(TIMEWHEEL_CLOCK_BOOTTIME);

		require(count > 0 || count == -EAGAIN);
		if (count < 0)
			poll(&(struct pollfd){ timewheel_fd(ledger->wheel), POLLIN }, 1, 20);
		for (struct timewheel_event *event = events; event < events + count; event++) {
			require(event->deadline_ns <= now);
			if (event->receipt && !below(&worker->seed, 8))
				continue;
			if (!event->receipt || !timewheel_ack(ledger->wheel, event->id,
							      event->receipt, TIMEWHEEL_EXISTING))
				record(ledger, event->data, DELIVERED);
		}
	}
	return NULL;
}

static void list_all(struct ledger *ledger, bool as_final)
{
	struct timewheel_timer timers[40];
	uint64_t cursor = 0;
	int count;

	while ((count = timewheel_list_timers(ledger->wheel, &cursor, timers, 40)) > 0)
		for (int i = 0; as_final && i < count; i++)
			record(ledger, timers[i].data, PENDING);
	require(count == 0);
}

static void ignore(int signal)
{
}

void ledger_work(struct ledger *ledger, int process, unsigned int seed)
{
	struct worker workers[] = { { ledger, process, seed + 1 }, { ledger, process, seed + 2 } };
	pthread_t threads[2];

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL);
	require(pthread_create(&threads[0], NULL, write_timers, &workers[0]) == 0);
	require(pthread_create(&threads[1], NULL, read_events, &workers[1]) == 0);
	while (!ledger->stopping) {
		usleep(50000);
		list_all(ledger, false);
		pthread_kill(threads[below(&seed, 2)], SIGUSR1);
		if (ledger->with_clearing && !below(&seed, 10))
			require(timewheel_clear(ledger->wheel) == 0);
	}
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
}

void ledger_stop(struct ledger *ledger)
{
	ledger->stopping = true;
}

/* Once the workers have ended. Returns how many timers there were, and frees the ledger. */
uint64_t ledger_balance(struct ledger *ledger)
{
	uint64_t fates[NR_FATES] = {}, timers = ledger->timers, cleared;
	struct timewheel_status status;
	struct timewheel_counters *counters = &status.counters;

	list_all(ledger, true);
	require(timewheel_get_status(ledger->wheel, &status) == 0);
	for (uint32_t serial = 1; serial <= ledger->serials; serial++)
		fates[ledger->fates[serial]]++;
	cleared = counters->cancelled - fates[CANCELLED];

	require(ledger->with_clearing || !cleared);
	require(counters->set == timers && counters->replaced == fates[REPLACED]);
	require((status.settings.lease_ns ? counters->acked : counters->delivered) ==
		fates[DELIVERED]);
	require(counters->pending + counters->due + counters->leased == fates[PENDING]);
	require(fates[DELIVERED] + fates[CANCELLED] + cleared + fates[REPLACED] + fates[PENDING] ==
		timers);
	munmap(ledger, sizeof(*ledger));
	return timers;
}
