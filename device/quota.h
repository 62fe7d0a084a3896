/* SPDX-License-Identifier: GPL-2.0 */
/* What a user's wheels share: a limit on their memory, and a pacer. */
#ifndef TIMEWHEEL_QUOTA_H
#define TIMEWHEEL_QUOTA_H

#include <linux/gfp.h>
#include <linux/types.h>

#include "pace.h"

/* Charged to the caller's cgroup. A full cgroup or host fails the call, and kills nobody. */
#define GFP_TIMEWHEEL		(GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)
/* A cgroup lets this past its limit. */
#define GFP_TIMEWHEEL_ANYWAY	(GFP_TIMEWHEEL | __GFP_HIGH)
#define GFP_TIMEWHEEL_NOWAIT	(GFP_NOWAIT | __GFP_ACCOUNT | __GFP_NOWARN)

struct tw_quota;

struct tw_quota *tw_quota_get(bool shared, tw_turn_fn *function);
void tw_quota_put(struct tw_quota *quota);
struct tw_pacer *tw_quota_pacer(const struct tw_quota *quota);

/*
 * A payload is loose while it is outside its wheel: on its way in, or kept by a
 * reader. No limit may refuse a replacement, so it can borrow past one, but only
 * while little is loose. Else open files and stuck calls could hold any amount.
 */
void tw_quota_add_loose(struct tw_quota *share, size_t bytes);
bool tw_quota_borrow_loose(struct tw_quota *share, size_t bytes);
void tw_quota_drop_loose(struct tw_quota *share, size_t bytes);

void *tw_quota_fetch(size_t bytes, gfp_t gfp);
void tw_quota_discard(void *memory, size_t bytes);
size_t tw_quota_charge_for(size_t bytes);

/* From here on, NULL stands for memory that counts against nobody. */
bool tw_quota_has_room(const struct tw_quota *quota, size_t bytes, bool unlimited);
int tw_quota_charge(struct tw_quota *quota, size_t bytes, bool unlimited);
void tw_quota_uncharge(struct tw_quota *quota, size_t bytes);
void *tw_quota_alloc(struct tw_quota *quota, size_t bytes, bool unlimited);
void *tw_quota_alloc_anyway(struct tw_quota *quota, size_t bytes);
void tw_quota_free(struct tw_quota *quota, void *memory, size_t bytes);

#endif
