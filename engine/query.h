/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Looking at a wheel and its timers. */
#ifndef TIMEWHEEL_QUERY_H
#define TIMEWHEEL_QUERY_H

#include "events.h"
#include "selection.h"

void tw_query_status(const struct tw_engine *engine, struct timewheel_status *status);

/* One call of TIMEWHEEL_IOC_TAKE, _FIND or _WALK. */
struct tw_fetch {
	unsigned int command;
	u32 flags;
	const void *reader;	/* as in struct tw_request; the host's to fill in */
	bool needs_plan;	/* the record that was shown is no event yet */
	u32 count, most;
	u64 cursor, next_cursor;
	u64 id;
	struct tw_key key;
	struct tw_selection selection;
	u32 passed_over;
};

/* From a peek: there is no record yet. The host ends its hold, and then goes on. */
#define TW_FETCH_AGAIN	1

int tw_fetch_begin(const struct tw_engine *engine, struct tw_fetch *fetch, unsigned int command,
		   const struct timewheel_fetch *asked, const char *key);
int tw_fetch_peek(const struct tw_engine *engine, s64 caller_offset, struct tw_fetch *fetch,
		  struct tw_record *record);
void tw_fetch_accept(struct tw_engine *engine, struct tw_fetch *fetch);
bool tw_fetch_peek_many(const struct tw_engine *engine, s64 caller_offset,
			const struct tw_fetch *fetch, struct tw_packing *packing);
void tw_fetch_accept_many(struct tw_engine *engine, struct tw_fetch *fetch,
			  const struct tw_packing *packing);
int tw_fetch_result(const struct tw_fetch *fetch, int err);

#endif
