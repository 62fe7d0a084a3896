/* SPDX-License-Identifier: MIT */
/*
 * One round with the database: timewheel.exchange() twice, in two transactions that are sent
 * together. The first settles claims and makes changes; the second claims rows and looks.
 */
#ifndef POSTGRES_EXCHANGE_H
#define POSTGRES_EXCHANGE_H

#include "postgres/database.h"
#include "postgres/verdict.h"

struct request {
	/* The argument "relay" of each step. With no @settling there is no first. */
	json *settling, *claiming;
	GPtrArray *verdicts;	/* for the first step */
	unsigned int wanted;
	uint64_t version;	/* of all the claims that it makes */
	int64_t sent_at;

	GPtrArray *results;	/* so far */
	bool is_unreplicated;	/* the server has said that it stopped waiting for a standby */
};

enum row_kind {
	ROW_CLAIMED = 'j',	/* its number counts its attempts */
	/* The number of these is the place of their question among those that look. */
	ROW_OF_JOB = 'r',
	ROW_OF_HISTORY = 'h',
	ROW_OF_ANSWER = 'a',	/* the question's last */
	/* One for each step. */
	ROW_SETTLED = 'v',
	ROW_SUMMARY = 's',
};

/* It points into the request's results. Times are by the database's clock. */
struct row {
	enum row_kind kind;
	int64_t number;
	int64_t due_ns, ready_ns;
	const char *key;
	const void *payload;
	size_t payload_size;
	json *more;		/* or NULL */
};

struct reply {
	GArray *claimed;	/* rows, in the order in which they fell due */
	GArray *shown;		/* the rows for questions */
	json *settled, *summary;
	int64_t now_ns;
};

void request_begin(struct request *request);
/* Frees what is left in it. */
void request_end(struct request *request);

static inline bool request_is_open(const struct request *request)
{
	return request->results;
}

/* Does not wait. Returns false if the connection broke. */
bool request_send(struct request *request, struct pg_conn *connection, const char *queue);
/* Takes the results that have come. Returns whether that is all, or the first that has failed. */
bool request_collect(struct request *request, struct pg_conn *connection);
/* Then: why it failed, for g_free(); or NULL. */
char *request_failure(const struct request *request, const struct pg_conn *connection);

/* Also fills in each verdict's outcome. */
struct reply reply_read(const struct request *request);
void reply_free(struct reply *reply);

#endif
