// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "alloc.h"

/* Larger ones may not be had in one piece. */
#define MOST_CONTIGUOUS	(PAGE_SIZE << PAGE_ALLOC_COSTLY_ORDER)

/* vmalloc() does not take __GFP_RETRY_MAYFAIL, and without that it calls the OOM killer. */
static void *map_pages(size_t bytes, gfp_t gfp)
{
	unsigned int count = PFN_UP(bytes), got = 0;
	struct page **pages = kmalloc_array(count, sizeof(*pages), gfp);
	void *memory = NULL;

	if (!pages)
		return NULL;
	while (got < count && (pages[got] = alloc_page(gfp))) {
		got++;
		cond_resched();
	}
	/* With this flag vfree() frees the pages and their array. */
	if (got == count)
		memory = vmap(pages, count, VM_MAP | VM_MAP_PUT_PAGES, PAGE_KERNEL);
	if (memory)
		return memory;
	while (got)
		__free_page(pages[--got]);
	kfree(pages);
	return NULL;
}

/*
 * A whole page from kmalloc() would be cleared twice by a hardened kernel. But kmemleak and
 * KASAN see more of it there.
 */
static bool is_for_kmalloc(size_t bytes)
{
	return bytes < PAGE_SIZE || (bytes == PAGE_SIZE && (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) ||
							    IS_ENABLED(CONFIG_KASAN)));
}

void *tw_alloc(size_t bytes, gfp_t gfp)
{
	if (is_for_kmalloc(bytes))
		return kmalloc(bytes, gfp);
	if (bytes <= MOST_CONTIGUOUS)
		return alloc_pages_exact(bytes, gfp);
	return gfpflags_allow_blocking(gfp) ? map_pages(bytes, gfp) : NULL;
}

void tw_free(void *memory, size_t bytes)
{
	if (is_for_kmalloc(bytes))
		kfree(memory);
	else if (bytes <= MOST_CONTIGUOUS)
		free_pages_exact(memory, bytes);
	else
		vfree(memory);
}

size_t tw_alloc_size(size_t bytes)
{
	return bytes <= PAGE_SIZE ? roundup_pow_of_two(bytes) : PAGE_ALIGN(bytes);
}
