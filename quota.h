/* SPDX-License-Identifier: GPL-2.0 */
/* Memory that is charged to the caller's cgroup and counted against a user. */
#ifndef TIMEWHEEL_QUOTA_H
#define TIMEWHEEL_QUOTA_H

#include <linux/gfp.h>
#include <linux/types.h>

/* A full cgroup or host fails the call, quietly, and kills nobody. */
#define GFP_TIMEWHEEL	(GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* Wherever one is taken, NULL stands for memory that counts against nobody. */
struct quota;

struct quota *quota_get(void);
void quota_put(struct quota *quota);
void *quota_alloc(struct quota *quota, size_t bytes, bool unlimited);
void quota_free(struct quota *quota, void *memory, size_t bytes);

#endif
