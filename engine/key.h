/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Keys: which are valid, which are numbers, and their place in the index. */
#ifndef TIMEWHEEL_KEY_H
#define TIMEWHEEL_KEY_H

#include "state.h"

/* With a size of 0, the id that goes with it is the timer's own. Else it is a hash. */
struct tw_key {
	const char *text;
	u32 size;
};

bool tw_key_is_valid(struct tw_key key);
int tw_key_resolve(const struct tw_engine *engine, struct tw_key *key, u64 *id);
u64 tw_key_hash(const struct tw_engine *engine, struct tw_key key);

#endif
