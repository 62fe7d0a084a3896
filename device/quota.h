/* SPDX-License-Identifier: GPL-2.0 */
/* What a user's wheels share: a limit on their memory, and a pacer. */
#ifndef TIMEWHEEL_QUOTA_H
#define TIMEWHEEL_QUOTA_H

#include "alloc.h"
#include "pace.h"

struct tw_quota;

struct tw_quota *tw_quota_get(bool shared, tw_turn_fn *function);
void tw_quota_put(struct tw_quota *quota);
struct tw_pacer *tw_quota_pacer(const struct tw_quota *quota);

/* From here on, NULL stands for memory that counts against nobody. */
bool tw_quota_has_room(const struct tw_quota *quota, size_t bytes, bool unlimited);
int tw_quota_charge(struct tw_quota *quota, size_t bytes, bool unlimited);
void tw_quota_uncharge(struct tw_quota *quota, size_t bytes);
void *tw_quota_alloc(struct tw_quota *quota, size_t bytes, bool unlimited);
void tw_quota_free(struct tw_quota *quota, void *memory, size_t bytes);

#endif
