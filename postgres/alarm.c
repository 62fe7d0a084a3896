// SPDX-License-Identifier: MIT
#include "postgres/alarm.h"
#include "program/messages.h"

#define TIMER_ID		1
/* Half of what timewheel.announce() covers. */
#define LOOK_INTERVAL		(30 * SECOND)
#define LOCKED_WAIT_LEAST	(25 * MILLISECOND)
#define LOCKED_WAIT_MOST	SECOND

void alarm_init(struct alarm *alarm)
{
	struct timewheel_settings settings = {
		.tick_ns = 100 * MICROSECOND,
		.clock = TIMEWHEEL_CLOCK_BOOTTIME,
	};

	*alarm = (struct alarm){ .set_for = NEVER };
	check(timewheel_open_in_process(&alarm->wheel, &settings, TIMEWHEEL_OPEN_NONBLOCK),
	      "start the relay");
}

void alarm_advance(struct alarm *alarm, int64_t time)
{
	if (time <= elapsed()) {
		alarm->ringing = true;
	} else if (time < alarm->set_for) {
		alarm->set_for = time;
		check(timewheel_set(alarm->wheel, TIMER_ID, time, 0, 0, TIMEWHEEL_ABSOLUTE),
		      "set the relay's alarm");
	}
}

void alarm_check(struct alarm *alarm)
{
	struct timewheel_event event;

	if (timewheel_read(alarm->wheel, &event, 1) > 0 && alarm->set_for != NEVER) {
		alarm->ringing = true;
		alarm->set_for = NEVER;
	}
}

/* The timer stays until it is set again, and is ignored meanwhile. */
void alarm_reset(struct alarm *alarm)
{
	alarm->ringing = false;
	alarm->set_for = NEVER;
}

/* A wrong offset can make the relay ask at a bad time, but never deliver early. */
static void advance_to_database_time(struct alarm *alarm, int64_t time)
{
	int64_t latest = elapsed() + LOOK_INTERVAL;

	alarm_advance(alarm, time < latest + alarm->offset ? time - alarm->offset : latest);
}

void alarm_note_reply(struct alarm *alarm, const struct request *request, const struct reply *reply)
{
	int64_t now = elapsed(), least = reply->now_ns - now;
	bool overdue = number_in(reply->summary, "overdue");

	/* The quickest reply gives the best offset, until another contradicts it. */
	if (alarm->offset < least || alarm->offset > reply->now_ns - request->sent_at)
		alarm->offset = least;
	advance_to_database_time(alarm, number_in(reply->summary, "next_ns") ?: NEVER);

	if (!overdue || !request->wanted || reply->claimed->len ||
	    number_in(reply->summary, "reaped")) {
		alarm->locked_wait = 0;
		alarm->ringing |= overdue;
		return;
	}
	/* Nothing announces a rollback, another host's claim, or its room under a throttle. */
	alarm->locked_wait = CLAMP(2 * alarm->locked_wait, LOCKED_WAIT_LEAST, LOCKED_WAIT_MOST);
	alarm_advance(alarm, now + alarm->locked_wait);
}

void alarm_note_notification(struct alarm *alarm, const char *payload)
{
	gint64 microseconds;

	if (g_ascii_string_to_signed(payload, 10, 0, NEVER / MICROSECOND, &microseconds, NULL))
		advance_to_database_time(alarm, microseconds * MICROSECOND);
}
