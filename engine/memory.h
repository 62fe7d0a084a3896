/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Memory between the engine and its host: what it asks for, and what it hands back. */
#ifndef TIMEWHEEL_MEMORY_H
#define TIMEWHEEL_MEMORY_H

#include "state.h"

int tw_engine_need(const struct tw_engine *engine);
bool tw_engine_wants_block(const struct tw_engine *engine, int need);
void tw_engine_give_block(struct tw_engine *engine, int need, void *block);
void tw_engine_fit(struct tw_engine *engine);
void tw_engine_compact(struct tw_engine *engine, int budget);
void tw_engine_spend_growth(struct tw_engine *engine);
bool tw_engine_spend_some(struct tw_engine *engine);

static __always_inline bool tw_engine_needs_fitting(const struct tw_engine *engine)
{
	return tw_index_is_crowded(&engine->index) || tw_index_is_sparse(&engine->index) ||
	       (engine->compact_at == S64_MAX && tw_pool_is_sparse(&engine->pool)) ||
	       (!engine->index.count && !tw_directory_is_small(&engine->refs.directory));
}

/* Returns a list for the host to free. */
static __always_inline struct tw_piece *tw_engine_take_spent(struct tw_engine *engine)
{
	struct tw_piece *spent = engine->spent;

	engine->spent = NULL;
	return spent;
}

#endif
