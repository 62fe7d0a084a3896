// SPDX-License-Identifier: MIT
/* Runs: test on stock+icount */
/*
 * Takes the same random steps on the device and on a peer, and wants the same answers.
 * The peer of a private wheel is in the process, with a manual clock; that of a named one
 * has a server. Needs --icount. SEED= picks other steps.
 *
 * A step starts at a multiple of step_ns, where the manual clock stands while the
 * real one runs on a little. That cannot change an answer: each step has a place
 * in the tick to itself, and what counts from "now" is a whole number of ticks.
 *
 * The back-off is left out, as each wheel scales it by its own random numbers.
 *
 * To cover a new feature, add to random_request(), random_job_request() or to actions[].
 */
#include <sched.h>

#include "../rules/wheels.h"
#include "../served/servers.h"

#define NAME		"test"
#define TICK		SECOND
#define FIRST_STEP	(20 * MS)	/* by when the work of a tick is done */
#define IDS		48
#define MOST_IN_BATCH	40
#define MOST_PAYLOAD	3000

/* In a timer's data: its deadline counts from "now", so the device's is a little later. */
#define RELATIVE	1

enum { ON_DEVICE, PEER, SIDES };
/* With the first, only the calls of the first release are made. */
enum calls { PLAIN, JOBS, NAMED, KINDS_OF_CALLS };

/* Long enough for the slowest action on both sides. */
static int64_t step_ns = MS;

struct side {
	struct timewheel *wheel;
	uint64_t receipts[IDS][2];	/* the latest, and the one before */
	unsigned short random[3];	/* the same on both sides */
	int64_t time;
	enum calls calls;
	const char *folder;		/* its TIMEWHEEL_DIR */
};

/* All that a step reveals, less what may differ. */
struct answer {
	int result;
	size_t applied;
	struct timewheel_event events[IDS];
	struct timewheel_timer timers[IDS];
	struct timewheel_job jobs[IDS];
	struct timewheel_status status;
	int64_t oldest_due_ns, oldest_running_ns;
	bool readable;
};

/* Of the jobs that stand in for each id. Every other one is that id. */
static char keys[IDS][TIMEWHEEL_KEY_MAX + 1];

static uint64_t below(struct side *side, uint64_t limit)
{
	return nrand48(side->random) % limit;
}

static bool one_in(struct side *side, uint64_t times)
{
	return !below(side, times);
}

static int64_t some_ticks(struct side *side)
{
	return (int64_t)below(side, 1 << below(side, 9)) * TICK;
}

static int64_t some_steps(struct side *side)
{
	int64_t ticks = some_ticks(side);

	return ticks + (int64_t)below(side, TICK / step_ns) * step_ns;
}

static void make_set(struct side *side, struct timewheel_request *request)
{
	bool relative = one_in(side, 2);

	request->op = TIMEWHEEL_OP_SET;
	request->data = below(side, 1000) << 1 | (relative ? RELATIVE : 0);
	if (relative) {
		request->when_ns = some_ticks(side);
	} else {
		request->flags |= TIMEWHEEL_ABSOLUTE;
		request->when_ns = side->time - TICK + some_steps(side);
		if (one_in(side, 4))
			request->when_ns -= request->when_ns % TICK;
	}
	if (one_in(side, 4))
		request->period_ns = relative ? some_ticks(side) : some_steps(side);
	if (one_in(side, 12))
		request->flags |= TIMEWHEEL_NEW;
}

static void spoil(struct side *side, struct timewheel_request *request)
{
	switch (below(side, 4)) {
	case 0:
		request->op = UINT16_MAX;
		break;
	case 1:
		request->flags |= TIMEWHEEL_ABSOLUTE | TIMEWHEEL_WALL_CLOCK;
		break;
	case 2:
		request->when_ns = UINT64_MAX;
		break;
	default:
		request->period_ns = TIMEWHEEL_HORIZON_NS + 1;
	}
}

static struct timewheel_request random_request(struct side *side)
{
	struct timewheel_request request = { .id = below(side, IDS) };
	uint64_t kind = below(side, 8);

