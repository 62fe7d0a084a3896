/* SPDX-License-Identifier: MIT */
#include <stdint.h>
#include <stdlib.h>

struct rnd_state {
	unsigned short words[3];
};

static inline void prandom_seed_state(struct rnd_state *state, uint64_t seed)
{
	*state = (struct rnd_state){ { seed, seed >> 16, seed >> 32 } };
}

static inline uint32_t prandom_u32_state(struct rnd_state *state)
{
	return jrand48(state->words);
}
