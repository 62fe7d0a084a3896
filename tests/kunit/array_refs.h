/* SPDX-License-Identifier: GPL-2.0 */
/* References to the members of a plain array: the first is 1. */
#ifndef TIMEWHEEL_ARRAY_REFS_H
#define TIMEWHEEL_ARRAY_REFS_H

#include <kunit/test.h>

#include "engine/refs.h"

static inline struct tw_refs *refs_to_array(struct kunit *test, void *array, size_t count,
					    size_t stride)
{
	struct tw_refs *refs = kunit_kzalloc(test, sizeof(*refs), GFP_KERNEL);
	size_t blocks = count / TW_PLACES + 1;

	KUNIT_ASSERT_NOT_NULL(test, refs);
	refs->stride = stride;
	refs->directory.words = kunit_kcalloc(test, blocks, sizeof(long), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, refs->directory.words);
	while (blocks--)
		refs->directory.words[blocks] = (unsigned long)array - stride;
	return refs;
}

#endif