	if (one_in(side, 10))
		request.flags = TIMEWHEEL_EXISTING;
	if (kind < 4) {
		make_set(side, &request);
	} else if (kind < 5) {
		request.op = TIMEWHEEL_OP_CANCEL;
	} else {
		request.op = TIMEWHEEL_OP_ACK;
		request.data = side->receipts[request.id][one_in(side, 4)];
	}
	if (one_in(side, 40))
		spoil(side, &request);
	return request;
}

static struct timewheel_job_request random_job_request(struct side *side)
{
	static const uint16_t failures[] = {
		TIMEWHEEL_OP_EXTEND, TIMEWHEEL_OP_RETRY, TIMEWHEEL_OP_RETRY, TIMEWHEEL_OP_SNOOZE,
		TIMEWHEEL_OP_BURY, TIMEWHEEL_OP_REVIVE,
	};
	struct timewheel_request plain = random_request(side);
	struct timewheel_job_request job = {
		plain.op, plain.flags, .key = keys[plain.id], .when_ns = plain.when_ns,
		.period_ns = plain.period_ns, .data = plain.data,
	};

	if (job.op == TIMEWHEEL_OP_SET && !one_in(side, 3)) {
		job.payload = noise() + job.data;
		job.payload_size = below(side, one_in(side, 4) ? MOST_PAYLOAD : 200);
	}
	if (job.op != TIMEWHEEL_OP_ACK || one_in(side, 5))
		return job;
	job.op = failures[below(side, ARRAY_SIZE(failures))];
	if (job.op == TIMEWHEEL_OP_REVIVE)
		job.data = 0;
	else if (job.op != TIMEWHEEL_OP_BURY && one_in(side, 2))
		job.when_ns = (uint64_t)below(side, 4) * TICK;
	else if (job.op == TIMEWHEEL_OP_EXTEND || job.op == TIMEWHEEL_OP_RETRY)
		job.flags |= TIMEWHEEL_DEFAULT_DELAY;
	return job;
}

static int64_t comparable(int64_t deadline, uint64_t data)
{
	return data & RELATIVE ? deadline / step_ns * step_ns : deadline;
}

static void submit_some(struct side *side, struct answer *answer)
{
	struct timewheel_request batch[MOST_IN_BATCH];
	size_t count = 1 + below(side, one_in(side, 4) ? MOST_IN_BATCH : 3);

	for (size_t i = 0; i < count; i++)
		batch[i] = random_request(side);
	answer->result = timewheel_submit(side->wheel, batch, count, &answer->applied);
}

static void keep_receipt(struct side *side, uint64_t id, uint64_t receipt)
{
	assert_between(id, 0, IDS - 1);
	side->receipts[id][1] = side->receipts[id][0];
	side->receipts[id][0] = receipt;
}

static void read_some(struct side *side, struct answer *answer)
{
	answer->result = timewheel_read(side->wheel, answer->events,
					1 + below(side, one_in(side, 4) ? IDS : 3));
	for (int i = 0; i < answer->result; i++) {
		struct timewheel_event *event = &answer->events[i];

		keep_receipt(side, event->id, event->receipt);
		event->receipt = !!event->receipt;
		event->deadline_ns = comparable(event->deadline_ns, event->data);
	}
}

static void note_timer(struct answer *answer, struct timewheel_timer timer)
{
	assert_between(timer.id, 0, IDS - 1);
	timer.deadline_ns = comparable(timer.deadline_ns, timer.data);
	answer->timers[timer.id] = timer;
}

static void get_one(struct side *side, struct answer *answer)
{
	struct timewheel_timer timer;

	answer->result = timewheel_get_timer(side->wheel, below(side, IDS), &timer);
	if (!answer->result)
		note_timer(answer, timer);
}

static void list_all(struct side *side, struct answer *answer)
{
	size_t most = 1 + below(side, IDS);
	struct timewheel_timer timers[IDS];
	uint64_t cursor = 0;

	while ((answer->result = timewheel_list_timers(side->wheel, &cursor, timers, most)) > 0)
		for (int i = 0; i < answer->result; i++)
			note_timer(answer, timers[i]);
	/* How far it got depends on where the timers lie in memory. */
	if (answer->result == -EPROTO)
		memset(answer->timers, 0, sizeof(answer->timers));
}

static void submit_jobs(struct side *side, struct answer *answer)
{
	struct timewheel_job_request batch[MOST_IN_BATCH / 2];
	size_t count = 1 + below(side, one_in(side, 2) ? ARRAY_SIZE(batch) : 3);

	for (size_t i = 0; i < count; i++)
		batch[i] = random_job_request(side);
	answer->result = timewheel_submit_jobs(side->wheel, batch, count, &answer->applied);
}

