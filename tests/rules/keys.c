// SPDX-License-Identifier: MIT
/* Keys and payloads. */
#include "jobs.h"

static const char *key_of_size(size_t size)
{
	static char key[2 * TIMEWHEEL_KEY_MAX];

	memset(key, 'k', size);
	key[size] = '\0';
	return key;
}

static int set_sized(struct timewheel *wheel, const char *key, size_t size)
{
	return timewheel_set_job(wheel, key, HOUR, noise(), size, 0);
}

TEST(a_key_is_utf8_with_no_control_character)
{
	static const char *const good[] = {
		"a", "A", " ", "a b#%=~", "\xc2\xa0", "\xc3\xa9", "e\xcc\x81", "\xe0\xa0\x80",
		"\xed\x9f\xbf", "\xee\x80\x80", "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf",
	};
	static const char *const bad[] = {
		"", "\x01", "a\n", "a\tb", "\x1b[0m", "12345678\x1f", "\x7f", "\xc2\x80",
		"\xc2\x9f", "\x80", "\xc3", "\xc3(", "\xc0\xaf", "\xe0\x9f\xbf", "\xe2\x82",
		"\xed\xa0\x80", "\xed\xbf\xbf", "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80",
		"\xf8\x88\x80\x80", "\xff",
	};
	struct timewheel *wheel = new_wheel();
	struct timewheel_job *job;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(set_text(wheel, bad[i], 0, ""), -EINVAL);
		assert_int_equal(timewheel_cancel_job(wheel, bad[i], 0), -EINVAL);
		assert_int_equal(timewheel_get_job(wheel, bad[i], &job), -EINVAL);
	}
	for (size_t i = 0; i < ARRAY_SIZE(good); i++)
		assert_ok(timewheel_set_job(wheel, good[i], 0, NULL, 0, TIMEWHEEL_NEW));
	for (size_t i = 0; i < ARRAY_SIZE(good); i++)
		assert_string_equal(next_job(wheel)->key, good[i]);
	assert_int_equal(timers_in(wheel), 0);
}

TEST(a_bad_byte_is_found_anywhere_in_a_long_key)
{
	struct timewheel *wheel = new_wheel();

	for (size_t size = 7; size <= 25; size++) {
		for (size_t i = 0; i < 4 * size; i++) {
			char key[32];

			memcpy(key, key_of_size(size), size + 1);
			key[i / 4] = "\x1f\x7f\x80\xff"[i % 4];
			assert_int_equal(set_sized(wheel, key, 0), -EINVAL);
		}
	}
}

TEST(too_long_a_key_or_payload_changes_nothing)
{
	struct timewheel *wheel = new_wheel();
	struct timewheel_job *job;

	assert_ok(set_sized(wheel, key_of_size(255), 65536));
	assert_int_equal(set_sized(wheel, key_of_size(255), 65537), -EMSGSIZE);
	assert_int_equal(set_sized(wheel, key_of_size(255), SIZE_MAX / 2 + 2), -EMSGSIZE);
	assert_int_equal(set_sized(wheel, key_of_size(256), 0), -EMSGSIZE);
	assert_int_equal(timewheel_cancel_job(wheel, key_of_size(500), 0), -EMSGSIZE);
	assert_int_equal(timewheel_get_job(wheel, key_of_size(256), &job), -EMSGSIZE);
	assert_payload(job_of(wheel, key_of_size(255)), noise(), 65536);
	assert_int_equal(timers_in(wheel), 1);
	assert_local(wheel, refused, 4);
}

/* Each size up to beyond what a body holds, and those about the parts of a blob. */
TEST(a_payload_of_any_size_comes_back)
{
	static const size_t large[] = { 2047, 2048, 2049, 4095, 4096, 4097, 65535, 65536 };
	static const size_t key_sizes[] = { 0, 1, 36, 255 };
	struct timewheel *wheel = new_wheel();
	size_t small = scaled(450);

	for (size_t k = 0; k < ARRAY_SIZE(key_sizes); k++) {
		const char *key = key_sizes[k] ? key_of_size(key_sizes[k]) : "42";

		for (size_t i = 0; i < small + ARRAY_SIZE(large); i++) {
			size_t size = i < small ? i : large[i - small];
			const struct timewheel_job *job;

			assert_ok(submit_job(wheel, TIMEWHEEL_OP_SET, .key = key, .data = i,
					     .payload = noise() + i, .payload_size = size));
			job = next_job(wheel);
			assert_string_equal(job->key, key);
			assert_int_equal(job->data, i);
			assert_payload(job, noise() + i, size);
		}
	}
	assert_int_equal(counter(wheel, stored_bytes), 0);
}

