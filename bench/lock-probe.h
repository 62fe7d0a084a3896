/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Forced into each file of a build for the benchmark, to log every hold of a
 * wheel's lock that is the longest yet. For one CPU. Interrupts are held off
 * meanwhile, so that their time is not counted.
 */
#include <linux/printk.h>
#include <linux/sched/clock.h>
#include <linux/spinlock.h>

u64 probe_since __weak;
u64 probe_longest __weak;
int probe_depth __weak;	/* a pacer's lock is taken inside a wheel's */

static inline void probed_lock(spinlock_t *lock)
{
	spin_lock_bh(lock);
	if (probe_depth++)
		return;
	local_irq_disable();
	probe_since = local_clock();
}

static inline void probed_unlock(spinlock_t *lock)
{
	u64 held;

	if (--probe_depth) {
		spin_unlock_bh(lock);
		return;
	}
	held = local_clock() - probe_since;
	local_irq_enable();
	spin_unlock_bh(lock);
	if (held > probe_longest) {
		probe_longest = held;
		pr_info("timewheel: lock held for %llu ns\n", held);
	}
}

#define spin_lock_bh probed_lock
#define spin_unlock_bh probed_unlock