static uint64_t id_of(const struct timewheel_job *job)
{
	uint64_t id = strtoul(job->key, NULL, 10);

	assert_between(id, 0, IDS - 1);
	return id;
}

/* Gives equal texts one address. No step tells why a job failed, so only the wheel does. */
static const char *comparable_error(const char *error)
{
	static const char *const known[] = { "", "the lease ran out before the worker answered" };

	if (!error)
		return NULL;
	assert_string_equal(error, known[!!*error]);
	return known[!!*error];
}

/* The bytes are checked here, so only their sizes are left to compare. */
static struct timewheel_job comparable_job(struct timewheel_job job)
{
	assert_true(job.has_id || strcmp(job.key, keys[id_of(&job)]) == 0);
	assert_ok(memcmp(job.payload, noise() + job.data, job.payload_size));
	job.error = comparable_error(job.error);
	job.id = id_of(&job);
	job.key = NULL;
	job.payload = NULL;
	job.receipt = !!job.receipt;
	job.deadline_ns = comparable(job.deadline_ns, job.data);
	job.due_ns = comparable(job.due_ns, job.data);
	return job;
}

static void take_jobs(struct side *side, struct answer *answer)
{
	struct timewheel_job *jobs;

	answer->result = timewheel_take_jobs(side->wheel, &jobs, 1 + below(side, 12));
	for (int i = 0; i < answer->result; i++) {
		keep_receipt(side, id_of(&jobs[i]), jobs[i].receipt);
		answer->jobs[i] = comparable_job(jobs[i]);
	}
	free(jobs);
}

static void list_jobs(struct side *side, struct answer *answer)
{
	struct timewheel_job *jobs;
	uint64_t cursor = 0;

	while ((answer->result = timewheel_list_jobs(side->wheel, &cursor, &jobs, IDS, 0)) > 0) {
		for (int i = 0; i < answer->result; i++)
			answer->jobs[id_of(&jobs[i])] = comparable_job(jobs[i]);
		free(jobs);
	}
}

static void get_job(struct side *side, struct answer *answer)
{
	struct timewheel_job *job;

	answer->result = timewheel_get_job(side->wheel, keys[below(side, IDS)], &job);
	if (job)
		answer->jobs[0] = comparable_job(*job);
	free(job);
}

static void pause_or_resume(struct side *side, struct answer *answer)
{
	answer->result = (one_in(side, 6) ? timewheel_pause : timewheel_resume)(side->wheel);
}

static struct timewheel_settings random_settings(struct side *side)
{
	struct timewheel_settings settings = { .tick_ns = TICK };

	settings.slots = 1 << below(side, 7);
	settings.max = one_in(side, 3) ? IDS / 2 : 0;
	settings.lease_ns = below(side, 3) * 2 * TICK;
	if (side->calls != PLAIN) {
		settings.attempts = below(side, 4);
		settings.max_bytes = below(side, 2) * 2 * MOST_PAYLOAD;
	}
	return settings;
}

static void configure(struct side *side, struct answer *answer)
{
	struct timewheel_settings settings = random_settings(side);

	answer->result = timewheel_configure(side->wheel, &settings);
}

/* One time in five it is 0, or too large. */
static void change_limit(struct side *side, struct answer *answer)
{
	uint64_t limit = one_in(side, 5) ? -below(side, 2) : IDS / 3 + below(side, 2UL * IDS);

	answer->result = one_in(side, 2) ? timewheel_change_max(NAME, limit) :
					   timewheel_change_max_bytes(NAME, limit * 200);
}

/* Neither can succeed, since the wheel is transient and open. */
static void sync_or_destroy(struct side *side, struct answer *answer)
{
	answer->result = one_in(side, 2) ? timewheel_sync(side->wheel) :
					   timewheel_destroy_named(NAME, 0);
}

static void start_over(struct side *side, struct answer *answer)
{
	assert_ok(timewheel_clear(side->wheel));
	configure(side, answer);
}

