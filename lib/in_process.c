// SPDX-License-Identifier: MIT
/*
 * The back end for a wheel in the calling process: an engine behind a mutex.
 *
 * With no thread to turn it, the descriptor stands in for the hrtimer. It is a
 * timerfd set for the engine's next turn, which the next call then makes. A
 * manual clock has an eventfd, as only calls move it.
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "backend.h"
#include "descriptor.h"
#include "engine/query.h"
#include "engine/settings.h"
#include "engine/timers.h"

/* Values of armed_for besides times. */
#define READABLE	0
#define UNKNOWN		(-1)

struct process_wheel {
	struct timewheel wheel;
	bool manual;
	s64 wall_at_open;

	/* Guards the rest, and changes to the descriptor. */
	pthread_mutex_t lock;
	s64 manual_now;
	s64 armed_for;		/* the descriptor is readable from then on */
	struct tw_engine engine;
};

static s64 time_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static s64 read_clock(const struct process_wheel *own)
{
	return own->manual ? own->manual_now : timewheel_now(own->engine.settings.clock);
}

static bool has_work(struct tw_engine *engine)
{
	return tw_engine_plan(engine).when <= engine->now;
}

/* A manual clock takes no time, so its turns are never left unfinished. */
static void turn(struct process_wheel *own, int budget)
{
	struct tw_engine *engine = &own->engine;

	do
		tw_engine_turn(engine, read_clock(own), budget);
	while (own->manual && has_work(engine));
}

static struct process_wheel *enter(struct timewheel *wheel)
{
	struct process_wheel *own = (struct process_wheel *)wheel;

	pthread_mutex_lock(&own->lock);
	turn(own, TW_SMALL_BUDGET);
	return own;
}

/* One reading cannot block, whatever the file's flags, since only we empty an eventfd. */
static void set_eventfd(struct process_wheel *own, s64 when)
{
	eventfd_t count;

	if (when == READABLE)
		eventfd_write(own->wheel.fd, 1);
	else if (own->armed_for == READABLE)
		eventfd_read(own->wheel.fd, &count);
}

/* The timerfd counts suspend, so on the monotonic clock a delay is at worst too short. */
static void set_timerfd(struct process_wheel *own, s64 when)
{
	struct pollfd polled = { own->wheel.fd, POLLIN };
	s64 delay = 0;

	if (when == READABLE)
		delay = 1;
	else if (when != S64_MAX)
		delay = max_t(s64, when - read_clock(own), 1);
	timerfd_settime(polled.fd, 0, &(struct itimerspec){
		.it_value = { min_t(s64, delay / NSEC_PER_SEC, INT32_MAX), delay % NSEC_PER_SEC }
	}, NULL);
	/* Its interrupt is microseconds away, and the caller may poll sooner. */
	if (when == READABLE)
		poll(&polled, 1, 1);
}

/* A time that is too early is left while it lies ahead: it costs one needless wake-up. */
static void arm(struct process_wheel *own)
{
	struct tw_engine *engine = &own->engine;
	s64 when = own->manual ? S64_MAX : tw_engine_plan(engine).when;

	if (tw_engine_has_event(engine) || when <= engine->now)
		when = READABLE;
	if (when == own->armed_for || (own->armed_for > engine->now && own->armed_for < when))
		return;
	(own->manual ? set_eventfd : set_timerfd)(own, when);
	own->armed_for = when;
}

/* Returns @result. A thread that is cancelled must not take the lock with it. */
static int leave(struct process_wheel *own, int result)
{
	struct tw_spent *spent = tw_engine_tidy(&own->engine), *next;
	int cancellation;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	arm(own);
	pthread_mutex_unlock(&own->lock);
	pthread_setcancelstate(cancellation, NULL);
	for (; spent; spent = next) {
		next = spent->next;
		free(spent);
	}
	return result;
}

static void process_close(struct timewheel *wheel)
{
	struct process_wheel *own = (struct process_wheel *)wheel;
	struct tw_spent *spent;

	while ((spent = tw_engine_dismantle(&own->engine)))
		free(spent);
	pthread_mutex_destroy(&own->lock);
	close(wheel->fd);
	free(own);
}

static int grow(struct tw_engine *engine)
{
	void *block = aligned_alloc(TW_BLOCK_BYTES, TW_BLOCK_BYTES);

	if (!block)
		return -ENOMEM;
	tw_engine_give_block(engine, block);
	return 0;
}

