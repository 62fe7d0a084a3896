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
#include "engine/events.h"
#include "engine/query.h"
#include "engine/settings.h"
#include "engine/timers.h"
#include "engine/wall.h"

/* Values of armed_for besides times. */
#define READABLE	0
#define UNKNOWN		(-1)

struct process_wheel {
	struct timewheel wheel;
	bool manual;

	/* Guards the rest, and changes to the descriptor. */
	pthread_mutex_t lock;
	s64 manual_now, manual_wall_offset;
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
	if (own->manual)
		return own->manual_now;
	return time_on(own->engine.settings.clock == TIMEWHEEL_CLOCK_BOOTTIME ? CLOCK_BOOTTIME :
										CLOCK_MONOTONIC);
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

static s64 read_wall_offset(const struct process_wheel *own)
{
	if (own->manual)
		return own->manual_wall_offset;
	return max(sample_wall_offset(own), sample_wall_offset(own));
}

/* A manual clock takes no time, so its turns are never left unfinished. */
static void turn(struct process_wheel *own, int budget)
{
	struct tw_engine *engine = &own->engine;
	s64 now = read_clock(own);

	if (engine->reads_wall)
		engine->wall_offset = read_wall_offset(own);
	tw_engine_end_last_leases(engine, now);
	do
		tw_engine_turn(engine, now, budget);
	while (own->manual && tw_engine_plan(engine).when <= engine->now);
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

/* Readable at @when, and at any step of the wall clock or end of a suspend. */
static void set_timerfd_by_wall(struct process_wheel *own, s64 when)
{
	s64 offset = read_wall_offset(own), wall = min_t(u64, (u64)when + offset, TW_WALL_MAX);
	struct itimerspec timer = { .it_value = {
		min_t(s64, wall / NSEC_PER_SEC, sizeof(time_t) > 4 ? S64_MAX : S32_MAX),
		wall % NSEC_PER_SEC
	} };

	timerfd_settime(own->wheel.fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &timer, NULL);
	/* It knows nothing of a step that came before it was set. */
	if (own->engine.wall)
		offset = own->engine.wall_offset;
	if (llabs(read_wall_offset(own) - offset) > NSEC_PER_MSEC / 10)
		timerfd_settime(own->wheel.fd, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 },
				NULL);
}

static void set_timerfd(struct process_wheel *own, s64 when)
{
	struct pollfd polled = { own->wheel.fd, POLLIN };
	s64 delay = 0;

	if (when == READABLE) {
		delay = 1;
	} else if (when != S64_MAX && own->engine.settings.clock != TIMEWHEEL_CLOCK_MONOTONIC) {
		set_timerfd_by_wall(own, when);
		return;
	} else if (when != S64_MAX) {
		delay = max_t(s64, when - read_clock(own), 1);
	}
	timerfd_settime(polled.fd, 0, &(struct itimerspec){
		.it_value = { min_t(s64, delay / NSEC_PER_SEC, INT32_MAX), delay % NSEC_PER_SEC }
	}, NULL);
	/* Its interrupt is microseconds away, and the caller may poll sooner. */
	if (when == READABLE)
		poll(&polled, 1, 1);
}

static s64 next_turn(struct tw_engine *engine)
{
	struct tw_plan plan = tw_engine_plan(engine);

	if (plan.wall_when == S64_MAX)
		return plan.when;
	return min(plan.when, plan.wall_when - engine->wall_offset);
}

/* A time that is too early is left while it lies ahead: it costs one needless wake-up. */
static void arm(struct process_wheel *own)
{
	struct tw_engine *engine = &own->engine;
	s64 when = own->manual ? S64_MAX : next_turn(engine);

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

static int grow(struct tw_engine *engine, int need)
{
	void *block = aligned_alloc(TW_BLOCK_BYTES, TW_BLOCK_BYTES);

	if (!block)
		return -ENOMEM;
	tw_engine_give_block(engine, need, block);
	return 0;
}

static struct tw_offsets offsets_of(const struct process_wheel *own)
{
	return (struct tw_offsets){ .wall = read_wall_offset(own) };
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
		while (err > 0 && !(err = grow(&own->engine, err)));
		own->engine.counters.refused += !!err;
		done += leave(own, (int)applied);
	}
	return done ? (int)done : err;
}

/* Here a blob is its payload in one piece, after the engine's header. */
static int prepare_request(const struct tw_engine *engine, struct tw_request *request,
			   const struct timewheel_keyed_request *keyed)
{
	int err = tw_request_from(request, keyed);
	u32 bytes = sizeof(*request->blob) + request->payload_size;

	request->key.text = tw_pointer(keyed->key);
	request->payload = tw_pointer(keyed->payload);
	if (!err && keyed->series)
		err = tw_request_add_series(request, tw_pointer(keyed->series));
	err = err ?: tw_key_resolve(engine, &request->key, &request->plain.id);
	if (err || !tw_request_needs_blob(request))
		return err;
	request->blob = malloc(bytes);
	if (!request->blob)
		return -ENOMEM;
	*request->blob = (struct tw_spent){ .bytes = bytes, .is_blob = true };
	memcpy(request->blob + 1, request->payload, request->payload_size);
	return 0;
}

static int process_submit_keyed(struct timewheel *wheel,
				const struct timewheel_keyed_request *requests, size_t count)
{
	struct process_wheel *own = (struct process_wheel *)wheel;
	size_t done = 0;
	int err = 0;

	for (; !err && done < count; done += !err) {
		struct tw_request request;
		struct tw_offsets offsets;

		err = prepare_request(&own->engine, &request, &requests[done]);
		offsets = offsets_of(enter(wheel));
		while (!err && (err = tw_timers_apply(&own->engine, &offsets, &request)) > 0)
			err = grow(&own->engine, err);
		own->engine.counters.refused += !!err;
		leave(own, 0);
		free(request.blob);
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

/* As enter(), but with a turn that is worth a call. */
static struct process_wheel *enter_to_read(struct timewheel *wheel, bool woken)
{
	struct process_wheel *own = enter(wheel);

	if (woken && !own->manual)
		own->armed_for = UNKNOWN;
	if (!tw_engine_has_event(&own->engine))
		turn(own, TW_FULL_BUDGET);
	return own;
}

/* As leave(), but it gives 0 for -EAGAIN while the hand is behind. */
static int leave_reading(struct process_wheel *own, int result)
{
	if (result != -EAGAIN || own->manual)
		return leave(own, result);
	/* After a step or a suspend the timerfd may have fired, and only setting it empties it. */
	own->armed_for = UNKNOWN;
	return leave(own, tw_engine_is_behind(&own->engine) ? 0 : result);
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
	return read(polled.fd, &expiries, sizeof(expiries)) < 0 && errno != ECANCELED ? -errno : 0;
}

static int process_read(struct timewheel *wheel, struct timewheel_event *events, size_t most)
{
	struct process_wheel *own = (struct process_wheel *)wheel;
	bool woken = false;
	size_t done = 0;

	if (!most)
		return -EINVAL;
	for (;;) {
		struct tw_engine *engine = &enter_to_read(wheel, woken)->engine;
		int count = tw_events_peek(engine, 0, events + done,
					   min_t(size_t, most - done, TW_CHUNK));

		tw_events_deliver(engine, max(count, 0));
		count = leave_reading(own, count);
		done += max(count, 0);
		if (done == most || (done && count < TW_CHUNK))
			return (int)done;
		woken = count == -EAGAIN;
		count = woken ? wait_for_turn(own) : count;
		if (count < 0)
			return count;
	}
}

/* Puts a record at the start of what is left of the buffer. */
static int put_record(const struct tw_record *record, struct timewheel_fetch *left)
{
	size_t size = record->head.size, packed;
	char *to = tw_pointer(left->buffer);

	left->needed = size;
	if (size > left->size)
		return -EMSGSIZE;
	packed = tw_record_pack(record, to);
	if (record->blob)
		memset(mempcpy(to + packed, record->blob + 1, record->payload_bytes), 0,
		       size - packed - record->payload_bytes);
	left->buffer += size;
	left->size -= size;
	return 0;
}

static int process_fetch(struct timewheel *wheel, unsigned int command,
			 struct timewheel_fetch *asked)
{
	struct process_wheel *own = (struct process_wheel *)wheel;
	struct timewheel_fetch left = *asked;
	struct tw_record record;
	struct tw_fetch fetch;
	bool woken = false;
	int err = tw_fetch_begin(&own->engine, &fetch, command, asked, tw_pointer(asked->key));

	while (!err && fetch.count < fetch.most) {
		enter_to_read(wheel, woken);
		do {
			err = tw_fetch_peek(&own->engine, 0, &fetch, &record) ?:
			      put_record(&record, &left);
			if (!err)
				tw_fetch_accept(&own->engine, &fetch);
		} while (!err && fetch.count < fetch.most && fetch.count % TW_CHUNK);
		err = leave_reading(own, err);
		woken = err == -EAGAIN && !fetch.count && !(asked->flags & TIMEWHEEL_NO_WAIT);
		if (woken)
			err = wait_for_turn(own);
	}
	asked->cursor = fetch.cursor;
	asked->needed = err == -EMSGSIZE && !fetch.count ? left.needed : 0;
	return tw_fetch_result(&fetch, err);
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

static int process_describe(struct timewheel *wheel, struct timewheel_status *status)
{
	struct process_wheel *own = enter(wheel);

	tw_query_status(&own->engine, status);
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
	u64 at = *cursor;
	size_t done = 0;
	int found;

	if (!most)
		return -EINVAL;
	do {
		struct process_wheel *own = enter(wheel);

		found = tw_query_list(&own->engine, 0, &at, timers + done, most - done);
		if (leave(own, found) < 0)
			return found;
		done += found;
	} while (found == TW_LIST_CHUNK);
	*cursor = at;
	return (int)done;
}

static int64_t process_get_time(struct timewheel *wheel)
{
	struct process_wheel *own = enter(wheel);
	s64 now = own->engine.now + tw_engine_offset_for(&own->engine, 0);

	leave(own, 0);
	return now;
}

static int64_t process_get_wall_time(struct timewheel *wheel)
{
	struct process_wheel *own = (struct process_wheel *)wheel;
	s64 now;

	if (!own->manual)
		return time_on(CLOCK_REALTIME);
	enter(wheel);
	now = own->manual_now + own->manual_wall_offset;
	leave(own, 0);
	return now;
}

static int process_set_wall_time(struct timewheel *wheel, int64_t ns)
{
	struct process_wheel *own = enter(wheel);

	if (!own->manual)
		return leave(own, -EINVAL);
	if (ns < 0 || ns > TW_WALL_MAX)
		return leave(own, -ERANGE);
	own->manual_wall_offset = ns - own->manual_now;
	turn(own, TW_FULL_BUDGET);
	return leave(own, 0);
}

/* Within the horizon, as the engine's sums of times need. */
static int process_advance(struct timewheel *wheel, uint64_t ns)
{
	struct process_wheel *own = enter(wheel);

	if (!own->manual)
		return leave(own, -EINVAL);
	if (ns > TIMEWHEEL_HORIZON_NS - own->manual_now ||
	    ns > (u64)(TW_WALL_MAX - (own->manual_now + own->manual_wall_offset)))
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
	.describe = process_describe,
	.get_timer = process_get_timer,
	.list_timers = process_list_timers,
	.submit_keyed = process_submit_keyed,
	.fetch = process_fetch,
	.get_time = process_get_time,
	.advance = process_advance,
	.get_wall_time = process_get_wall_time,
	.set_wall_time = process_set_wall_time,
};

static int open_descriptor(unsigned int flags)
{
	int nonblock = flags & TIMEWHEEL_OPEN_NONBLOCK ? O_NONBLOCK : 0;
	int fd = flags & TIMEWHEEL_OPEN_MANUAL_CLOCK ? eventfd(0, O_CLOEXEC | nonblock) :
		 timerfd_create(CLOCK_REALTIME, O_CLOEXEC | nonblock);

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
		.manual_wall_offset = time_on(CLOCK_REALTIME),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.armed_for = S64_MAX,
	};
	tw_engine_init(&own->engine, TIMEWHEEL_KIND_PRIVATE, &settings, rings, &secrets);
	own->engine.counters.bytes += sizeof(*own);
	*wheel = &own->wheel;
	return 0;
}
