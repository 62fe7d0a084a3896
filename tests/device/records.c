// SPDX-License-Identifier: MIT
/* The ioctls that carry keys and payloads, with buffers that are small or bad. */
#include "harness.h"

#define HEAD		sizeof(struct timewheel_record)
#define FETCH(...)	(&(struct timewheel_fetch){ __VA_ARGS__ })

static union {
	struct timewheel_record head;
	char bytes[2 * TIMEWHEEL_PAYLOAD_MAX];
} buffer;

static const size_t sizes[] = { 0, 3, 4, 433, 434, 4097, 65536 };

static size_t record_size(size_t key_size, size_t payload_size)
{
	return (HEAD + key_size + payload_size + 2 + 7) / 8 * 8;
}

static int take(int fd, void *to, size_t size)
{
	return control(fd, TIMEWHEEL_IOC_TAKE, FETCH((uintptr_t)to, size, 100));
}

/* Memory that ends in a page which cannot be touched. */
static char *bytes_before_a_hole(size_t count)
{
	char *hole = (char *)shared_memory(sizeof(buffer) + PAGE) + sizeof(buffer);

	assert_ok(mprotect(hole, PAGE, PROT_NONE));
	return hole - count;
}

TEST(a_small_buffer_takes_nothing_and_learns_the_size)
{
	static const unsigned long commands[] = {
		TIMEWHEEL_IOC_FIND, TIMEWHEEL_IOC_WALK, TIMEWHEEL_IOC_TAKE
	};
	int fd = private_wheel();

	for (size_t i = 0; i < 3 * ARRAY_SIZE(sizes); i++) {
		size_t size = sizes[i / 3], needed = record_size(3, size);
		struct timewheel_fetch fetch = { (uintptr_t)&buffer, needed - 1, 1 };

		if (commands[i % 3] == TIMEWHEEL_IOC_FIND) {
			assert_ok(set_keyed(fd, "key", 0, noise(), size));
			fetch.key = (uintptr_t)"key";
			fetch.key_size = 3;
		}
		memset(&buffer, 'x', needed + 1);
		assert_errno(ioctl(fd, commands[i % 3], &fetch), EMSGSIZE);
		assert_int_equal(fetch.needed, needed);
		assert_int_equal(counter(fd, due), 1);

		fetch.size = fetch.needed;
		assert_int_equal(result_of(ioctl(fd, commands[i % 3], &fetch)), 1);
		assert_int_equal(buffer.head.size, needed);
		assert_string_equal(buffer.bytes + HEAD, "key");
		assert_ok(memcmp(buffer.bytes + HEAD + 4, noise(), size));
		for (size_t at = HEAD + 4 + size; at < needed; at++)
			assert_int_equal(buffer.bytes[at], 0);
		assert_int_equal(buffer.bytes[needed], 'x');
	}
	assert_int_equal(timers_in(fd), 0);
}

TEST(a_take_stops_before_the_event_that_does_not_fit)
{
	int fd = private_wheel();

	assert_ok(set(fd, 1, 0));
	assert_ok(set_keyed(fd, "a", 0, noise(), 5000));
	assert_ok(set_keyed(fd, "b", 0, noise(), 5000));
	assert_ok(set(fd, 2, 0));
	assert_int_equal(take(fd, &buffer, 10000), 2);
	assert_int_equal(take(fd, &buffer, 10000), 2);
	assert_string_equal(buffer.bytes + HEAD, "b");
	assert_int_equal(take(fd, &buffer, 10000), -EAGAIN);
}

TEST(a_bad_buffer_takes_no_job)
{
	int fd = private_wheel();

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t size = record_size(3, sizes[i]);

		assert_ok(set_keyed(fd, "key", 0, noise(), sizes[i]));
		assert_int_equal(take(fd, NULL, size), -EFAULT);
		assert_int_equal(take(fd, bytes_before_a_hole(size - 1), size), -EFAULT);
		assert_int_equal(take(fd, bytes_before_a_hole(size), size), 1);
	}
	assert_int_equal(counter(fd, delivered), ARRAY_SIZE(sizes));
}

