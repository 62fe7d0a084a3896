/* SPDX-License-Identifier: MIT */
/* The rows that this host holds, and the verdicts on them that the table has yet to hear. */
#ifndef POSTGRES_CLAIMS_H
#define POSTGRES_CLAIMS_H

#include "postgres/exchange.h"

/* A claim lasts this much longer than a lease. */
#define CLAIM_GRACE	(4 * SECOND)
/* A job leaves the wheel this long before its claim could end. */
#define CLAIM_MARGIN	SECOND
/* How long a job that is due waits for a worker. */
#define PATIENCE	SECOND

/* Times are elapsed time. */
struct claim {
	uint64_t version;
	uint32_t attempts;
	enum { WAITING, WORKING, DEAD } state;
	int64_t due_at;		/* when a worker can next take it */
	int64_t renewed_at;	/* when the request left that last made or held it */
	bool changed;		/* since the table last heard of it */
	bool withdrawn;		/* the relay has cancelled it, and the feed will say so */
	bool taken_back;	/* its last reader was the relay */
	char key[];
};

struct claims {
	GHashTable *by_key;
	GPtrArray *verdicts;	/* on claims that have ended */
	int64_t lease_ns;
	int64_t write_at;	/* when the table should hear the news, or NEVER */
	bool gathering;		/* there has been news since the last request */
	unsigned int waiting;	/* those in that state */

	/* A version is the queue's mark and a serial number, which starts at random. */
	uint64_t mark, serial;

	/* Claims follow what the workers take, so that a slow host does not hoard. */
	unsigned int most;
	unsigned int appetite;	/* how many may wait */
	int64_t rest_until;
};

void claims_init(struct claims *claims, const char *queue, unsigned int most, int64_t lease_ns);
/* Whether a timer with that @data was set by a relay of this queue. */
bool is_ours(const struct claims *claims, uint64_t data);

/* It replaces any claim of that key, whose row has then been set again. */
struct claim *claims_add(struct claims *claims, const char *key, uint64_t version);
struct claim *claims_find(const struct claims *claims, const char *key, uint64_t version);
void claims_set_state(struct claims *claims, struct claim *claim, int state);
/* Frees @claim. */
void claims_end(struct claims *claims, struct claim *claim, enum verb verb, int64_t ready_at);
void claims_note_change(struct claims *claims, struct claim *claim);

/* When the job must have left the wheel, unless the claim is renewed. */
int64_t safe_until(const struct claims *claims, const struct claim *claim);
int64_t renewal_time(const struct claims *claims, const struct claim *claim);

/* How many to claim now, leaving aside any rest. */
unsigned int claims_room(const struct claims *claims);
/* Gives @request its verdicts and versions. */
void claims_fill_request(struct claims *claims, struct request *request);
/* Takes the verdicts back, to be sent again unless @answered. Returns whether all are settled. */
bool claims_close_request(struct claims *claims, struct request *request, bool answered);

#endif
