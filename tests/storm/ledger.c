// SPDX-License-Identifier: MIT
/*
 * Each timer has a serial number for its data, and an entry here. Every entry
 * gets exactly one fate, and the events of a periodic timer must cover its grid
 * with no gap or overlap. Only a clear removes timers unseen, and the wheel's
 * own counter must then make up the difference.
 */
#include "storm.h"

#define MAX_SERIALS	(1 << 22)

struct entry {
	/* As set. */
	uint64_t id;
	int64_t deadline;
	uint64_t period;
	bool is_void;

	atomic_uchar fate;
	/* Over its events, which readers record in any order. */
	_Atomic uint64_t events, points, seams;
};

struct ledger {
	atomic_uint serials;
	struct entry entries[MAX_SERIALS];
};

struct ledger *ledger_new(void)
{
	return shared_memory(sizeof(struct ledger));
}

bool ledger_is_full(const struct ledger *ledger)
{
	return ledger->serials > MAX_SERIALS - 100;
}

static struct entry *entry_of(struct ledger *ledger, uint64_t serial)
{
	require(serial && serial <= ledger->serials && !ledger->entries[serial].is_void);
	return &ledger->entries[serial];
}

/* Before an absolute @set is sent. Gives it its serial. */
void ledger_enter(struct ledger *ledger, struct timewheel_request *set)
{
	struct entry *entry;

	set->data = ++ledger->serials;
	entry = entry_of(ledger, set->data);
	entry->id = set->id;
	entry->deadline = (int64_t)set->when_ns;
	entry->period = set->period_ns;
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
void ledger_check_event(struct ledger *ledger, const struct timewheel_event *event,
			int64_t before_read, int64_t after_read)
{
	const struct entry *entry = entry_of(ledger, event->data);
	int64_t period = (int64_t)entry->period;
	int64_t last = event->deadline_ns + (event->count - 1) * period;

	require(event->id == entry->id);
	point_at(entry, event->deadline_ns);
	require(period ? event->count >= 1 : event->count == 1);
	require(last <= after_read);
	require(!period || event->attempt > 1 || last + period > before_read);
}

/* Far from linear, so that a gap and an overlap do not cancel. */
static uint64_t seam(uint64_t point)
{
	point *= 0x9e3779b97f4a7c15;
	return (point ^ point >> 32) * point;
}

/* For the delivery that ended an occurrence. */
void ledger_record_event(struct ledger *ledger, const struct timewheel_event *event)
{
	struct entry *entry = entry_of(ledger, event->data);
	uint64_t first = point_at(entry, event->deadline_ns);

	entry->events++;
	entry->points += event->count;
	/* If each event starts where another ends, only the last end is left of the sum. */
	entry->seams += seam(first + event->count) - seam(first);
	if (!entry->period)
		ledger_record(ledger, event->data, DELIVERED);
}

void ledger_check_listed(struct ledger *ledger, const struct timewheel_timer *timer)
{
	const struct entry *entry = entry_of(ledger, timer->data);

	require(timer->id == entry->id && timer->period_ns == entry->period);
	point_at(entry, timer->deadline_ns);
}

/* Once all traffic has ended. A listing may give a timer more than once. */
void ledger_record_survivor(struct ledger *ledger, const struct timewheel_timer *timer)
{
	const struct entry *entry = entry_of(ledger, timer->data);

	require(point_at(entry, timer->deadline_ns) == entry->points);
	if (entry->fate != PENDING)
		ledger_record(ledger, timer->data, PENDING);
}

/* Once the survivors are recorded. Adds to @totals, and frees the ledger. */
void ledger_balance(struct ledger *ledger, const struct timewheel_status *status,
		    bool with_clearing, struct totals *totals)
{
	const struct timewheel_counters *counters = &status->counters;
	uint64_t fates[NR_FATES] = {}, timers = 0, events = 0;

	for (uint32_t serial = 1; serial <= ledger->serials; serial++) {
		const struct entry *entry = &ledger->entries[serial];

		if (entry->is_void)
			continue;
		require(entry->seams == seam(entry->points));
		fates[entry->fate]++;
		events += entry->events;
		timers++;
	}

	require(with_clearing || !fates[UNKNOWN]);
	require(counters->cancelled == fates[CANCELLED] + fates[UNKNOWN]);
	require(counters->set == timers && counters->replaced == fates[REPLACED]);
	require((status->settings.lease_ns ? counters->acked : counters->delivered) == events);
	require(counters->pending + counters->due + counters->leased == fates[PENDING]);
	totals->timers += timers;
	totals->periodic_events += events - fates[DELIVERED];
	munmap(ledger, sizeof(*ledger));
}