TEST(a_payload_that_cannot_be_read_leaves_the_old_timer)
{
	int fd = private_wheel();
	uint64_t bytes;

	assert_ok(set_keyed(fd, "key", 0, "kept", 4));
	bytes = counter(fd, bytes);
	for (size_t i = 1; i < ARRAY_SIZE(sizes); i++)
		assert_int_equal(set_keyed(fd, "key", HOUR, bytes_before_a_hole(sizes[i] - 1),
					   sizes[i]), -EFAULT);
	assert_int_equal(counter(fd, bytes), bytes);
	assert_int_equal(take(fd, &buffer, sizeof(buffer)), 1);
	assert_string_equal(buffer.bytes + HEAD + 4, "kept");
}

TEST(a_submit_stops_at_the_first_refusal)
{
	struct timewheel_keyed_request requests[] = {
		{ SET(0, HOUR), (uintptr_t)"42", .key_size = 2 },
		{ SET(0, HOUR), (uintptr_t)"a\0b", .key_size = 3 },
		{ SET(1, HOUR), (uintptr_t)"a", .key_size = 1 },
		{ SET(1, HOUR), .marks = 1 },
		{ SET(0, HOUR), 0, .key_size = 1 },
		{ SET(0, HOUR), (uintptr_t)"a", .key_size = UINT32_MAX },
	};
	static const int results[] = { 1, -EINVAL, -EINVAL, -EINVAL, -EFAULT, -EMSGSIZE };
	int fd = private_wheel();

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		assert_int_equal(control(fd, TIMEWHEEL_IOC_SUBMIT, &(struct timewheel_submit){
			(uintptr_t)&requests[i], ARRAY_SIZE(requests) - i }), results[i]);
	assert_int_equal(timer_of(fd, 42).id, 42);
	assert_int_equal(timers_in(fd), 1);
	assert_int_equal(submit(fd, REQUEST(TIMEWHEEL_OP_RESTORE)), -EINVAL);
}

#define BATCH	20

/* With the keys and payloads side by side, and apart. */
TEST(a_batch_is_applied_up_to_any_request_that_fails)
{
	static const int errors[] = { -EFAULT, -EFAULT, -EINVAL, -EEXIST };
	char *hole = bytes_before_a_hole(0);

	for (size_t i = 0; i < BATCH * ARRAY_SIZE(errors) * 2; i++) {
		size_t bad = i % BATCH, how = i / BATCH / 2, gap = i / BATCH % 2;
		struct timewheel_keyed_request requests[BATCH];
		char parts[BATCH * 128], *at = parts;
		int fd = private_wheel();

		for (size_t job = 0; job < BATCH; job++) {
			size_t key_size = sprintf(at, "job:%zu", job), size = job * 5;
			char *payload = memcpy(at + key_size + gap, noise() + job, size);

			requests[job] = (struct timewheel_keyed_request){
				SET(0, 0), (uintptr_t)at, (uintptr_t)payload, key_size, size
			};
			at = payload + size + gap;
		}
		assert_ok(set_keyed(fd, "taken", HOUR, "", 0));
		if (how == 0) {
			requests[bad].key = (uintptr_t)hole - 1;
		} else if (how == 1) {
			requests[bad].payload = (uintptr_t)hole;
			requests[bad].payload_size = 1;
		} else {
			requests[bad].key = (uintptr_t)(how == 2 ? "ta\nen" : "taken");
			requests[bad].key_size = 5;
			requests[bad].request.flags = TIMEWHEEL_NEW;
		}
		assert_int_equal(control(fd, TIMEWHEEL_IOC_SUBMIT, &(struct timewheel_submit){
			(uintptr_t)requests, BATCH }), (int)bad ?: errors[how]);
		assert_int_equal(counter(fd, refused), errors[how] != -EFAULT);
		assert_int_equal(timers_in(fd), bad + 1);

		at = buffer.bytes;
		for (size_t job = 0; job < bad; job++) {
			size_t key_size = requests[job].key_size;

			if (!job)
				assert_int_equal(take(fd, &buffer, sizeof(buffer)), bad);
			assert_int_equal(atoi(at + HEAD + 4), job);
			assert_ok(memcmp(at + HEAD + key_size + 1, noise() + job, job * 5));
			at += record_size(key_size, job * 5);
		}
		close(fd);
	}
}

