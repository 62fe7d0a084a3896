/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A long payload. It is filled before the wheel is entered and never changes, so
 * a reader that takes a reference can copy it after leaving. It comes in parts,
 * as 64 KiB in one piece may not be had.
 */
#ifndef TIMEWHEEL_BLOB_H
#define TIMEWHEEL_BLOB_H

#include <linux/refcount.h>

#include "engine/request.h"
#include "kernel_wheel.h"

struct tw_blob {
	struct tw_piece head;
	refcount_t refs;
	u32 size;
	struct tw_wheel *wheel;
	char *parts[];
};

int tw_blob_attach(struct tw_request *request, struct tw_wheel *wheel, bool unlimited,
		   bool may_sleep);
void tw_blob_put(struct tw_blob *blob);
int tw_blob_copy_to_user(const struct tw_blob *blob, char __user *to, size_t padded_size);

static inline struct tw_blob *tw_blob_of(struct tw_piece *head)
{
	return head ? container_of(head, struct tw_blob, head) : NULL;
}

static inline struct tw_blob *tw_blob_get(struct tw_blob *blob)
{
	if (blob)
		refcount_inc(&blob->refs);
	return blob;
}

static inline unsigned int tw_blob_parts(const struct tw_blob *blob)
{
	return DIV_ROUND_UP(blob->size, TW_BLOCK_BYTES);
}

static inline size_t tw_blob_part_size(const struct tw_blob *blob, unsigned int part)
{
	return min_t(size_t, blob->size - part * TW_BLOCK_BYTES, TW_BLOCK_BYTES);
}

#endif
