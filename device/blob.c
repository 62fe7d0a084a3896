// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>
#include <linux/uaccess.h>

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
	blob->head = (struct tw_piece){ .bytes = tw_alloc_size(header), .is_blob = true };
	refcount_set(&blob->refs, 1);
	blob->size = size;
	for (part = 0; part < parts; part++) {
		blob->parts[part] = kmalloc(tw_blob_part_size(blob, part), gfp);
		if (!blob->parts[part]) {
			free_blob(blob);
			return NULL;
		}
		blob->head.bytes += tw_alloc_size(tw_blob_part_size(blob, part));
	}
	return blob;
}

/* Gives @request a blob for the caller to fill. Even a replacement needs room for it. */
int tw_blob_attach(struct tw_request *request, struct tw_wheel *wheel, bool unlimited,
		   bool may_sleep)
{
	struct tw_blob *blob;
	int err;

	blob = alloc_blob(request->payload_size, may_sleep ? GFP_TIMEWHEEL : GFP_TIMEWHEEL_NOWAIT);
	if (!blob)
		return may_sleep ? -ENOMEM : -EAGAIN;
	err = tw_quota_charge(wheel->quota, blob->head.bytes, unlimited);
	if (err) {
		free_blob(blob);
		return err;
	}
	blob->wheel = wheel;
	request->blob = &blob->head;
	return 0;
}

/* The caller keeps the wheel alive. */
void tw_blob_put(struct tw_blob *blob)
{
	if (!blob || !refcount_dec_and_test(&blob->refs))
		return;
	tw_quota_uncharge(blob->wheel->quota, blob->head.bytes);
	free_blob(blob);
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