TEST(only_the_shortest_spelling_of_a_number_is_an_id)
{
	static const char *const keys[] = {
		"007", "00", "+7", "-7", "7 ", "7.0", "18446744073709551616",
		"100000000000000000000007",
	};
	struct timewheel *wheel = new_wheel();

	assert_ok(set(wheel, 0, HOUR));
	assert_ok(set(wheel, 7, HOUR));
	assert_ok(set(wheel, UINT64_MAX, HOUR));
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		assert_ok(timewheel_set_job(wheel, keys[i], HOUR, NULL, 0, TIMEWHEEL_NEW));
		assert_false(job_of(wheel, keys[i])->has_id);
		assert_int_equal(job_of(wheel, keys[i])->id, 0);
	}
	assert_int_equal(timewheel_set_job(wheel, "0", 0, NULL, 0, TIMEWHEEL_NEW), -EEXIST);
	assert_true(job_of(wheel, "18446744073709551615")->has_id);
	assert_int_equal(job_of(wheel, "18446744073709551615")->id, UINT64_MAX);
	assert_ok(set_text(wheel, "7", HOUR, "seven"));
	assert_ok(cancel(wheel, 7, .flags = TIMEWHEEL_EXISTING));
	assert_int_equal(timers_in(wheel), 2 + ARRAY_SIZE(keys));
}

TEST(a_set_replaces_the_whole_payload)
{
	static const size_t sizes[] = { 0, 1, 100, 400, 5000, 65536 };
	static const char *const keys[] = { "key", "9" };
	struct timewheel *wheel = new_wheel();

	for (size_t k = 0; k < ARRAY_SIZE(keys); k++) {
		for (size_t i = 0; i < ARRAY_SIZE(sizes) * ARRAY_SIZE(sizes); i++) {
			size_t size = sizes[i % ARRAY_SIZE(sizes)];

			assert_ok(set_sized(wheel, keys[k], sizes[i / ARRAY_SIZE(sizes)]));
			assert_ok(timewheel_set_job(wheel, keys[k], HOUR, noise() + 1, size,
						    TIMEWHEEL_EXISTING));
			assert_payload(job_of(wheel, keys[k]), noise() + 1, size);
			assert_local(wheel, stored_bytes, size + (k ? 0 : 3));
		}
		assert_ok(timewheel_cancel_job(wheel, keys[k], TIMEWHEEL_EXISTING));
	}
	assert_ok(set_sized(wheel, "9", 5000));
	assert_ok(set(wheel, 9, 0, .data = 3));
	assert_int_equal(next_event(wheel).data, 3);
	assert_int_equal(counter(wheel, stored_bytes), 0);
}

TEST(max_bytes_bounds_keys_and_payloads_together)
{
	struct timewheel *wheel = new_wheel(.max_bytes = 1000);

	if (lacks_limit(wheel, TIMEWHEEL_TUNE_MAX_BYTES))
		return;
	assert_int_equal(status_of(new_wheel()).settings.max_bytes, 1 << 30);
	assert_int_equal(set_sized(wheel, "a", 1000), -ENOSPC);
	assert_ok(set_sized(wheel, "a", 899));
	assert_ok(set_sized(wheel, "bb", 98));
	assert_int_equal(set_sized(wheel, "c", 0), -ENOSPC);
	assert_int_equal(set_sized(wheel, "1", 1), -ENOSPC);
	assert_ok(set(wheel, 1, HOUR));

	assert_int_equal(timewheel_set_job(wheel, "a", 0, noise() + 1, 900, 0), -ENOSPC);
	assert_payload(job_of(wheel, "a"), noise(), 899);
	assert_quiet(wheel);
	assert_ok(set_sized(wheel, "a", 899));
	assert_ok(set_sized(wheel, "a", 300));
	assert_ok(set_sized(wheel, "c", 598));
	assert_local(wheel, stored_bytes, 1000);
	assert_ok(timewheel_clear(wheel));
	assert_int_equal(counter(wheel, stored_bytes), 0);
}

