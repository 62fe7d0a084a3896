// SPDX-License-Identifier: MIT
/* A named wheel with a lease, in text as a script would use it, and through the library. */
#include <fcntl.h>
#include <timewheel.h>
#include <unistd.h>

#include "queue.h"
#include "wire.h"

/* The same number of bytes as the usual payload, every tenth of them a space. */
static const char spaced_payload[] =
	"abcdefghi%20abcdefghi%20abcdefghi%20abcdefghi%20abcdefghi"
	"%20abcdefghi%20abcdefghi%20abcdefghi%20abcdefghi%20abcdefghi%20";

static struct timewheel *wheel;
static int text_file;

struct timewheel *join_wheel_without_text(void)
{
	require(timewheel_open_named(&wheel, WHEEL_NAME, READ_AND_WRITE) == 0);
	return wheel;
}

struct timewheel *join_wheel(void)
{
	join_wheel_without_text();
	text_file = open("/dev/timewheels/" WHEEL_NAME, O_RDWR | O_CLOEXEC);
	require(text_file >= 0);
	attach_wire(text_file);
	return wheel;
}

static void open_wheel(const char *const *options)
{
	struct timewheel_settings settings = { .lease_ns = LEASE_SECONDS * SECOND };

	require(timewheel_create_named(WHEEL_NAME, &settings, 0, 0, 0) == 0);
	join_wheel();
}

static size_t held(void)
{
	struct timewheel_status status;

	require(timewheel_get_status(wheel, &status) == 0);
	return status.counters.pending + status.counters.due + status.counters.leased;
}

static void close_wheel(void)
{
	close(text_file);
	timewheel_close(wheel);
	require(timewheel_destroy_named(WHEEL_NAME, TIMEWHEEL_DESTROY_FORCE) == 0);
}

static inline void set_lines(struct job *const *jobs, size_t count, const char *word, size_t size)
{
	char *to = wire_output;

	for (size_t i = 0; i < count; i++) {
		to = mempcpy(put(to, "set "), jobs[i]->key, KEY_SIZE);
		to = tw_put_number(put(to, " "), jobs[i]->delay);
		to = put(mempcpy(put(to, "s payload="), word, size), "\n");
	}
	send_up_to(to);
}

static void set_text(struct job *const *jobs, size_t count)
{
	set_lines(jobs, count, payload, PAYLOAD_SIZE);
}

static void set_escaped_text(struct job *const *jobs, size_t count)
{
	set_lines(jobs, count, spaced_payload, strlen(spaced_payload));
}

static void cancel_text(struct job *const *jobs, size_t count)
{
	char *to = wire_output;

	for (size_t i = 0; i < count; i++)
		to = put(mempcpy(put(to, "cancel "), jobs[i]->key, KEY_SIZE), "\n");
	send_up_to(to);
}

/* KEY data=D count=C receipt=R attempt=A payload=P. No field before the receipt has an r. */
static void work_text(size_t count)
{
	char *to = wire_output;

	while (count--) {
		size_t length;
		const char *line = receive_line(&length), *end = line + length;
		const char *fields = memchr(line, ' ', length), *receipt, *attempt;

		require(fields);
		receipt = memchr(fields, 'r', end - fields);
		require(receipt);
		attempt = memchr(receipt, ' ', end - receipt);
		require(attempt);
		to = mempcpy(put(to, "ack "), line, fields + 1 - line);
		to = put(mempcpy(to, receipt, attempt - receipt), "\n");
	}
	send_up_to(to);
}

const struct queue text_wheel = { open_wheel, set_text, cancel_text, work_text, held, close_wheel };

const struct queue escaped_text_wheel = {
	open_wheel, set_escaped_text, cancel_text, work_text, held, close_wheel,
};

static void set_plain_text(struct job *const *jobs, size_t count)
{
	char *to = wire_output;

	for (size_t i = 0; i < count; i++) {
		to = tw_put_number(put(to, "set "), jobs[i]->id);
		to = put(tw_put_number(put(to, " "), jobs[i]->delay), "s\n");
	}
	send_up_to(to);
}

static void cancel_plain_text(struct job *const *jobs, size_t count)
{
	char *to = wire_output;

	for (size_t i = 0; i < count; i++)
		to = put(tw_put_number(put(to, "cancel "), jobs[i]->id), "\n");
	send_up_to(to);
}

const struct queue plain_text_wheel = {
	open_wheel, set_plain_text, cancel_plain_text, work_text, held, close_wheel,
};

static struct timewheel_job_request requests[BATCH];

static void fill(size_t index, uint16_t op, const char *key, uint64_t when_ns, uint64_t data)
{
	struct timewheel_job_request *request = &requests[index];

	request->op = op;
	request->key = key;
	request->when_ns = when_ns;
	request->data = data;
	request->payload = payload;
	request->payload_size = op == TIMEWHEEL_OP_SET ? PAYLOAD_SIZE : 0;
}

static void set_binary(struct job *const *jobs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fill(i, TIMEWHEEL_OP_SET, jobs[i]->key, jobs[i]->delay * SECOND, 0);
	require(timewheel_submit_jobs(wheel, requests, count, NULL) == 0);
}

static void cancel_binary(struct job *const *jobs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fill(i, TIMEWHEEL_OP_CANCEL, jobs[i]->key, 0, 0);
	require(timewheel_submit_jobs(wheel, requests, count, NULL) == 0);
}

static size_t work_some(size_t most)
{
	struct timewheel_job *jobs;
	int count = timewheel_take_jobs(wheel, &jobs, most);

	require(count > 0);
	for (size_t i = 0; i < count; i++)
		fill(i, TIMEWHEEL_OP_ACK, jobs[i].key, 0, jobs[i].receipt);
	require(timewheel_submit_jobs(wheel, requests, count, NULL) == 0);
	free(jobs);
	return count;
}

/* A server whose spool is filling gives fewer than were asked for. */
static void work_binary(size_t count)
{
	while (count)
		count -= work_some(count);
}

const struct queue binary_wheel = {
	open_wheel, set_binary, cancel_binary, work_binary, held, close_wheel,
};