static const struct action {
	const char *name;
	void (*take)(struct side *side, struct answer *answer);
	unsigned int weight[KINDS_OF_CALLS];
} actions[] = {
	{ "submit", submit_some, { 100, 10, 15 } },
	{ "read", read_some, { 70, 10, 10 } },
	{ "get", get_one, { 10, 10, 10 } },
	{ "list", list_all, { 20, 3, 5 } },
	{ "configure", configure, { 1, 1, 1 } },
	{ "start over", start_over, { 1, 1, 1 } },
	{ "submit jobs", submit_jobs, { 0, 100, 140 } },
	{ "take jobs", take_jobs, { 0, 60, 80 } },
	{ "get a job", get_job, { 0, 5, 5 } },
	{ "list jobs", list_jobs, { 0, 20, 15 } },
	{ "pause or resume", pause_or_resume, { 0, 10, 10 } },
	{ "change a limit", change_limit, { 0, 0, 4 } },
	{ "sync or destroy", sync_or_destroy, { 0, 0, 2 } },
};

static const struct action *random_action(struct side *side)
{
	const struct action *chosen = actions;
	unsigned int total = 0;

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		total += actions[i].weight[side->calls];
		if (below(side, total) < actions[i].weight[side->calls])
			chosen = &actions[i];
	}
	return chosen;
}

static void turn_to(const struct side *side)
{
	assert_ok(setenv("TIMEWHEEL_DIR", side->folder, true));
}

/* Returns the name of what it did. */
static const char *take_step(struct side *side, struct answer *answer)
{
	const struct action *action = random_action(side);

	memset(answer, 0, sizeof(*answer));
	turn_to(side);
	action->take(side, answer);
	answer->readable = polls_readable(timewheel_fd(side->wheel), 0);
	answer->status = status_of(side->wheel);
	answer->status.instance = 0;
	answer->status.counters.bytes = 0;
	answer->status.counters.callbacks = 0;
	answer->status.counters.behind = 0;
	answer->oldest_due_ns = (int64_t)answer->status.counters.oldest_due_ns;
	answer->status.counters.oldest_due_ns = 0;
	answer->oldest_running_ns = answer->status.counters.oldest_running_ms * MS;
	answer->status.counters.oldest_running_ms = 0;
	return action->name;
}

static void compare_step(struct side *sides, int64_t time)
{
	static struct answer answers[SIDES];
	bool is_manual = sides[PEER].calls != NAMED;
	const char *name;

	if (is_manual)
		assert_ok(timewheel_advance(sides[PEER].wheel, time - sides[PEER].time));
	sides[ON_DEVICE].time = time;
	sides[PEER].time = time;
	if (is_manual)
		take_step(&sides[PEER], &answers[PEER]);

	assert_true(now() < time);
	sleep_until(time);
	name = take_step(&sides[ON_DEVICE], &answers[ON_DEVICE]);
	if (!is_manual)
		take_step(&sides[PEER], &answers[PEER]);
	assert_between(now() - time, 0, step_ns - 1);

#define SAME(field) do {								\
	if (memcmp(&answers[0].field, &answers[1].field, sizeof(answers[0].field)) != 0)	\
		printf("# %s, step %lld: other " #field "\n", name, time % TICK / step_ns);	\
	assert_memory_equal(&answers[0].field, &answers[1].field, sizeof(answers[0].field)); \
} while (0)
	SAME(result);
	SAME(applied);
	SAME(events);
	SAME(timers);
	SAME(jobs);
	SAME(status);
	SAME(readable);
	assert_between(answers[0].oldest_due_ns - answers[1].oldest_due_ns, -step_ns, step_ns);
	assert_between(llabs(answers[0].oldest_running_ns - answers[1].oldest_running_ns), 0,
		       step_ns + 11 * MS + answers[0].oldest_running_ns / 10);
}

static void open_private_wheels(struct side *sides, unsigned int seed)
{
	bool has_jobs = sides->calls == JOBS;
	const struct timewheel_settings settings = {
		TICK, (has_jobs || seed % 2) * 3 * TICK, .slots = 8, .attempts = has_jobs * seed % 4
	};

	sides[PEER] = sides[ON_DEVICE];
	sides[ON_DEVICE].wheel = open_new(&settings);
	assert_ok(timewheel_open_in_process(&sides[PEER].wheel, &settings,
					    TIMEWHEEL_OPEN_NONBLOCK | TIMEWHEEL_OPEN_MANUAL_CLOCK));
}