/*
 * The wall clock less the wheel's. Time that passes between the two readings makes a
 * deadline late, never early. The coarse clocks stand still between the kernel's
 * ticks, so theirs is exact unless a tick comes in between.
 */
static s64 sample_wall_offset(const struct process_wheel *own)
{
	bool boottime = own->engine.settings.clock == TIMEWHEEL_CLOCK_BOOTTIME;
	s64 wall = time_on(boottime ? CLOCK_REALTIME : CLOCK_REALTIME_COARSE);

	return wall - time_on(boottime ? CLOCK_BOOTTIME : CLOCK_MONOTONIC_COARSE);
}

static struct tw_offsets offsets_of(const struct process_wheel *own)
{
	if (own->manual)
		return (struct tw_offsets){ .wall = own->wall_at_open };
	return (struct tw_offsets){ .wall = max(sample_wall_offset(own), sample_wall_offset(own)) };
}

static int process_submit(struct timewheel *wheel, const struct timewheel_request *requests,
			  size_t count)
{
	size_t done = 0;
	int err = 0;

	while (!err && done < count) {
		unsigned int chunk = min_t(size_t, count - done, TW_CHUNK), applied = 0;
		struct process_wheel *own = enter(wheel);
		struct tw_offsets offsets = offsets_of(own);

		do
			err = tw_timers_submit(&own->engine, &offsets, requests + done, chunk,
					       &applied);
		while (err == TW_NEEDS_MEMORY && !(err = grow(&own->engine)));
		own->engine.counters.refused += !!err;
		done += leave(own, (int)applied);
	}
	return done ? (int)done : err;
}

static int process_clear(struct timewheel *wheel)
{
	struct process_wheel *own;
	u64 cursor = 0;

	do
		own = enter(wheel);
	while (leave(own, tw_timers_clear_some(&own->engine, &cursor)));
	return 0;
}

/* Returns how many events it took; or, if none, -EAGAIN once no turn is left unfinished. */
static int take(struct timewheel *wheel, struct timewheel_event *events, size_t most, bool woken)
{
	struct process_wheel *own = enter(wheel);
	struct tw_engine *engine = &own->engine;
	unsigned int count;

	if (woken)
		own->armed_for = UNKNOWN;
	if (!tw_engine_has_event(engine))
		turn(own, TW_FULL_BUDGET);
	count = tw_timers_peek(engine, 0, events, min_t(size_t, most, TW_CHUNK));
	tw_timers_deliver(engine, count);
	return leave(own, count || has_work(engine) ? (int)count : -EAGAIN);
}

/* Reading a timerfd blocks, fails and restarts as reading the device does. It empties it too. */
static int wait_for_turn(struct process_wheel *own)
{
	struct pollfd polled = { own->wheel.fd, POLLIN };
	u64 expiries;

	if (fcntl(polled.fd, F_GETFL) & O_NONBLOCK)
		return -EAGAIN;
	if (own->manual)
		return poll(&polled, 1, -1) < 0 ? -errno : 0;
	return read(polled.fd, &expiries, sizeof(expiries)) < 0 ? -errno : 0;
}

static int process_read(struct timewheel *wheel, struct timewheel_event *events, size_t most)
{
	struct process_wheel *own = (struct process_wheel *)wheel;
	bool woken = false;
	size_t done = 0;

	if (!most)
		return -EINVAL;
	for (;;) {
		int count = take(wheel, events + done, most - done, woken);

		woken = false;
		done += max(count, 0);
		if (done == most || (done && count < TW_CHUNK))
			return (int)done;
		if (count < 0) {
			int err = wait_for_turn(own);

			if (err)
				return err;
			woken = !own->manual;
		}
	}
}

/* Completes @settings, and gets rings for them. */
static int prepare_rings(struct timewheel_settings *settings, void **rings)
{
	int err = tw_settings_complete(settings);

	if (err)
		return err;
	*rings = malloc(tw_engine_rings_bytes(settings));
	return *rings ? 0 : -ENOMEM;
}

