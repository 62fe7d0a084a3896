// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "blob.h"

static void free_blob(struct tw_blob *blob)
{
	unsigned int part;

	for (part = 0; part < tw_blob_parts(blob); part++)
		kfree(blob->parts[part]);
	kfree(blob);
}

static struct tw_blob *alloc_blob(u32 size, gfp_t gfp)
{
	unsigned int parts = DIV_ROUND_UP(size, TW_BLOCK_BYTES), part;
	struct tw_blob *blob;
	size_t header = struct_size(blob, parts, parts);

	blob = kzalloc(header, gfp);
	if (!blob)
		return NULL;
	blob->spent = (struct tw_spent){ .bytes = roundup_pow_of_two(header), .is_blob = true };
	refcount_set(&blob->refs, 1);
	blob->size = size;
	for (part = 0; part < parts; part++) {
		blob->parts[part] = kmalloc(tw_blob_part_size(blob, part), gfp);
		if (!blob->parts[part]) {
			free_blob(blob);
			return NULL;
		}
		blob->spent.bytes += roundup_pow_of_two(tw_blob_part_size(blob, part));
	}
	return blob;
}

/*
 * Gives @request a blob for the caller to fill. A replacement needs its new blob
 * before it frees the old, and no limit may refuse that. So past the quota or
 * the cgroup's limit it gets one all the same, and the engine is told the lack:
 * the blob is kept only if as much is freed.
 */
int tw_blob_attach(struct tw_request *request, struct tw_quota *quota, bool unlimited,
		   bool may_sleep)
{
	struct tw_blob *blob;

	blob = alloc_blob(request->payload_size, may_sleep ? GFP_TIMEWHEEL : GFP_TIMEWHEEL_NOWAIT);
	if (!blob && !may_sleep)
		return -EAGAIN;
	if (!blob) {
		request->lack = -ENOMEM;
		blob = alloc_blob(request->payload_size, GFP_TIMEWHEEL | __GFP_HIGH);
		if (!blob)
			return -ENOMEM;
	}
	if (tw_quota_charge(quota, blob->spent.bytes, unlimited)) {
		request->lack = -EDQUOT;
		tw_quota_charge(quota, blob->spent.bytes, true);
	}
	blob->quota = quota;
	request->blob = &blob->spent;
	return 0;
}

/* The caller's wheel keeps the quota alive. */
void tw_blob_put(struct tw_blob *blob)
{
	if (!blob || !refcount_dec_and_test(&blob->refs))
		return;
	tw_quota_uncharge(blob->quota, blob->spent.bytes);
	free_blob(blob);
}
