// SPDX-License-Identifier: MIT
/* Writers set, replace and cancel orders that never fall due, and set jobs for the workers. */
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "load.h"

#define ORDERS		4000
#define WRITERS		4
#define WORKERS		2
#define NEVER_DUE	(1000 * (int64_t)TIMEWHEEL_DAY)
/* Each takes over 256 bytes of the feed's 8 MiB. */
#define FLOOD_SETS	32768
#define FLOOD_BYTES	160

static unsigned int this_boot;
static bool clients_sync;

struct client *new_client(unsigned int boot, unsigned int seed)
{
	static int clients;
	struct client *client = calloc(1, sizeof(*client));

	this_boot = boot;
	client->number = clients++;
	client->seed = seed + client->number;
	return client;
}

static int below(struct client *client, int limit)
{
	return rand_r(&client->seed) % limit;
}

static unsigned long checksum(const void *payload, size_t size)
{
	return crc32(size, payload, size);
}

/* Mostly small, some over a page, and a few of any size. */
static size_t make_payload(struct client *client)
{
	int kind = below(client, 1000);
	size_t size = below(client, kind < 980 ? 100 : kind < 999 ? 6000 : TIMEWHEEL_PAYLOAD_MAX);
	unsigned int noise = below(client, RAND_MAX);

	for (size_t i = 0; i < size; i++) {
		noise = noise * 69069 + 1;
		client->payload[i] = (char)(noise >> 24);
	}
	return size;
}

static void set_timer(struct client *client, const char *key, int64_t delay)
{
	int64_t deadline_ms = (wall_clock() + delay) / MS;
	size_t size = make_payload(client);

	client->sets++;
	record("set %d %s %lx %" PRId64, client->number, key, checksum(client->payload, size),
	       deadline_ms);
	check(timewheel_set_job(wheel, key, deadline_ms * MS, client->payload, size,
				TIMEWHEEL_WALL_CLOCK), "set");
	record("done %d", client->number);
}

/* Half of the orders have an id, and half a key. */
static void change_order(struct client *client, int order, bool cancel)
{
	char key[16];

	snprintf(key, sizeof(key), "%s%d", order < ORDERS / 2 ? "" : "o", order);
	if (!cancel) {
		set_timer(client, key, NEVER_DUE);
		return;
	}
	record("cancel %d %s", client->number, key);
	check(timewheel_cancel_job(wheel, key, 0), "cancel");
	record("done %d", client->number);
}

void place_all_orders(struct client *client)
{
	for (int order = 0; order < ORDERS; order++)
		change_order(client, order, false);
}

/* The main thread is client 0, and changes any order before the writers start. */
void change_an_order(struct client *client)
{
	int order = below(client, ORDERS);

	if (client->number)
		order += client->number - 1 - order % WRITERS;
	change_order(client, order, !below(client, 4));
}

bool sync_wheel(struct client *client)
{
	int err;

	record("syncing %d", client->number);
	err = timewheel_sync(wheel);
	if (err == -EIO) {
		record("unsynced %d", client->number);
		return false;
	}
	check(err, "sync");
	record("synced %d", client->number);
	return true;
}

void list_wheel(void)
{
	int64_t offset = wall_clock() - timewheel_get_time(wheel);
	struct timewheel_job *jobs;
	uint64_t cursor = 0;
	int count;

	while ((count = timewheel_list_jobs(wheel, &cursor, &jobs, 256, 0)) > 0) {
		for (struct timewheel_job *job = jobs; job < jobs + count; job++)
			record("have %s %lx %" PRId64, job->key,
			       checksum(job->payload, job->payload_size),
			       (int64_t)((job->deadline_ns + offset + MS / 2) / MS));
		free(jobs);
	}
	check(count, "list");
	record("listed");
}

/* Some jobs are due at once, and some after the next cut. */
static void *write_for_ever(void *argument)
{
	struct client *client = argument;
	char key[32];

	for (;;) {
		for (int left = 1 + below(client, 3); left; left--) {
			int latest_ms = below(client, 2) ? 20 : 1500;

			snprintf(key, sizeof(key), "j%u.%d.%u", this_boot, client->number,
				 client->sets);
			if (below(client, 3))
				change_an_order(client);
			else
				set_timer(client, key, below(client, latest_ms) * MS);
		}
		if (clients_sync)
			sync_wheel(client);
		rest(below(client, 8000) * US);
	}
	return NULL;
}

static void *work_for_ever(void *argument)
{
	struct client *client = argument;
	struct timewheel_job *job;

	for (;;) {
		check(timewheel_take_jobs(wheel, &job, 1), "take");
		record("got %s %lx %" PRId64, job->key, checksum(job->payload, job->payload_size),
		       (int64_t)(wall_clock() / MS));
		rest(below(client, 1000) * US);
		record("ack %d %s", client->number, job->key);
		check(timewheel_ack_job(wheel, job, TIMEWHEEL_EXISTING), "ack");
		record("done %d", client->number);
		free(job);
		if (clients_sync && !below(client, 4))
			sync_wheel(client);
	}
	return NULL;
}

void start_clients(unsigned int seed, bool syncing)
{
	pthread_t thread;

	clients_sync = syncing;
	for (int i = 0; i < WRITERS + WORKERS; i++)
		check(-pthread_create(&thread, NULL, i < WRITERS ? write_for_ever : work_for_ever,
				      new_client(this_boot, seed)), "start a client");
}

/* The ledger ignores this key. */
void overflow_the_feed(void)
{
	static const char payload[FLOOD_BYTES];
	static struct timewheel_job_request sets[256];

	for (int i = 0; i < 256; i++)
		sets[i] = (struct timewheel_job_request){
			.op = TIMEWHEEL_OP_SET, .key = "flood", .when_ns = NEVER_DUE,
			.payload = payload, .payload_size = sizeof(payload),
		};
	for (int i = 0; i < FLOOD_SETS; i += 256)
		check(timewheel_submit_jobs(wheel, sets, 256, NULL), "flood");
}
