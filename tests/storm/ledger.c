// SPDX-License-Identifier: MIT
/*
 * Each timer has a serial number for its data, and an entry here. Every entry
 * gets exactly one fate, and the events of a periodic timer must cover its grid
 * with no gap or overlap. Only a clear removes timers unseen, and the wheel's
 * own counter must then make up the difference. A one-shot timer starts again
 * from attempt 1 only for a revival or a snooze, and nothing else ends a burial.
 */
#include "storm.h"

#define MAX_SERIALS	(1 << 22)

struct entry {
	/* As set. */
	uint64_t id;
	int64_t deadline;
	uint64_t period;
	unsigned int steps;	/* of the system clock, until then */
	bool is_void;

	atomic_uchar fate;
	/* Over its events, which readers record in any order. */
	_Atomic uint64_t events, points, seams;
	atomic_uint first_attempts, first_snoozes, burials, revivals;
	atomic_bool may_be_snoozed;
	bool ended_dead;
};

struct ledger {
	uint32_t attempts;
	bool with_jobs, follows_wall;
	atomic_uint serials;
	atomic_ulong deliveries, redeliveries, retries;
	struct entry entries[MAX_SERIALS];
};

struct ledger *ledger_new(const struct timewheel_settings *settings, bool with_jobs)
{
	struct ledger *ledger = shared_memory(sizeof(*ledger));

	ledger->attempts = settings->attempts;
	ledger->follows_wall = settings->clock == TIMEWHEEL_CLOCK_REALTIME;
	ledger->with_jobs = with_jobs;
	return ledger;
}

bool ledger_is_full(const struct ledger *ledger)
{
	return ledger->serials > MAX_SERIALS - 1000;
}

static struct entry *entry_of(struct ledger *ledger, uint64_t serial)
{
	require(serial && serial <= ledger->serials && !ledger->entries[serial].is_void);
	return &ledger->entries[serial];
}

/* Before an absolute @set is sent. Gives it its serial. */
void ledger_enter(struct ledger *ledger, struct timewheel_job_request *set)
{
	struct entry *entry;

	set->data = ++ledger->serials;
	entry = entry_of(ledger, set->data);
	entry->id = set->id;
	entry->deadline = (int64_t)set->when_ns;
	entry->period = set->period_ns;
	entry->steps = clock_steps();
}

/* The set was refused. */
void ledger_void(struct ledger *ledger, uint64_t serial)
{
	struct entry *entry = entry_of(ledger, serial);

	require(entry->fate == UNKNOWN && !entry->events);
	entry->is_void = true;
}

void ledger_record(struct ledger *ledger, uint64_t serial, enum fate fate)
{
	require(atomic_exchange(&entry_of(ledger, serial)->fate, fate) == UNKNOWN);
}

/* Which point of the timer's grid @deadline is. */
static uint64_t point_at(const struct entry *entry, int64_t deadline)
{
	uint64_t point = entry->period ? (deadline - entry->deadline) / entry->period : 0;

	require(deadline >= entry->deadline && deadline == entry->deadline + point * entry->period);
	return point;
}

/* For every delivery, acknowledged or not. */
void ledger_check_event(struct ledger *ledger, const struct timewheel_job *event,
			int64_t before_read, int64_t after_read)
{
	struct entry *entry = entry_of(ledger, event->data);
	int64_t period = (int64_t)entry->period;
	int64_t last = event->deadline_ns + (int64_t)(event->count - 1) * period;

	require(event->id == entry->id);
	point_at(entry, event->deadline_ns);
	require(period ? event->count >= 1 : event->count == 1);
	if (ledger->follows_wall)
		after_read = clock_highest_since(entry->steps, after_read);
	require(last <= after_read);
	require(!period || event->attempt > 1 || entry->may_be_snoozed ||
		last + period > before_read);
	require(event->attempt && (!ledger->attempts || event->attempt <= ledger->attempts));
	entry->first_attempts += event->attempt == 1;
	ledger->redeliveries += event->attempt > 1;
	ledger->deliveries++;
}

/* Before it is sent, as another reader may get the old event again at once. */
void ledger_expect_snooze(struct ledger *ledger, uint64_t serial)
{
	entry_of(ledger, serial)->may_be_snoozed = true;
}

