// SPDX-License-Identifier: MIT
/* It has no keys. So the key travels in the body, and the client remembers each job's id. */
#include "queue.h"
#include "wire.h"

#define BODY_SIZE	(KEY_SIZE + PAYLOAD_SIZE)

static void open_beanstalkd(const char *const *options)
{
	start_server((const char *[]){ "beanstalkd", "-l", "unix:" SOCKET_PATH, NULL }, options);
}

static void set(struct job *const *jobs, size_t count)
{
	char *to = wire_output;

	for (size_t i = 0; i < count; i++) {
		to = tw_put_number(put(to, "put 0 "), jobs[i]->delay);
		to = tw_put_number(put(to, " "), LEASE_SECONDS);
		to = tw_put_number(put(to, " "), BODY_SIZE);
		to = mempcpy(put(to, "\r\n"), jobs[i]->key, KEY_SIZE);
		to = put(mempcpy(to, payload, PAYLOAD_SIZE), "\r\n");
	}
	send_up_to(to);
	for (size_t i = 0; i < count; i++)
		jobs[i]->id = strtoull(expect("INSERTED "), NULL, 10);
}

static char *put_delete(char *to, uint64_t id)
{
	return put(tw_put_number(put(to, "delete "), id), "\r\n");
}

static void send_deletes(const char *end, size_t count)
{
	send_up_to(end);
	while (count--)
		expect("DELETED");
}

static void cancel(struct job *const *jobs, size_t count)
{
	char *to = wire_output;

	for (size_t i = 0; i < count; i++)
		to = put_delete(to, jobs[i]->id);
	send_deletes(to, count);
}

static void work(size_t count)
{
	char *to = wire_output;

	for (size_t i = 0; i < count; i++)
		to = put(to, "reserve\r\n");
	send_up_to(to);
	to = wire_output;
	for (size_t i = 0; i < count; i++) {
		to = put_delete(to, strtoull(expect("RESERVED "), NULL, 10));
		require(receive_bytes(BODY_SIZE + 2)[BODY_SIZE] == '\r');
	}
	send_deletes(to, count);
}

static size_t held(void)
{
	static const char *const levels[] = { "-ready: ", "-reserved: ", "-delayed: " };
	const char *stats;
	size_t size, sum = 0;

	send_up_to(put(wire_output, "stats\r\n"));
	size = atol(expect("OK "));
	stats = receive_bytes(size + 2);
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		const char *found = memmem(stats, size, levels[i], strlen(levels[i]));

		require(found);
		sum += atol(found + strlen(levels[i]));
	}
	return sum;
}

const struct queue beanstalkd = { open_beanstalkd, set, cancel, work, held, stop_server };
