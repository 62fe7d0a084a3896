/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Lists linked by references. A link is the start of what its reference names. */
#ifndef TIMEWHEEL_LIST_H
#define TIMEWHEEL_LIST_H

#include "refs.h"

/* Empty when zeroed. */
struct tw_list {
	u32 first, last;
};

struct tw_link {
	u32 next, prev;		/* TW_NONE at an end */
};

static __always_inline struct tw_link *tw_link_at(const struct tw_refs *refs, u32 ref)
{
	return tw_deref(refs, ref);
}

/* Makes two neighbours, of which either may be an end of @list. */
static __always_inline void tw_list_join(const struct tw_refs *refs, struct tw_list *list,
					 u32 before, u32 after)
{
	u32 *forward = before ? &tw_link_at(refs, before)->next : &list->first;
	u32 *back = after ? &tw_link_at(refs, after)->prev : &list->last;

	*forward = after;
	*back = before;
}

static __always_inline void tw_list_add_tail(const struct tw_refs *refs, struct tw_list *list,
					     struct tw_link *link, u32 ref)
{
	u32 last = list->last;

	*(likely(last) ? &tw_link_at(refs, last)->next : &list->first) = ref;
	list->last = ref;
	link->next = TW_NONE;
	link->prev = last;
}

static __always_inline void tw_list_del(const struct tw_refs *refs, struct tw_list *list,
					const struct tw_link *link)
{
	tw_list_join(refs, list, link->prev, link->next);
}

/* Moves all of @from, which is not empty, to the end of @list. */
static inline void tw_list_splice_tail(const struct tw_refs *refs, struct tw_list *list,
				       struct tw_list *from)
{
	tw_list_join(refs, list, list->last, from->first);
	list->last = from->last;
	*from = (struct tw_list){};
}

/* For a link that has been copied to @ref. It keeps its place in the order. */
static inline void tw_list_moved(const struct tw_refs *refs, struct tw_list *list, u32 ref)
{
	struct tw_link link = *tw_link_at(refs, ref);

	tw_list_join(refs, list, link.prev, ref);
	tw_list_join(refs, list, ref, link.next);
}

#endif