static void open_named_wheels(struct side *sides, unsigned int seed)
{
	struct timewheel_settings settings = random_settings(sides);

	/* Most have a lease, without which few answers do anything. */
	settings.lease_ns = seed % 8 ? 3 * TICK : 0;
	if (!settings.lease_ns)
		settings.attempts = 0;
	sides[PEER] = sides[ON_DEVICE];
	sides[PEER].folder = "/tmp/served";
	turn_to(&sides[ON_DEVICE]);
	assert_ok(timewheel_create_named(NAME, &settings, 0, 0, 0));
	turn_to(&sides[PEER]);
	assert_ok(start_server(NAME, &settings, TRANSIENT));
	for (struct side *side = sides; side < sides + SIDES; side++) {
		turn_to(side);
		assert_ok(timewheel_open_named(&side->wheel, NAME, TIMEWHEEL_OPEN_READ |
					       TIMEWHEEL_OPEN_WRITE | TIMEWHEEL_OPEN_NONBLOCK));
	}
}

static void end_named_wheels(struct side *sides)
{
	stop_servers();
	turn_to(&sides[ON_DEVICE]);
	assert_ok(timewheel_destroy_named(NAME, TIMEWHEEL_DESTROY_FORCE));
}

/* Adds the counters that show how much was covered to @sum. */
static void compare_run(unsigned int seed, enum calls calls, struct timewheel_counters *sum)
{
	struct side sides[SIDES] = {
		{ .random = { 1, seed, seed >> 16 }, .calls = calls, .folder = "" }
	};
	struct timewheel_counters counters;
	int64_t tick;

	printf("# seed %u\n", seed);
	srandom(seed);
	if (calls == NAMED)
		open_named_wheels(sides, seed);
	else
		open_private_wheels(sides, seed);
	/* The same place in the inner rings, whenever the test starts. */
	tick = (now() / TICK / 64 + 1) * 64 * TICK;
	for (int64_t place = FIRST_STEP; place < TICK; place += step_ns) {
		if (random() % 6 == 0)
			tick += (random() % 20 ? 1 : 20) * TICK;
		compare_step(sides, tick + place);
	}

	counters = status_of(sides[ON_DEVICE].wheel).counters;
	sum->delivered += counters.delivered;
	sum->redelivered += counters.redelivered;
	sum->acked += counters.acked;
	sum->refused += counters.refused;
	sum->retried += counters.retried;
	sum->abandoned += counters.abandoned;
	sum->dead += counters.dead;
	timewheel_close(sides[ON_DEVICE].wheel);
	timewheel_close(sides[PEER].wheel);
	if (calls == NAMED)
		end_named_wheels(sides);
}

static struct timewheel_counters compare_runs(enum calls calls, unsigned int runs)
{
	unsigned int first = strtoul(getenv("SEED") ?: "1", NULL, 0);
	struct timewheel_counters sum = {};

	assert_ok(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	for (unsigned int run = 0; run < runs; run++)
		compare_run(first + run, calls, &sum);
	printf("# %llu delivered, %llu again, %llu acked, %llu refused\n", sum.delivered,
	       sum.redelivered, sum.acked, sum.refused);
	assert_true(sum.delivered > 1000 && sum.redelivered > 100 && sum.acked > 100 &&
		    sum.refused > 100);
	return sum;
}

static void compare_jobs(enum calls calls, unsigned int runs)
{
	struct timewheel_counters sum;

	for (int id = 0; id < IDS; id++)
		memset(keys[id] + sprintf(keys[id], "%d", id), 'k', id % 2 * id * 5UL);
	/* Outside any step, which has no time to make it. */
	noise();
	sum = compare_runs(calls, runs);
	printf("# %llu retried, %llu abandoned, %llu left dead\n", sum.retried, sum.abandoned,
	       sum.dead);
	assert_true(sum.retried > 100 && sum.abandoned > 100 && sum.dead > 10);
}

TEST(the_process_gives_the_answers_of_the_device)
{
	compare_runs(PLAIN, 16);
}

TEST(the_process_treats_jobs_as_the_device_does)
{
	compare_jobs(JOBS, 16);
}

TEST(a_server_gives_the_answers_of_a_named_wheel)
{
	step_ns = 4 * MS;
	compare_jobs(NAMED, 48);
}
