// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "blob.h"
#include "compat.h"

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
	blob->head = (struct tw_piece){ .bytes = roundup_pow_of_two(header), .is_blob = true };
	refcount_set(&blob->refs, 1);
	blob->size = size;
	for (part = 0; part < parts; part++) {
		blob->parts[part] = kmalloc(tw_blob_part_size(blob, part), gfp);
		if (!blob->parts[part]) {
			free_blob(blob);
			return NULL;
		}
		blob->head.bytes += roundup_pow_of_two(tw_blob_part_size(blob, part));
	}
	return blob;
}

/*
 * Gives @request a loose blob for the caller to fill. A replacement needs its new
 * blob before it frees the old. So past the quota or the cgroup's limit it borrows
 * one, and the engine is told the lack: the blob is kept only if as much is freed.
 */
int tw_blob_attach(struct tw_request *request, struct tw_wheel *wheel, bool unlimited,
		   bool may_sleep)
{
	u32 size = request->payload_size;
	struct tw_blob *blob = alloc_blob(size, may_sleep ? GFP_TIMEWHEEL : GFP_TIMEWHEEL_NOWAIT);
	int lack = blob ? tw_quota_charge(wheel->quota, blob->head.bytes, unlimited) : -ENOMEM;

	if (!blob && !may_sleep)
		return -EAGAIN;
	if (!lack) {
		tw_quota_add_loose(wheel->share, size);
	} else if (tw_quota_borrow_loose(wheel->share, size)) {
		blob = blob ?: alloc_blob(size, GFP_TIMEWHEEL_ANYWAY);
		if (GFP_TIMEWHEEL_LAST_TRY && !blob)
			blob = alloc_blob(size, GFP_TIMEWHEEL_LAST_TRY);
		if (!blob) {
			tw_quota_drop_loose(wheel->share, size);
			return -ENOMEM;
		}
		tw_quota_charge(wheel->quota, blob->head.bytes, true);
	} else {
		if (blob)
			free_blob(blob);
		return lack;
	}
	blob->wheel = wheel;
	request->blob = &blob->head;
	request->lack = lack;
	return 0;
}

/* The caller keeps the wheel alive. The last reference finds the blob loose. */
void tw_blob_put(struct tw_blob *blob)
{
	if (!blob || !refcount_dec_and_test(&blob->refs))
		return;
	tw_quota_uncharge(blob->wheel->quota, blob->head.bytes);
	tw_quota_drop_loose(blob->wheel->share, blob->size);
	free_blob(blob);
}

/* Ends the engine's reference. */
void tw_blob_retire(struct tw_blob *blob)
{
	tw_quota_add_loose(blob->wheel->share, blob->size);
	tw_blob_put(blob);
}

int tw_blob_copy_to_user(const struct tw_blob *blob, char __user *to, size_t padded_size)
{
	bool faulted = clear_user(to + blob->size, padded_size - blob->size);
	size_t part;

	for (part = 0; !faulted && part < tw_blob_parts(blob); part++)
		faulted = copy_to_user(to + part * TW_BLOCK_BYTES, blob->parts[part],
				       tw_blob_part_size(blob, part));
	return faulted ? -EFAULT : 0;
}