TEST(a_plain_read_stops_at_a_job_and_takes_nothing)
{
	struct timewheel *wheel = new_wheel();
	struct timewheel_event events[8];

	set_many(wheel, 2, 1, 0);
	assert_ok(set_text(wheel, "key", 0, ""));
	assert_ok(set_text(wheel, "3", 0, "payload"));
	assert_ok(set(wheel, 4, 0));
	assert_int_equal(next_events(wheel, events, 8), 2);
	assert_int_equal(timewheel_read(wheel, events, 8), -EPROTO);
	assert_string_equal(next_job(wheel)->key, "key");
	assert_int_equal(timewheel_read(wheel, events, 8), -EPROTO);
	assert_string_equal(next_job(wheel)->payload, "payload");
	assert_int_equal(next_event(wheel).id, 4);
	assert_int_equal(counter(wheel, delivered), 5);
}

static void assert_only_job_calls_show(struct timewheel *wheel, const char *key)
{
	struct timewheel_timer timers[100];
	uint64_t cursor = 0;

	if (job_of(wheel, key)->has_id)
		assert_int_equal(timewheel_get_timer(wheel, 1, timers), -EPROTO);
	assert_int_equal(timewheel_list_timers(wheel, &cursor, timers, 100), -EPROTO);
	assert_int_equal(cursor, 0);
	assert_ok(timewheel_cancel_job(wheel, key, 0));
	assert_int_equal(timewheel_list_timers(wheel, &cursor, timers, 100), 50);
}

TEST(plain_queries_refuse_what_they_cannot_show)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);

	set_many(wheel, 50, 100, HOUR);
	assert_ok(set_text(wheel, "key", HOUR, ""));
	assert_only_job_calls_show(wheel, "key");
	assert_ok(set_text(wheel, "1", HOUR, "payload"));
	assert_only_job_calls_show(wheel, "1");
}

TEST(plain_queries_show_a_retry_and_a_death)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);

	assert_ok(set(wheel, 1, 0));
	assert_ok(timewheel_retry_job(wheel, next_job(wheel), HOUR, 0));
	assert_int_equal(timer_of(wheel, 1).state, TIMEWHEEL_STATE_PENDING);
	assert_int_equal(timer_of(wheel, 1).attempt, 1);
	assert_ok(set(wheel, 1, 0));
	assert_ok(timewheel_bury_job(wheel, next_job(wheel), 0));
	assert_int_equal(timer_of(wheel, 1).state, TIMEWHEEL_STATE_DEAD);
}

#define MANY	600

static size_t size_for(size_t index)
{
	return index % 50 ? index % 500 : 20000;
}

static void assert_lists_all(struct timewheel *wheel, unsigned int flags)
{
	struct timewheel_job *jobs;
	bool seen[MANY] = {};
	uint64_t cursor = 0;
	int count;

	while ((count = timewheel_list_jobs(wheel, &cursor, &jobs, 70, flags)) > 0) {
		for (const struct timewheel_job *job = jobs; job < jobs + count; job++) {
			assert_int_equal(job->payload_size, size_for(job->data));
			if (flags)
				assert_null(job->payload);
			else
				assert_payload(job, noise() + job->data, job->payload_size);
			seen[job->data] = true;
		}
		free(jobs);
	}
	assert_ok(count);
	assert_null(memchr(seen, false, sizeof(seen)));
}