/* For the delivery that ended an occurrence. */
static void record_event(struct ledger *ledger, const struct timewheel_job *event)
{
	struct entry *entry = entry_of(ledger, event->data);
	uint64_t first = point_at(entry, event->deadline_ns);

	entry->events++;
	entry->points += event->count;
	/* If each event starts where another ends, only the last end is left of the sum. */
	entry->seams += scramble(first + event->count) - scramble(first);
	if (!entry->period)
		ledger_record(ledger, event->data, DELIVERED);
}

/* The wheel took @op for this event. With no lease, the delivery is its own ack. */
void ledger_record_answer(struct ledger *ledger, const struct timewheel_job *event, uint16_t op)
{
	struct entry *entry = entry_of(ledger, event->data);

	if (op == TIMEWHEEL_OP_ACK)
		record_event(ledger, event);
	ledger->retries += op == TIMEWHEEL_OP_RETRY;
	entry->first_snoozes += op == TIMEWHEEL_OP_SNOOZE && event->attempt == 1;
	entry->burials += op == TIMEWHEEL_OP_BURY;
}

void ledger_record_revival(struct ledger *ledger, uint64_t serial)
{
	entry_of(ledger, serial)->revivals++;
}

void ledger_check_listed(struct ledger *ledger, const struct timewheel_job *timer)
{
	const struct entry *entry = entry_of(ledger, timer->data);

	require(timer->id == entry->id && timer->period_ns == entry->period);
	require(timer->state != TIMEWHEEL_STATE_DEAD || !entry->period);
	point_at(entry, timer->deadline_ns);
}

/* Once all traffic has ended. A listing may give a timer more than once. */
void ledger_record_survivor(struct ledger *ledger, const struct timewheel_job *timer)
{
	struct entry *entry = entry_of(ledger, timer->data);

	entry->ended_dead = timer->state == TIMEWHEEL_STATE_DEAD;
	require(point_at(entry, timer->deadline_ns) == entry->points);
	if (entry->fate != PENDING)
		ledger_record(ledger, timer->data, PENDING);
}

static void check_one_shot(const struct entry *entry)
{
	unsigned int starts = 1 + entry->revivals + entry->first_snoozes;

	require(entry->first_attempts <= starts);
	require(entry->first_attempts == starts || entry->fate != DELIVERED);
	require(entry->burials <= entry->revivals + (entry->ended_dead || entry->fate == UNKNOWN));
}

/* Once the survivors are recorded. Frees the ledger. */
void ledger_balance(struct ledger *ledger, const struct timewheel_status *status,
		    bool with_clearing)
{
	const struct timewheel_counters *counters = &status->counters;
	uint64_t fates[NR_FATES] = {}, timers = 0, events = 0, stored = 0, dead = 0, burials = 0;

	for (uint32_t serial = 1; serial <= ledger->serials; serial++) {
		const struct entry *entry = &ledger->entries[serial];

		if (entry->is_void)
			continue;
		require(entry->seams == scramble(entry->points));
		if (entry->period)
			burials += entry->burials;
		else
			check_one_shot(entry);
		if (ledger->with_jobs && entry->fate == PENDING)
			stored += contents_stored_bytes(entry->id, serial);
		dead += entry->ended_dead;
		tally(REVIVALS, entry->revivals);
		fates[entry->fate]++;
		events += entry->events;
		timers++;
	}

	require(with_clearing || !fates[UNKNOWN]);
	require(counters->cancelled == fates[CANCELLED] + fates[UNKNOWN]);
	require(counters->set == timers && counters->replaced == fates[REPLACED]);
	require((status->settings.lease_ns ? counters->acked : counters->delivered) == events);
	require(counters->pending + counters->due + counters->leased + counters->dead ==
		fates[PENDING]);
	require(counters->delivered == ledger->deliveries);
	require(counters->redelivered == ledger->redeliveries);
	require(counters->retried == ledger->retries && counters->stored_bytes == stored);
	/* Last leases run out unseen, and go on doing so after the listing. */
	require(counters->dead >= dead && counters->abandoned >= burials);
	tally(RETRIES, ledger->retries);
	tally(TIMERS, timers);
	tally(PERIODIC_EVENTS, events - fates[DELIVERED]);
	tally(WALL_EVENTS, ledger->follows_wall ? events : 0);
	munmap(ledger, sizeof(*ledger));
}
