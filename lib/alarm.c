// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "alarm.h"
#include "descriptor.h"
#include "timewheel.h"

int tw_alarm_open(struct tw_alarm *alarm, const struct tw_clocks *clocks, unsigned int flags)
{
	int nonblock = flags & TIMEWHEEL_OPEN_NONBLOCK ? O_NONBLOCK : 0;
	int fd = clocks->manual ? eventfd(0, O_CLOEXEC | nonblock) :
				  timerfd_create(CLOCK_REALTIME, O_CLOEXEC | nonblock);

	*alarm = (struct tw_alarm){ own_descriptor(fd), clocks, S64_MAX };
	return alarm->fd;
}

/* Reading a timerfd blocks, fails and restarts as reading the device does. It empties it too. */
int tw_alarm_wait(const struct tw_alarm *alarm)
{
	struct pollfd polled = { alarm->fd, POLLIN };
	u64 expiries;

	if (fcntl(polled.fd, F_GETFL) & O_NONBLOCK)
		return -EAGAIN;
	if (alarm->clocks->manual)
		return poll(&polled, 1, -1) < 0 ? -errno : 0;
	return read(polled.fd, &expiries, sizeof(expiries)) < 0 && errno != ECANCELED ? -errno : 0;
}

/* One reading cannot block, whatever the file's flags, since only we empty an eventfd. */
static void set_eventfd(const struct tw_alarm *alarm, s64 when)
{
	eventfd_t count;

	if (when == TW_ALARM_READABLE)
		eventfd_write(alarm->fd, 1);
	else if (alarm->set_for == TW_ALARM_READABLE)
		eventfd_read(alarm->fd, &count);
}

/* Readable at @when, and at any step of the wall clock or end of a suspend. */
static void set_timerfd_by_wall(const struct tw_alarm *alarm, const struct tw_engine *engine,
				s64 when)
{
	s64 offset = tw_clocks_wall_offset(alarm->clocks, engine);
	s64 wall = min_t(u64, (u64)when + offset, TW_WALL_MAX);
	struct itimerspec timer = { .it_value = {
		min_t(s64, wall / NSEC_PER_SEC, sizeof(time_t) > 4 ? S64_MAX : S32_MAX),
		wall % NSEC_PER_SEC
	} };

	timerfd_settime(alarm->fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &timer, NULL);
	/* It knows nothing of a step that came before it was set. */
	if (engine->reads_wall)
		offset = engine->wall_offset;
	if (llabs(tw_clocks_wall_offset(alarm->clocks, engine) - offset) > NSEC_PER_MSEC / 10)
		timerfd_settime(alarm->fd, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL);
}

static bool goes_by_wall(const struct tw_engine *engine)
{
	return engine->wall || engine->settings.clock != TIMEWHEEL_CLOCK_MONOTONIC;
}

static void set_timerfd(const struct tw_alarm *alarm, const struct tw_engine *engine, s64 when)
{
	struct pollfd polled = { alarm->fd, POLLIN };
	s64 delay = 0;

	if (when == TW_ALARM_READABLE) {
		delay = 1;
	} else if (when != S64_MAX && goes_by_wall(engine)) {
		set_timerfd_by_wall(alarm, engine, when);
		return;
	} else if (when != S64_MAX) {
		delay = max_t(s64, when - tw_clocks_now(alarm->clocks, engine), 1);
	}
	timerfd_settime(polled.fd, 0, &(struct itimerspec){
		.it_value = { min_t(s64, delay / NSEC_PER_SEC, INT32_MAX), delay % NSEC_PER_SEC }
	}, NULL);
	/* Its interrupt is microseconds away, and the caller may poll sooner. */
	if (when == TW_ALARM_READABLE)
		poll(&polled, 1, 1);
}

/* A thread that is cancelled must not take the wheel's lock with it. */
static void set(struct tw_alarm *alarm, const struct tw_engine *engine, s64 when)
{
	int cancellation;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	if (alarm->clocks->manual)
		set_eventfd(alarm, when);
	else
		set_timerfd(alarm, engine, when);
	alarm->set_for = when;
	pthread_setcancelstate(cancellation, NULL);
}

static s64 next_turn(struct tw_engine *engine)
{
	struct tw_plan plan = tw_engine_plan(engine);

	if (plan.wall_when == S64_MAX)
		return plan.when;
	return min(plan.when, plan.wall_when - engine->wall_offset);
}

static s64 wanted(const struct tw_alarm *alarm, struct tw_engine *engine)
{
	s64 when = alarm->clocks->manual ? S64_MAX : next_turn(engine);

	if (tw_engine_has_event(engine) && !alarm->only_for_turns)
		return TW_ALARM_READABLE;
	return when <= engine->now ? TW_ALARM_READABLE : when;
}

/* A time that is too early is left while it lies ahead: it costs one needless wake-up. */
void tw_alarm_follow_plan(struct tw_alarm *alarm, struct tw_engine *engine)
{
	s64 when = wanted(alarm, engine);

	if (when != alarm->set_for && (alarm->set_for <= engine->now || alarm->set_for > when))
		set(alarm, engine, when);
}

/*
 * For a reader that found nothing, and will wait. After a step or a suspend a timerfd
 * may have fired, and only setting it empties it. Work that is left needs a new edge.
 */
void tw_alarm_settle(struct tw_alarm *alarm, struct tw_engine *engine)
{
	s64 when = wanted(alarm, engine);

	if (when != alarm->set_for || when == TW_ALARM_READABLE ||
	    (goes_by_wall(engine) && !alarm->clocks->manual))
		set(alarm, engine, when);
}
