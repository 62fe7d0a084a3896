/* SPDX-License-Identifier: GPL-2.0 */
/* Memory of any size. A full cgroup or host fails the call, and kills nobody. */
#ifndef TIMEWHEEL_ALLOC_H
#define TIMEWHEEL_ALLOC_H

#include <linux/gfp.h>
#include <linux/types.h>

/* Both are charged to the caller's cgroup. */
#define GFP_TIMEWHEEL		(GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)
#define GFP_TIMEWHEEL_NOWAIT	(GFP_NOWAIT | __GFP_ACCOUNT | __GFP_NOWARN)

void *tw_alloc(size_t bytes, gfp_t gfp);
/* It may be called in softirq context. */
void tw_free(void *memory, size_t bytes);
/* What an allocation of @bytes really takes. */
size_t tw_alloc_size(size_t bytes);

#endif