static int process_configure(struct timewheel *wheel, const struct timewheel_settings *asked)
{
	struct timewheel_settings settings;
	struct process_wheel *own;
	void *rings;
	int err;

	if (!asked)
		return -EFAULT;
	settings = *asked;
	err = prepare_rings(&settings, &rings);
	if (err)
		return err;
	own = enter(wheel);
	err = tw_engine_configure(&own->engine, &settings, rings);
	if (err)
		free(rings);
	else if (own->armed_for != READABLE)
		own->armed_for = UNKNOWN;
	turn(own, TW_SMALL_BUDGET);
	return leave(own, err);
}

static int process_get_version(struct timewheel *wheel)
{
	return TIMEWHEEL_VERSION;
}

static int process_get_status(struct timewheel *wheel, struct timewheel_status *status)
{
	struct process_wheel *own = enter(wheel);

	tw_query_status(&own->engine, TIMEWHEEL_KIND_PRIVATE, status);
	return leave(own, 0);
}

static int process_get_timer(struct timewheel *wheel, struct timewheel_timer *timer)
{
	struct process_wheel *own = enter(wheel);

	return leave(own, tw_query_timer(&own->engine, 0, timer));
}

static int process_list_timers(struct timewheel *wheel, uint64_t *cursor,
			       struct timewheel_timer *timers, size_t most)
{
	unsigned int found;
	u64 at = *cursor;
	size_t done = 0;

	if (!most)
		return -EINVAL;
	do {
		struct process_wheel *own = enter(wheel);

		found = tw_query_list(&own->engine, 0, &at, timers + done, most - done);
		done += leave(own, (int)found);
	} while (found == TW_LIST_CHUNK);
	*cursor = at;
	return (int)done;
}

static int64_t process_get_time(struct timewheel *wheel)
{
	struct process_wheel *own = enter(wheel);
	s64 now = own->engine.now;

	leave(own, 0);
	return now;
}

/* Within the horizon, as the engine's sums of times need. */
static int process_advance(struct timewheel *wheel, uint64_t ns)
{
	struct process_wheel *own = enter(wheel);

	if (!own->manual)
		return leave(own, -EINVAL);
	if (ns > TIMEWHEEL_HORIZON_NS - own->manual_now)
		return leave(own, -ERANGE);
	own->manual_now += ns;
	turn(own, TW_FULL_BUDGET);
	return leave(own, 0);
}

static const struct tw_backend process_backend = {
	.close = process_close,
	.submit = process_submit,
	.clear = process_clear,
	.read = process_read,
	.configure = process_configure,
	.get_version = process_get_version,
	.get_status = process_get_status,
	.get_timer = process_get_timer,
	.list_timers = process_list_timers,
	.get_time = process_get_time,
	.advance = process_advance,
};

static int open_descriptor(unsigned int flags)
{
	int nonblock = flags & TIMEWHEEL_OPEN_NONBLOCK ? O_NONBLOCK : 0;
	int fd = flags & TIMEWHEEL_OPEN_MANUAL_CLOCK ? eventfd(0, O_CLOEXEC | nonblock) :
		 timerfd_create(CLOCK_BOOTTIME, O_CLOEXEC | nonblock);

	return own_descriptor(fd);
}

int timewheel_open_in_process(struct timewheel **wheel, const struct timewheel_settings *asked,
			      unsigned int flags)
{
	struct timewheel_settings settings = asked ? *asked : (struct timewheel_settings){};
	struct process_wheel *own;
	struct tw_secrets secrets;
	void *rings;
	int fd, err;

	*wheel = NULL;
	if (flags & ~(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE | TIMEWHEEL_OPEN_NONBLOCK |
		      TIMEWHEEL_OPEN_MANUAL_CLOCK))
		return -EINVAL;
	if (getentropy(&secrets, sizeof(secrets)))
		return -errno;
	err = prepare_rings(&settings, &rings);
	if (err)
		return err;
	own = malloc(sizeof(*own));
	fd = own ? open_descriptor(flags) : -ENOMEM;
	if (fd < 0) {
		free(own);
		free(rings);
		return fd;
	}

	*own = (struct process_wheel){
		.wheel = { &process_backend, fd },
		.manual = flags & TIMEWHEEL_OPEN_MANUAL_CLOCK,
		.wall_at_open = time_on(CLOCK_REALTIME),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.armed_for = S64_MAX,
	};
	tw_engine_init(&own->engine, &settings, rings, &secrets);
	own->engine.counters.bytes += sizeof(*own);
	*wheel = &own->wheel;
	return 0;
}
