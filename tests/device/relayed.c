// SPDX-License-Identifier: MIT
/* A relayed wheel, with the test as the relay. */
#include "feed.h"

#define RELAYED	TIMEWHEEL_FEED_RELAYED

static int create_with(uint32_t flags)
{
	struct timewheel_create create = { "test", { .lease_ns = HOUR }, .flags = flags };
	int fd = open_text(DEVICE, O_RDWR), result = control(fd, TIMEWHEEL_IOC_CREATE, &create);

	close(fd);
	return result;
}

static int open_node(void)
{
	return open_binary(NODE, O_RDWR | O_NONBLOCK);
}

static int new_relay(void)
{
	int relay = named_wheel(.lease_ns = HOUR);

	assert_ok(follow(relay, RELAYED));
	return relay;
}

/* Makes a job due, as a relay does with a row that it has claimed. */
static void offer(int relay, uint64_t id, uint64_t period)
{
	struct timewheel_keyed_request request = { {
		TIMEWHEEL_OP_RESTORE, TIMEWHEEL_WALL_CLOCK | TIMEWHEEL_CONVERT_ONCE, .id = id,
		.when_ns = time_on(CLOCK_REALTIME) - SECOND, .period_ns = period,
	} };

	assert_int_equal(control(relay, TIMEWHEEL_IOC_SUBMIT,
				 &(struct timewheel_submit){ (uintptr_t)&request, 1 }), 1);
}

static bool holds(int relay, uint64_t id)
{
	struct plain_record found[4];
	int result = control(relay, TIMEWHEEL_IOC_FIND, &FETCH_INTO(found, .id = id));

	assert_true(result == 1 || result == -ENOENT);
	return result == 1;
}

static uint32_t last_cause(int relay)
{
	static uint64_t buffer[1024];
	struct timewheel_changes changes = { (uintptr_t)buffer, sizeof(buffer) };
	int bytes = control(relay, TIMEWHEEL_IOC_CHANGES, &changes);
	const struct timewheel_change *change = NULL;

	assert_between(bytes, 1, sizeof(buffer));
	for (int at = 0; at < bytes; at += (int)(sizeof(*change) + record_of(change)->size))
		change = (const void *)((const char *)buffer + at);
	return change ? change->cause : 0;
}

TEST(a_request_that_would_not_reach_the_table_is_refused)
{
	static const uint16_t ops[] = {
		TIMEWHEEL_OP_SET, TIMEWHEEL_OP_CANCEL, TIMEWHEEL_OP_REVIVE, TIMEWHEEL_OP_PAUSE,
		TIMEWHEEL_OP_RESUME, TIMEWHEEL_OP_RESTORE, TIMEWHEEL_OP_MOVE, TIMEWHEEL_OP_RUN_NOW,
	};
	static const char *const lines[] = {
		"set 2 1h\n", "set order:2 1h payload=x\n", "cancel 1\n", "revive 1\n",
		"move 1 1h\n", "run_now 1\n", "pause\n", "resume\n", "clear\n",
	};
	int relay = new_relay(), fd = open_node(), text = open_text(NODE, O_WRONLY);

	offer(relay, 1, 0);
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		assert_int_equal(submit(fd, REQUEST(.op = ops[i], .id = 1)), -EREMOTE);
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_int_equal(say(text, lines[i]), -EREMOTE);
	assert_int_equal(set_keyed(fd, "order:2", HOUR, noise(), 5000), -EREMOTE);
	assert_ok(submit_many(fd, SET(2, HOUR), 100, 1));
	assert_false(holds(relay, 2));
	assert_int_equal(next_event(fd).id, 1);
	assert_ok(counter(fd, refused));
}

TEST(a_last_line_with_no_newline_is_not_dropped_in_silence)
{
	int relay = new_relay(), text = open_text(NODE, O_WRONLY);

	assert_said(text, "set 2 1h");
	assert_errno(close(text), EINVAL);
	assert_false(holds(relay, 2));
	assert_int_equal(counter(relay, refused), 1);
}

