// SPDX-License-Identifier: MIT
/*
 * A sorted set of keys by deadline, and a hash of their payloads. Each change is
 * one transaction in one write, and a batch shares its two commands. A script
 * takes jobs, by moving their deadlines to the end of the lease.
 */
#include "queue.h"
#include "wire.h"

#define SHA_SIZE	40
#define MULTI		"*1\r\n$5\r\nMULTI\r\n"
#define EXEC		"*1\r\n$4\r\nEXEC\r\n"
#define DEADLINES	"$1\r\nz\r\n"
#define PAYLOADS	"$1\r\nh\r\n"

/* Its arguments are the time, the end of the lease, and how many to take. */
static const char take_script[] =
	"local keys = redis.call('ZRANGEBYSCORE', KEYS[1], '0', ARGV[1], 'LIMIT', '0', ARGV[3])\n"
	"if #keys == 0 then return {} end\n"
	"local leases = {}\n"
	"for i = 1, #keys do leases[2 * i - 1] = ARGV[2]; leases[2 * i] = keys[i] end\n"
	"redis.call('ZADD', KEYS[1], unpack(leases))\n"
	"return {keys, redis.call('HMGET', KEYS[2], unpack(keys))}\n";

static char take_sha[SHA_SIZE];

static char *put_array(char *to, size_t length)
{
	return put(tw_put_number(put(to, "*"), length), "\r\n");
}

static char *put_string(char *to, const char *bytes, size_t size)
{
	to = put(tw_put_number(put(to, "$"), size), "\r\n");
	return put(mempcpy(to, bytes, size), "\r\n");
}

static char *put_integer(char *to, uint64_t number)
{
	char digits[20];

	return put_string(to, digits, tw_put_number(digits, number) - digits);
}

static const char *receive_string(size_t size)
{
	require(atol(expect("$")) == size);
	return receive_bytes(size + 2);
}

static void wait_while_loading(void)
{
	size_t length;

	for (;;) {
		send_up_to(put(wire_output, "HLEN h\r\n"));
		if (strncmp(receive_line(&length), "-LOADING", strlen("-LOADING")) != 0)
			return;
		sleep_until(now() + 2 * MS);
	}
}

static bool persistence_says(const char *text)
{
	size_t size;

	send_up_to(put(wire_output, "INFO persistence\r\n"));
	size = atol(expect("$"));
	return memmem(receive_bytes(size + 2), size, text, strlen(text));
}

static void wait_for_rewrite(void)
{
	while (!persistence_says("aof_rewrite_in_progress:0"))
		sleep_until(now() + 100 * MS);
}

void compact_redis(void)
{
	wait_for_rewrite();
	send_up_to(put(wire_output, "BGREWRITEAOF\r\n"));
	expect("+Background append only file rewriting started");
	wait_for_rewrite();
	require(persistence_says("aof_last_bgrewrite_status:ok"));
}

void load_redis_script(void)
{
	char *to = put(wire_output, "*3\r\n$6\r\nSCRIPT\r\n$4\r\nLOAD\r\n");

	send_up_to(put_string(to, take_script, strlen(take_script)));
	memcpy(take_sha, receive_string(SHA_SIZE), SHA_SIZE);
}

static void open_redis(const char *const *options)
{
	static const char *const command[] = {
		"redis-server", "--port", "0", "--unixsocket", SOCKET_PATH, "--save", "",
		"--logfile", "/tmp/redis.log", NULL,
	};

	start_server(command, options);
	wait_while_loading();
	load_redis_script();
}

/* Ends a transaction of two commands, each of which is to affect @count jobs. */
static void commit(char *to, size_t count)
{
	send_up_to(put(to, EXEC));
	expect("+OK");
	expect("+QUEUED");
	expect("+QUEUED");
	expect("*2");
	require(atol(expect(":")) == count);
	require(atol(expect(":")) == count);
}

static void set(struct job *const *jobs, size_t count)
{
	char *to = put(wire_output, MULTI);
	int64_t time = now() / MS;

	to = put(put_array(to, 2 + 2 * count), "$4\r\nZADD\r\n" DEADLINES);
	for (size_t i = 0; i < count; i++) {
		to = put_integer(to, time + jobs[i]->delay * 1000L);
		to = put_string(to, jobs[i]->key, KEY_SIZE);
	}
	to = put(put_array(to, 2 + 2 * count), "$4\r\nHSET\r\n" PAYLOADS);
	for (size_t i = 0; i < count; i++)
		to = put_string(put_string(to, jobs[i]->key, KEY_SIZE), payload, PAYLOAD_SIZE);
	commit(to, count);
}

static void remove_keys(const char *const *keys, size_t count)
{
	static const char *const commands[] = {
		"$4\r\nZREM\r\n" DEADLINES, "$4\r\nHDEL\r\n" PAYLOADS,
	};
	char *to = put(wire_output, MULTI);

	for (size_t command = 0; command < ARRAY_SIZE(commands); command++) {
		to = put(put_array(to, 2 + count), commands[command]);
		for (size_t i = 0; i < count; i++)
			to = put_string(to, keys[i], KEY_SIZE);
	}
	commit(to, count);
}

static void cancel(struct job *const *jobs, size_t count)
{
	const char *keys[BATCH];

	for (size_t i = 0; i < count; i++)
		keys[i] = jobs[i]->key;
	remove_keys(keys, count);
}

bool try_redis_work(size_t count)
{
	char *to = put_string(put(wire_output, "*8\r\n$7\r\nEVALSHA\r\n"), take_sha, SHA_SIZE);
	int64_t time = now() / MS;
	const char *keys[BATCH];

	to = put_integer(put(to, "$1\r\n2\r\n" DEADLINES PAYLOADS), time);
	send_up_to(put_integer(put_integer(to, time + LEASE_SECONDS * 1000L), count));
	if (*expect("*") == '0')
		return false;
	require(atol(expect("*")) == count);
	for (size_t i = 0; i < count; i++)
		keys[i] = receive_string(KEY_SIZE);
	require(atol(expect("*")) == count);
	for (size_t i = 0; i < count; i++)
		receive_string(PAYLOAD_SIZE);
	remove_keys(keys, count);
	return true;
}

static void work(size_t count)
{
	require(try_redis_work(count));
}

static size_t held(void)
{
	send_up_to(put(wire_output, "*2\r\n$4\r\nHLEN\r\n" PAYLOADS));
	return atol(expect(":"));
}

const struct queue redis = { open_redis, set, cancel, work, held, stop_server };
