/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Enough of the kernel's helpers to build wheel.c, index.c and text.c in user
 * space, for the fuzzer and the native benchmark. tests.mk includes this first,
 * and makes empty files for the kernel headers that it stands in for.
 */
#ifndef SHIM_KERNEL_H
#define SHIM_KERNEL_H

#include <ctype.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef unsigned long long u64;

#define U32_MAX			UINT32_MAX
#define U64_MAX			(~0ULL)
#define GOLDEN_RATIO_64		0x61c8864680b583ebULL
#define BIT(number)		(1UL << (number))
#define BITS_TO_LONGS(bits)	(((bits) + 63) / 64)
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

#define min(a, b)		({ typeof(a) a_ = (a); typeof(b) b_ = (b); a_ < b_ ? a_ : b_; })
#define div_u64(a, b)		((a) / (b))
#define check_add_overflow	__builtin_add_overflow
#define check_mul_overflow	__builtin_mul_overflow
#define scnprintf		snprintf
#define container_of(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

#define __ffs(word)		__builtin_ctzl(word)
#define __fls(word)		(63 - __builtin_clzl(word))

static inline void __set_bit(unsigned long bit, unsigned long *map)
{
	map[bit / 64] |= 1UL << bit % 64;
}

static inline void __clear_bit(unsigned long bit, unsigned long *map)
{
	map[bit / 64] &= ~(1UL << bit % 64);
}

static inline unsigned long find_next_bit_wrap(const unsigned long *map, unsigned long size,
					       unsigned long from)
{
	unsigned long words = BITS_TO_LONGS(size), at = from / 64;
	unsigned long word = map[at] & ~0UL << from % 64;

	for (unsigned long tried = 0; !word && tried < words; tried++) {
		at = (at + 1) & (words - 1);
		word = map[at];
	}
	return word ? at * 64 + __ffs(word) : size;
}

struct list_head {
	struct list_head *next, *prev;
};

/* checkpatch takes (entry)->member.prev in a macro for a fault of precedence. */
static inline struct list_head *link_at(void *entry, size_t offset)
{
	return entry + offset;
}

#define list_last_entry(head, type, member) container_of((head)->prev, type, member)
#define list_prev_entry(entry, member) \
	list_last_entry(link_at(entry, offsetof(typeof(*(entry)), member)), \
			typeof(*(entry)), member)

static inline void join_links(struct list_head *before, struct list_head *after)
{
	before->next = after;
	after->prev = before;
}

static inline void INIT_LIST_HEAD(struct list_head *head)
{
	join_links(head, head);
}

static inline bool list_empty(const struct list_head *head)
{
	return head->next == head;
}

static inline void list_add_tail(struct list_head *link, struct list_head *head)
{
	join_links(head->prev, link);
	join_links(link, head);
}

static inline void __list_del_entry(struct list_head *link)
{
	join_links(link->prev, link->next);
}

static inline void list_bulk_move_tail(struct list_head *head, struct list_head *first,
				       struct list_head *last)
{
	join_links(first->prev, last->next);
	join_links(head->prev, first);
	join_links(last, head);
}

static inline void list_splice_tail_init(struct list_head *list, struct list_head *head)
{
	if (list_empty(list))
		return;
	join_links(head->prev, list->next);
	join_links(list->prev, head);
	INIT_LIST_HEAD(list);
}

#endif
