/* SPDX-License-Identifier: MIT */
/* The relay's one statement, timewheel.exchange(): verdicts go in, and jobs come out. */
#ifndef POSTGRES_EXCHANGE_H
#define POSTGRES_EXCHANGE_H

#include <stdbool.h>

#include "postgres/database.h"

/* As timewheel.settle() spells them. */
enum verb {
	HOLD_WAITING = 'h',
	HOLD_WORKING = 'w',
	COMPLETE = 'c',
	RELEASE = 'r',
	BURY = 'b',
};

/* What is to become of a claimed row. */
struct verdict {
	enum verb verb;
	uint64_t version;
	uint32_t attempts;
	int64_t ready_at;	/* of a release, in elapsed time */
	enum { APPLIED, ROW_BUSY, ROW_LOST } outcome;
	char key[];
};

/* A claimed row. It points into the reply. */
struct row {
	const char *key;
	const void *payload;
	size_t payload_size;
	uint64_t version;
	uint32_t attempts;
	int64_t due_ns;		/* by the database's clock */
};

struct request {
	const char *queue, *host;
	unsigned int wanted;
	uint64_t first_version;	/* of as many as are wanted */
	int64_t term_ns;	/* of a claim that is made or held */
	uint32_t most_attempts;
	GPtrArray *verdicts;
	int64_t sent_at;
};

/* Times are by the database's clock. */
struct reply {
	GArray *rows;
	unsigned int died;
	bool overdue;		/* rows that are ready were left */
	int64_t next_ns;	/* when another is ready, or NEVER */
	int64_t now_ns;
};

static inline bool is_hold(const struct verdict *verdict)
{
	return verdict->verb == HOLD_WAITING || verdict->verb == HOLD_WORKING;
}

/* Does not wait. Returns false if the connection broke. */
bool send_request(struct request *request, struct pg_conn *connection);
/* Also fills in each verdict's outcome. The caller frees the array of rows. */
struct reply read_reply(const PGresult *result, const struct request *request);

#endif
