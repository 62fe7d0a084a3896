// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/random.h>
#include <linux/sched.h>

#include "engine/settings.h"
#include "hold.h"
#include "keeper_link.h"
#include "lifetime.h"

#define CREATE_TRACE_POINTS
#include "engine/trace.h"

static struct tw_wheel *alloc_wheel(struct tw_quota *quota, u32 kind,
				    const struct timewheel_settings *settings, bool unlimited)
{
	struct tw_wheel *wheel = tw_quota_alloc(quota, sizeof(*wheel), unlimited);
	struct tw_secrets secrets;
	void *rings;

	if (IS_ERR(wheel))
		return wheel;
	rings = tw_quota_alloc(quota, tw_engine_rings_bytes(kind, settings), unlimited);
	if (IS_ERR(rings)) {
		tw_quota_free(quota, wheel, sizeof(*wheel));
		return rings;
	}

	memset(wheel, 0, sizeof(*wheel));
	wheel->quota = quota;
	get_random_bytes(&secrets, sizeof(secrets));
	tw_engine_init(&wheel->engine, kind, settings, rings, &secrets);
	wheel->engine.counters.bytes += sizeof(*wheel);
	return wheel;
}

/* Makes a wheel that the current user owns. Returns it, or an error pointer. */
struct tw_wheel *tw_wheel_create(u32 kind, const struct timewheel_settings *asked, bool unlimited)
{
	struct timewheel_settings settings = *asked;
	struct tw_quota *share;
	struct tw_wheel *wheel;
	int err;

	err = tw_settings_complete(&settings);
	if (err)
		return ERR_PTR(err);

	/* Many users may write to a named wheel, so none of them answers for it. */
	share = tw_quota_get(kind != TIMEWHEEL_KIND_NAMED, tw_wheel_run_turn);
	if (!share)
		return ERR_PTR(-ENOMEM);
	/* A user wheel counts always, as its next opener may have a limit. */
	wheel = alloc_wheel(kind == TIMEWHEEL_KIND_USER || !unlimited ? share : NULL, kind,
			    &settings, unlimited);
	if (IS_ERR(wheel)) {
		tw_quota_put(share);
		return wheel;
	}

	spin_lock_init(&wheel->lock);
	init_waitqueue_head(&wheel->readers);
	init_waitqueue_head(&wheel->writers);
	init_waitqueue_head(&wheel->keeper);
	init_waitqueue_head(&wheel->syncers);
	kref_init(&wheel->refs);
	wheel->share = share;
	wheel->owner = current_euid();
	return wheel;
}

/* Gives an empty private wheel new settings. */
int tw_wheel_configure(struct tw_wheel *wheel, const struct timewheel_settings *asked,
		       bool unlimited)
{
	struct timewheel_settings settings = *asked;
	size_t bytes;
	void *rings;
	int err;

	if (wheel->engine.kind != TIMEWHEEL_KIND_PRIVATE)
		return -EPERM;
	err = tw_settings_complete(&settings);
	if (err)
		return err;
	if (tw_wheel_in_use(wheel))
		return -EBUSY;
	bytes = tw_engine_rings_bytes(TIMEWHEEL_KIND_PRIVATE, &settings);
	rings = tw_quota_alloc(wheel->quota, bytes, unlimited);
	if (IS_ERR(rings))
		return PTR_ERR(rings);

	err = tw_wheel_enter(wheel);
	if (!err) {
		err = tw_engine_configure(&wheel->engine, &settings, rings);
		tw_wheel_leave(wheel);
	}
	if (err)
		tw_quota_free(wheel->quota, rings, bytes);
	return err;
}

/* Whether it holds timers, or anyone but the caller has a reference. */
bool tw_wheel_in_use(struct tw_wheel *wheel)
{
	bool in_use;

	/* In this order: a writer's timers are in place before its reference goes. */
	if (kref_read(&wheel->refs) > 1)
		return true;
	if (tw_wheel_lock(wheel))
		return false;
	in_use = !tw_engine_is_empty(&wheel->engine);
	tw_wheel_unlock(wheel);
	return in_use;
}

/* The same, where the reference of a keeper's file does not count. */
bool tw_wheel_in_use_but_for_keeper(struct tw_wheel *wheel)
{
	unsigned int others = kref_read(&wheel->refs) - 1;
	const struct tw_keeper_link *link;
	bool in_use;

	if (tw_wheel_lock(wheel))
		return false;
	link = tw_keeper_link_of(wheel);
	in_use = others > (link && link->keeper.has_keeper) || !tw_engine_is_empty(&wheel->engine);
	tw_wheel_unlock(wheel);
	return in_use;
}

/*
 * Ends the wheel now, although files may still refer to it. Whoever takes the
 * lock after us sees it dead and touches nothing, so the timers' memory needs
 * no lock, and freeing it may take its time.
 */
void tw_wheel_shut_down(struct tw_wheel *wheel)
{
	struct tw_piece *spent;

	if (tw_wheel_lock(wheel))
		return;
	WRITE_ONCE(wheel->dead, true);
	tw_pace_cancel(&wheel->turn);
	tw_wheel_unlock(wheel);
	tw_pace_await(&wheel->turn);

	wake_up_all(&wheel->readers);
	wake_up_all(&wheel->writers);
	wake_up_all(&wheel->keeper);
	wake_up_all(&wheel->syncers);

	while ((spent = tw_engine_dismantle(&wheel->engine))) {
		spent->next = NULL;
		tw_wheel_free_spent(wheel, spent);
		cond_resched();
	}
}

static void release(struct kref *refs)
{
	struct tw_wheel *wheel = container_of(refs, struct tw_wheel, refs);
	struct tw_quota *share = wheel->share;

	tw_wheel_shut_down(wheel);
	tw_keeper_link_free(tw_keeper_link_of(wheel));
	tw_quota_free(wheel->quota, wheel, sizeof(*wheel));
	tw_quota_put(share);
}

void tw_wheel_put(struct tw_wheel *wheel)
{
	kref_put(&wheel->refs, release);
}