TEST(batches_of_jobs_keep_their_order_and_their_bytes)
{
	static struct timewheel_job_request requests[MANY + 2];
	struct timewheel *wheel = new_wheel();
	static char keys[MANY + 2][16];
	struct timewheel_job *jobs;
	size_t applied, taken = 0;

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		sprintf(keys[i], i == MANY ? "\n%zu" : i % 3 ? "job:%zu" : "%zu", i);
		requests[i] = (struct timewheel_job_request){
			TIMEWHEEL_OP_SET, .key = keys[i], .data = i, .payload = noise() + i,
			.payload_size = size_for(i),
		};
	}
	assert_int_equal(timewheel_submit_jobs(wheel, requests, MANY + 2, &applied), -EINVAL);
	assert_int_equal(applied, MANY);
	assert_lists_all(wheel, 0);
	assert_lists_all(wheel, TIMEWHEEL_SKIP_PAYLOADS);

	while (taken < MANY) {
		int count;

		if (differs(CLAIMED_IN_ROUNDS))
			await_readable(wheel);
		count = timewheel_take_jobs(wheel, &jobs, 1000);
		assert_between(count, 1, MANY - taken);
		for (int i = 0; i < count; i++, taken++) {
			assert_string_equal(jobs[i].key, keys[taken]);
			assert_payload(&jobs[i], noise() + taken, size_for(taken));
			if (differs(ALWAYS_LEASED))
				assert_ok(timewheel_ack_job(wheel, &jobs[i], 0));
		}
		free(jobs);
	}
	assert_int_equal(timewheel_take_jobs(wheel, &jobs, 1), -EAGAIN);
	assert_null(jobs);
}

TEST(job_requests_refuse_fields_that_they_do_not_use)
{
	static const struct timewheel_job_request bad[] = {
		{ TIMEWHEEL_OP_SET, .key = "a", .id = 1 },
		{ TIMEWHEEL_OP_SET, .key = "a", .attempt = 1 },
		{ TIMEWHEEL_OP_SET, .key = "a", .due_ns = 1 },
		{ TIMEWHEEL_OP_SET, .key = "a", .error = "x" },
		{ TIMEWHEEL_OP_SET, TIMEWHEEL_DEFAULT_DELAY, .key = "a" },
		{ TIMEWHEEL_OP_CANCEL, .key = "a", .payload = "x", .payload_size = 1 },
		{ TIMEWHEEL_OP_EXTEND, TIMEWHEEL_DEFAULT_DELAY, .key = "a", .when_ns = 1 },
		{ TIMEWHEEL_OP_RETRY, TIMEWHEEL_ABSOLUTE, .key = "a" },
		{ TIMEWHEEL_OP_RETRY, .key = "a", .period_ns = 1 },
		{ TIMEWHEEL_OP_SNOOZE, TIMEWHEEL_DEFAULT_DELAY, .key = "a" },
		{ TIMEWHEEL_OP_BURY, .key = "a", .when_ns = 1 },
		{ TIMEWHEEL_OP_REVIVE, .key = "a", .data = 1 },
		{ TIMEWHEEL_OP_PAUSE, .key = "a" },
		{ TIMEWHEEL_OP_RESTORE, .key = "a", .state = TIMEWHEEL_STATE_LEASED },
		{ TIMEWHEEL_OP_RESTORE, .key = "a", .state = TIMEWHEEL_STATE_DEAD, .period_ns = 1 },
		{ TIMEWHEEL_OP_RESTORE + 1, .key = "a" },
	};
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	struct timewheel_job *jobs;

	assert_ok(set_text(wheel, "a", 0, "kept"));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		if (timewheel_submit_jobs(wheel, &bad[i], 1, NULL) != -EINVAL)
			fail_msg("request %zu was not refused", i);
	assert_int_equal(timewheel_set_job(wheel, "a", 0, NULL, 1, 0), -EFAULT);
	assert_int_equal(timewheel_take_jobs(wheel, &jobs, 0), -EINVAL);
	assert_string_equal(next_job(wheel)->payload, "kept");
}

TEST(a_blocked_taker_wakes_for_a_long_payload)
{
	struct timewheel_job *job;
	struct timewheel *wheel;

	assert_ok(open_wheel(&wheel, NULL, 0));
	assert_ok(timewheel_set_job(wheel, "late", 30 * MS, noise(), 65536, 0));
	assert_int_equal(timewheel_take_jobs(wheel, &job, 4), 1);
	assert_payload(job, noise(), 65536);
}
