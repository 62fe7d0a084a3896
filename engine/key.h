/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Keys: which are valid, which are numbers, and their place in the index. */
#ifndef TIMEWHEEL_KEY_H
#define TIMEWHEEL_KEY_H

#include "state.h"
#include "words.h"

/* With a size of 0, the id that goes with it is the timer's own. Else it is a hash. */
struct tw_key {
	const char *text;
	u32 size;
};

bool tw_key_has_valid_characters(struct tw_key key);

static __always_inline u64 tw_mark_unprintable(u64 word)
{
	return (word - TW_EACH_BYTE(' ')) | (word + TW_EACH_BYTE(1));
}

/* Most are printable ASCII, which is seen eight bytes at a time. */
static __always_inline bool tw_key_is_valid(struct tw_key key)
{
	return (key.size >= 8 && !tw_any_marked(key.text, key.size, tw_mark_unprintable)) ||
	       tw_key_has_valid_characters(key);
}

/* Strangers choose keys, so the hash is one that they cannot make collide. */
static inline u64 tw_key_hash(const struct tw_engine *engine, struct tw_key key)
{
	return siphash(key.text, key.size, &engine->text_key);
}

/*
 * Checks a key from a user, and leaves in @id what the index knows it by. A key
 * that is a number becomes no key. It needs no hold, and 0 bytes are left alone.
 */
static __always_inline int tw_key_resolve(const struct tw_engine *engine, struct tw_key *key,
					  u64 *id)
{
	if (!key->size)
		return 0;
	if (key->size > TIMEWHEEL_KEY_MAX)
		return -EMSGSIZE;
	if (*id || !tw_key_is_valid(*key))
		return -EINVAL;
	if (tw_key_is_number(key->text, key->size, id))
		key->size = 0;
	else
		*id = tw_key_hash(engine, *key);
	return 0;
}

#endif