TEST(queries_tuning_and_sweeps_are_the_relays_to_answer)
{
	struct timewheel_tuning lease = { TIMEWHEEL_TUNE_LEASE, .lease_ns = MINUTE };
	struct timewheel_sweep count = { .flags = TIMEWHEEL_SWEEP_ONLY_COUNT };
	int relay = new_relay(), fd = open_node();
	struct plain_record found[4];

	offer(relay, 1, 0);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_FIND, &FETCH_INTO(found, .id = 1)), -EREMOTE);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_WALK, &FETCH_INTO(found)), -EREMOTE);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_TUNE, &(struct timewheel_tuning){}), -EREMOTE);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_TUNE, &lease), -EREMOTE);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_SWEEP, &count), -EREMOTE);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_SWEEP, &(struct timewheel_sweep){}), -EREMOTE);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_CLEAR, NULL), -EREMOTE);
	assert_int_equal(status_of(fd).settings.lease_ns, HOUR);

	assert_true(holds(relay, 1));
	assert_ok(control(relay, TIMEWHEEL_IOC_TUNE, &lease));
	assert_int_equal(control(fd, TIMEWHEEL_IOC_TUNE,
				 &(struct timewheel_tuning){ TIMEWHEEL_TUNE_MAX, .max = 5 }),
			 -EREMOTE);
	assert_int_equal(status_of(fd).settings.lease_ns, MINUTE);
	assert_int_not_equal(status_of(fd).settings.max, 5);
}

TEST(an_answer_reaches_the_feed_and_ends_the_jobs_stay)
{
	static const uint16_t ops[] = {
		TIMEWHEEL_OP_ACK, TIMEWHEEL_OP_RETRY, TIMEWHEEL_OP_SNOOZE, TIMEWHEEL_OP_BURY,
	};
	int relay = new_relay(), fd = open_node();

	for (size_t i = 0; i < 2 * ARRAY_SIZE(ops); i++) {
		struct timewheel_request answer = { TIMEWHEEL_OP_EXTEND, TIMEWHEEL_EXISTING,
						    .id = 1, .when_ns = HOUR };

		offer(relay, 1, i % 2 * HOUR);
		answer.data = next_event(fd).receipt;
		assert_ok(submit(fd, answer));
		assert_true(holds(relay, 1));
		answer.op = ops[i / 2];
		answer.when_ns = 0;
		assert_ok(submit(fd, answer));
		assert_int_equal(last_cause(relay), answer.op);
		assert_false(holds(relay, 1));
		assert_int_equal(submit(fd, answer), -ENOENT);
	}
	assert_quiet(fd);
}

TEST(a_batch_stops_at_the_first_request_that_is_no_answer)
{
	struct timewheel_request batch[] = { { TIMEWHEEL_OP_ACK, .id = 1 }, SET(2, HOUR) };
	int relay = new_relay(), fd = open_node();

	offer(relay, 1, 0);
	batch->data = next_event(fd).receipt;
	assert_int_equal(write(fd, batch, sizeof(batch)), sizeof(*batch));
	assert_false(holds(relay, 1) || holds(relay, 2));
}

TEST(a_job_whose_lease_ends_goes_back_to_the_relay)
{
	int relay = named_wheel(.lease_ns = 50 * MS), fd = open_node();

	assert_ok(follow(relay, RELAYED));
	offer(relay, 1, 0);
	next_event(fd);
	for (int i = 0; i < 2000 && holds(relay, 1); i++)
		sleep_for(10 * MS);
	assert_int_equal(last_cause(relay), TIMEWHEEL_CAUSE_LEASE_END);
	assert_false(holds(relay, 1));
	assert_quiet(fd);
}

