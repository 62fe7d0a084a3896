// SPDX-License-Identifier: GPL-2.0
#include "submit.h"

/*
 * The quota is charged only here, under the lock, so that two writers who fetch
 * a block for one need are not both charged.
 */
static int adopt_block(struct tw_wheel *wheel, int need, void **block, bool unlimited)
{
	int err;

	if (!tw_engine_wants_block(&wheel->engine, need))
		return 0;
	err = tw_quota_charge(wheel->quota, tw_alloc_size(tw_need_bytes(need)), unlimited);
	if (err)
		return err;
	tw_engine_give_block(&wheel->engine, need, *block);
	*block = NULL;
	return 0;
}

static void *fetch_block(const struct tw_wheel *wheel, int need, bool may_sleep)
{
	gfp_t gfp = may_sleep ? GFP_TIMEWHEEL : GFP_TIMEWHEEL_NOWAIT;

	if (need < TW_NEEDS_ARRAY)
		return tw_alloc(TW_BLOCK_BYTES, gfp);
	/* An array serves all of a named wheel's writers, and could fill the cgroup of one. */
	if (wheel->engine.kind == TIMEWHEEL_KIND_NAMED)
		gfp &= ~__GFP_ACCOUNT;
	return tw_alloc(need, gfp | __GFP_ZERO);
}

static unsigned int progress_of(const struct tw_submission *what)
{
	return what->applied ? *what->applied : 0;
}

/* Goes on with a submission that has stopped for a @need, fetching blocks outside the lock. */
int tw_wheel_meet_needs(struct tw_wheel *wheel, const struct tw_opener *opener,
			const struct tw_submission *what, int need, bool may_sleep)
{
	while (need > 0) {
		size_t bytes = tw_need_bytes(need), charge = tw_alloc_size(bytes);
		unsigned int before = progress_of(what);
		void *block = NULL;
		int lack = -EDQUOT;

		/* An array may be megabytes, too dear to fetch for each request that is refused. */
		if (tw_quota_has_room(wheel->quota, charge, opener->unlimited)) {
			block = fetch_block(wheel, need, may_sleep);
			lack = may_sleep ? -ENOMEM : -EAGAIN;
		}
		if (tw_wheel_enter(wheel)) {
			need = -ENODEV;
		} else {
			if (block)
				lack = adopt_block(wheel, need, &block, opener->unlimited);
			/* Even after a lack, since another writer may have met the need. */
			need = tw_submit_entered(wheel, opener, *what);
			tw_wheel_leave(wheel);
		}
		if (block)
			tw_free(block, bytes);
		if (need > 0 && lack && progress_of(what) == before)
			return lack;
	}
	return need;
}

/* For the caller to fill. With no memory it returns NULL, and the request goes on without. */
struct tw_error *tw_attach_error(struct tw_wheel *wheel, const struct tw_opener *opener,
				 struct tw_request *request)
{
	void *memory = tw_quota_alloc(wheel->quota, tw_request_error_bytes(request),
				      opener->unlimited);

	return IS_ERR(memory) ? NULL : tw_request_add_error(request, memory);
}

/* Frees the parts that the engine has not taken. */
void tw_release_request(struct tw_wheel *wheel, struct tw_request *request)
{
	tw_blob_put(tw_blob_of(request->blob));
	if (request->error)
		tw_quota_free(wheel->quota, request->error, request->error->bytes);
}

/* Applies one request, and uses up its blob and its error. */
int tw_submit_job(struct tw_wheel *wheel, const struct tw_opener *opener,
		  struct tw_request *request, bool may_sleep)
{
	int err = tw_submit(wheel, opener, (struct tw_submission){ &request->plain, request },
			    may_sleep);

	if (request->blob || request->error)
		tw_release_request(wheel, request);
	return err;
}

/* A bad buffer, a signal, a wish not to wait, an unread feed or a relay is no verdict on it. */
void tw_wheel_count_refusal(struct tw_wheel *wheel, int err)
{
	if (err == -EFAULT || err == -EINTR || err == -ERESTARTSYS || err == -EAGAIN ||
	    err == -ESTALE || err == -EREMOTE || tw_wheel_enter(wheel))
		return;
	wheel->engine.counters.refused++;
	tw_wheel_leave(wheel);
}