TEST(a_take_keeps_the_events_before_a_hole_in_its_buffer)
{
	size_t size = record_size(1, 100);
	int fd = private_wheel();

	for (char key[] = "a"; *key < 'a' + BATCH; ++*key)
		assert_ok(set_keyed(fd, key, 0, noise(), 100));
	assert_int_equal(take(fd, bytes_before_a_hole(11 * size - 1), BATCH * size), 10);
	assert_int_equal(take(fd, &buffer, sizeof(buffer)), BATCH - 10);
	assert_string_equal(buffer.bytes + HEAD, "k");
}

TEST(bad_fetches_are_refused)
{
	static const struct timewheel_fetch bad[] = {
		{ .most = 0 }, { .most = 1U << 31 }, { .most = 1, .cursor = 1 },
		{ .most = 1, .id = 1 }, { .most = 1, .flags = TIMEWHEEL_SKIP_PAYLOADS },
		{ .most = 1, .reserved[1] = 1 }, { .most = 1, .states = 2 },
	};
	int fd = named_wheel(), writer = open_text(NODE, O_WRONLY);

	assert_ok(set_keyed(writer, "key", 0, NULL, 0));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct timewheel_fetch fetch = bad[i];

		assert_errno(ioctl(fd, TIMEWHEEL_IOC_TAKE, &fetch), EINVAL);
	}
	assert_int_equal(take(writer, &buffer, sizeof(buffer)), -EBADF);
	assert_int_equal(control(writer, TIMEWHEEL_IOC_FIND, FETCH(.most = 1)), -EBADF);
	assert_int_equal(control(writer, TIMEWHEEL_IOC_WALK, FETCH(.most = 1)), -EBADF);
	assert_int_equal(set_keyed(open_text(NODE, O_RDONLY), "key", HOUR, NULL, 0), -EBADF);
	assert_int_equal(counter(fd, due), 1);
}

TEST(a_take_loses_no_event_to_an_argument_that_is_read_only)
{
	struct timewheel_fetch *fetch = shared_memory(PAGE);
	int fd = private_wheel(), result;

	*fetch = (struct timewheel_fetch){ (uintptr_t)&buffer, sizeof(buffer), 1 };
	assert_ok(mprotect(fetch, PAGE, PROT_READ));
	assert_ok(set_keyed(fd, "key", 0, NULL, 0));
	result = control(fd, TIMEWHEEL_IOC_TAKE, fetch);
	assert_int_equal(counter(fd, delivered), result == 1);
}

TEST(a_blocking_read_fails_at_a_job_and_passes_the_wake_up_on)
{
	int fd = named_wheel();
	pid_t old, taker;

	alarm(30);
	IN_CHILD(old) {
		assert_errno(read(open_binary(NODE, O_RDONLY), &buffer, PAGE), EPROTO);
	}
	await_sleep(old);
	IN_CHILD(taker) {
		assert_int_equal(take(open_text(NODE, O_RDONLY), &buffer, PAGE), 1);
	}
	await_sleep(taker);
	assert_ok(set_keyed(fd, "key", 0, NULL, 0));
	join(taker);
	assert_ok(set_keyed(fd, "key", 0, NULL, 0));
	join(old);
	assert_int_equal(counter(fd, due), 1);
}