TEST(only_the_relay_gives_the_figures)
{
	struct timewheel_summary summary = {
		{ .pending = 7, .dead = 3, .bytes = 1, .keeper = FAILING }, { 5 }, 9,
		TIMEWHEEL_STATUS_THROTTLED
	};
	int relay = new_relay(), fd = open_node();

	assert_int_equal(control(fd, TIMEWHEEL_IOC_SUMMARIZE, &summary), -EBADF);
	assert_ok(counter(fd, pending));
	assert_ok(control(relay, TIMEWHEEL_IOC_SUMMARIZE, &summary));
	assert_int_equal(status_of(fd).flags,
			 TIMEWHEEL_STATUS_RELAYED | TIMEWHEEL_STATUS_THROTTLED);
	assert_int_equal(counter(fd, pending), 7);
	assert_string_equal(read_file(SYSFS "dead"), "3\n");
	assert_string_equal(read_file(SYSFS "relayed"), "1\n");
	assert_non_null(strstr(read_file(SYSFS "lateness"), "sum_us 9\n"));
	assert_true(counter(fd, bytes) > 1);
	assert_int_equal(counter(fd, keeper), CATCHING_UP);

	summary.flags = TIMEWHEEL_STATUS_RELAYED;
	assert_int_equal(control(relay, TIMEWHEEL_IOC_SUMMARIZE, &summary), -EINVAL);
	close(relay);
	assert_ok(follow(fd, 0));
	assert_int_equal(control(fd, TIMEWHEEL_IOC_SUMMARIZE, &(struct timewheel_summary){}),
			 -EINVAL);
	assert_ok(counter(fd, pending));
	assert_non_null(strstr(read_file(SYSFS "lateness"), "sum_us 0\n"));
}

TEST(a_wheel_can_be_relayed_from_its_creation)
{
	int fd;

	assert_int_equal(create_with(RELAYED | TIMEWHEEL_FEED_RESTORING), -EINVAL);
	assert_ok(create_with(RELAYED));
	fd = open_node();
	assert_int_equal(status_of(fd).flags, TIMEWHEEL_STATUS_RELAYED);
	assert_int_equal(set(fd, 1, HOUR), -EREMOTE);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_ASK, &(struct timewheel_message){}),
			 -ECONNREFUSED);
	assert_ok(follow(fd, RELAYED));
}

TEST(a_wheel_stays_relayed_between_two_relays)
{
	int relay = new_relay(), fd = open_node();
	uint64_t receipt;

	offer(relay, 1, 0);
	offer(relay, 2, 0);
	receipt = next_event(fd).receipt;
	close(relay);
	assert_int_equal(set(fd, 3, HOUR), -EREMOTE);
	assert_ok(ack(fd, 1, receipt, .flags = TIMEWHEEL_EXISTING));

	relay = open_node();
	assert_int_equal(follow(relay, 0), -ENOTEMPTY);
	assert_ok(follow(relay, RELAYED));
	assert_int_equal(last_cause(relay), TIMEWHEEL_OP_ACK);
	assert_true(holds(relay, 2));
}

TEST(a_relay_takes_no_wheel_that_has_timers_of_its_own)
{
	int fd = named_wheel(.lease_ns = HOUR);

	assert_ok(set(fd, 1, HOUR));
	assert_int_equal(follow(fd, RELAYED), -ENOTEMPTY);
	assert_ok(cancel(fd, 1));
	assert_ok(follow(fd, RELAYED));
}

TEST(the_relay_takes_back_only_what_no_worker_has)
{
	int relay = new_relay(), fd = open_node();

	offer(relay, 1, 0);
	offer(relay, 2, 0);
	assert_int_equal(next_event(fd).id, 1);
	assert_int_equal(cancel(relay, 1, .flags = TIMEWHEEL_EXISTING), -EBUSY);
	assert_ok(cancel(relay, 2, .flags = TIMEWHEEL_EXISTING));
	assert_quiet(fd);
}
