/* SPDX-License-Identifier: GPL-2.0 */
/* Memory that is charged to the caller's cgroup and counted against a user. */
#ifndef TIMEWHEEL_QUOTA_H
#define TIMEWHEEL_QUOTA_H

#include <linux/gfp.h>
#include <linux/types.h>

/* A full cgroup or host fails the call, quietly, and kills nobody. */
#define GFP_TIMEWHEEL	(GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* Wherever one is taken, NULL stands for memory that counts against nobody. */
struct tw_quota;

struct tw_quota *tw_quota_get(void);
void tw_quota_put(struct tw_quota *quota);
void *tw_quota_alloc(struct tw_quota *quota, size_t bytes, bool unlimited);
void tw_quota_free(struct tw_quota *quota, void *memory, size_t bytes);

#endif
