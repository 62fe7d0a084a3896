// SPDX-License-Identifier: MIT
/*
 * Usage: hosts wheel NAME, hosts poll MILLISECONDS, or hosts set NAME SECONDS
 *
 * A worker of either kind, which handles a batch by writing its keys to standard output.
 * Or a client that sets jobs one by one, until it is killed.
 */
#include <err.h>
#include <errno.h>
#include <glib.h>
#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "timewheel.h"

#define BATCH	256

/* Like the relay's, this claim is a lease: no transaction stays open during the work. */
static const char claim_sql[] =
	"UPDATE polled SET due_at = now() + interval '30 s', attempts = attempts + 1 "
	"WHERE ctid = ANY (ARRAY(SELECT ctid FROM polled WHERE due_at <= now() ORDER BY due_at "
	"LIMIT " G_STRINGIFY(BATCH) " FOR UPDATE SKIP LOCKED)) RETURNING key, payload";
static const char complete_sql[] = "DELETE FROM polled WHERE key = ANY (string_to_array($1, ' '))";

static void handle(const GString *keys)
{
	if (puts(keys->str) < 0 || fflush(stdout))
		err(1, "report");
}

static void add_key(GString *keys, const char *key)
{
	if (keys->len)
		g_string_append_c(keys, ' ');
	g_string_append(keys, key);
}

static int check(int result)
{
	if (result < 0)
		errx(1, "the wheel: %s", strerror(-result));
	return result;
}

static void read_wheel(const char *name, GString *keys)
{
	static struct timewheel_job_request acks[BATCH];
	struct timewheel_job *jobs;
	struct timewheel *wheel;

	check(timewheel_open_named(&wheel, name, TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE));
	handle(keys);
	for (;;) {
		int count = check(timewheel_take_jobs(wheel, &jobs, BATCH));

		g_string_truncate(keys, 0);
		for (int i = 0; i < count; i++) {
			add_key(keys, jobs[i].key);
			acks[i].op = TIMEWHEEL_OP_ACK;
			acks[i].key = jobs[i].key;
			acks[i].data = jobs[i].receipt;
		}
		handle(keys);
		check(timewheel_submit_jobs(wheel, acks, count, NULL));
		free(jobs);
	}
}

static void set_jobs(const char *name, uint64_t delay_ns)
{
	static const char payload[100];
	struct timewheel *wheel;

	check(timewheel_open_named(&wheel, name, TIMEWHEEL_OPEN_WRITE));
	for (;;) {
		g_autofree char *key = g_uuid_string_random();

		check(timewheel_submit_jobs(wheel, &(struct timewheel_job_request){
			.op = TIMEWHEEL_OP_SET, .key = key, .when_ns = delay_ns,
			.payload = payload, .payload_size = sizeof(payload),
		}, 1, NULL));
	}
}

static PGresult *checked(PGconn *connection, PGresult *result)
{
	if (PQresultStatus(result) != PGRES_TUPLES_OK && PQresultStatus(result) != PGRES_COMMAND_OK)
		errx(1, "%s", PQerrorMessage(connection));
	return result;
}

static int poll_once(PGconn *db, GString *keys)
{
	PGresult *rows = checked(db, PQexecPrepared(db, "claim", 0, NULL, NULL, NULL, 1));
	int count = PQntuples(rows);

	g_string_truncate(keys, 0);
	for (int i = 0; i < count; i++)
		add_key(keys, PQgetvalue(rows, i, 0));
	PQclear(rows);
	if (count) {
		const char *list = keys->str;

		handle(keys);
		PQclear(checked(db, PQexecPrepared(db, "complete", 1, &list, NULL, NULL, 0)));
	}
	return count;
}

static void poll_table(gint64 interval_us, GString *keys)
{
	/* The relay pins its plans to the indexes too. */
	PGconn *db = PQconnectdb("options='-c enable_seqscan=off -c enable_bitmapscan=off'");

	PQclear(checked(db, PQprepare(db, "claim", claim_sql, 0, NULL)));
	PQclear(checked(db, PQprepare(db, "complete", complete_sql, 1, NULL)));
	handle(keys);
	for (;;) {
		gint64 next = g_get_monotonic_time() + interval_us;

		if (poll_once(db, keys) < BATCH)
			g_usleep(MAX(next - g_get_monotonic_time(), 0));
	}
}

int main(int argc, char **argv)
{
	/* The first batch is empty, and says that the worker is ready. */
	GString *keys = g_string_new("");

	if (argc == 3 && !strcmp(argv[1], "wheel"))
		read_wheel(argv[2], keys);
	if (argc == 3 && !strcmp(argv[1], "poll"))
		poll_table(1000 * strtol(argv[2], NULL, 10), keys);
	if (argc == 4 && !strcmp(argv[1], "set"))
		set_jobs(argv[2], 1000000000 * strtoull(argv[3], NULL, 10));
	errx(2, "say 'wheel NAME', 'poll MILLISECONDS' or 'set NAME SECONDS'");
}
