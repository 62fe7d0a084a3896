// SPDX-License-Identifier: MIT
/*
 * SipHash-2-4, which the engine gets from the kernel in the module. Neither the C
 * library nor GLib exports one.
 */
#include "engine/base.h"

static u64 rotate(u64 word, unsigned int bits)
{
	return word << bits | word >> (64 - bits);
}

static inline void half_round(u64 *a, u64 *b, u64 *c, u64 *d, unsigned int first,
			      unsigned int second)
{
	*a += *b;
	*c += *d;
	*b = rotate(*b, first) ^ *a;
	*d = rotate(*d, second) ^ *c;
	*a = rotate(*a, 32);
}

static __always_inline void absorb(u64 state[4], u64 word, int rounds)
{
	state[3] ^= word;
#pragma GCC unroll 4
	for (int i = 0; i < rounds; i++) {
		half_round(&state[0], &state[1], &state[2], &state[3], 13, 16);
		half_round(&state[2], &state[1], &state[0], &state[3], 17, 21);
	}
	state[0] ^= word;
}

u64 tw_siphash(const void *bytes, size_t length, const struct tw_siphash_key *key)
{
	u64 state[4] = {
		key->key[0] ^ 0x736f6d6570736575, key->key[1] ^ 0x646f72616e646f6d,
		key->key[0] ^ 0x6c7967656e657261, key->key[1] ^ 0x7465646279746573,
	};
	size_t left;
	u64 word;

	for (left = length; left >= sizeof(word); left -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		absorb(state, le64toh(word), 2);
	}
	word = 0;
	memcpy(&word, bytes, left);
	absorb(state, le64toh(word) | (u64)length << 56, 2);
	state[2] ^= 0xff;
	absorb(state, 0, 4);
	return state[0] ^ state[1] ^ state[2] ^ state[3];
}
