/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the engine takes from the kernel's headers, written for user space. */
#ifndef TIMEWHEEL_PORTABLE_H
#define TIMEWHEEL_PORTABLE_H

#include <endian.h>
#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef unsigned long long u64;
typedef long long s64;

#define U32_MAX			UINT32_MAX
#define S32_MAX			INT32_MAX
#define U64_MAX			(~0ULL)
#define S64_MIN		INT64_MIN
#define S64_MAX			((s64)INT64_MAX)
#define MAX_ERRNO		4095
#define NSEC_PER_MSEC		1000000LL
#define NSEC_PER_SEC		1000000000LL
#define GOLDEN_RATIO_64		0x61c8864680b583ebULL
#define BITS_PER_LONG		(8 * __SIZEOF_LONG__)
#define BIT(number)		(1UL << (number))
#define BITS_TO_LONGS(bits)	(((bits) + BITS_PER_LONG - 1) / BITS_PER_LONG)
#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif

#define __aligned(bytes)	__attribute__((aligned(bytes)))
#define noinline		__attribute__((__noinline__))
#define likely(condition)	__builtin_expect(!!(condition), 1)
#define unlikely(condition)	__builtin_expect(!!(condition), 0)
/* Only the kernel looks at an engine without its lock. */
#define data_race(value)	(value)
#define prefetch		__builtin_prefetch
#define container_of(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

#define min(a, b)		({ typeof(a) a_ = (a); typeof(b) b_ = (b); a_ < b_ ? a_ : b_; })
#define max(a, b)		({ typeof(a) c_ = (a); typeof(b) d_ = (b); c_ > d_ ? c_ : d_; })
#define min_t(type, a, b)	min((type)(a), (type)(b))
#define max_t(type, a, b)	max((type)(a), (type)(b))
#define div_u64(a, b)		((u64)(a) / (u32)(b))
#define div64_u64(a, b)		((u64)(a) / (u64)(b))
#define check_add_overflow	__builtin_add_overflow
#define check_mul_overflow	__builtin_mul_overflow
#define le64_to_cpu		le64toh
#define cpu_to_le64		htole64

#define __ffs(word)		__builtin_ctzl(word)
#define __ffs64(word)		__builtin_ctzll(word)
#define __fls(word)		(BITS_PER_LONG - 1 - __builtin_clzl(word))
#define fls64(word)		(64 - __builtin_clzll(word))	/* not for 0 */
#define roundup_pow_of_two(n)	(2UL << __fls((n) - 1))		/* from 2 up */

static inline const void *memchr_inv(const void *memory, int byte, size_t bytes)
{
	for (const u8 *at = memory; bytes--; at++)
		if (*at != byte)
			return at;
	return NULL;
}

static inline void __set_bit(unsigned long bit, unsigned long *map)
{
	map[bit / BITS_PER_LONG] |= 1UL << bit % BITS_PER_LONG;
}

static inline void __clear_bit(unsigned long bit, unsigned long *map)
{
	map[bit / BITS_PER_LONG] &= ~(1UL << bit % BITS_PER_LONG);
}

/* @size is a power of two. */
static inline unsigned long find_next_bit_wrap(const unsigned long *map, unsigned long size,
					       unsigned long from)
{
	unsigned long words = BITS_TO_LONGS(size), at = from / BITS_PER_LONG;
	unsigned long word = map[at] & ~0UL << from % BITS_PER_LONG;

	for (unsigned long tried = 0; !word && tried < words; tried++) {
		at = (at + 1) & (words - 1);
		word = map[at];
	}
	return word ? at * BITS_PER_LONG + __ffs(word) : size;
}

#define siphash			tw_siphash
#define siphash_key_t		struct tw_siphash_key

struct tw_siphash_key {
	u64 key[2];
};

u64 tw_siphash(const void *bytes, size_t length, const struct tw_siphash_key *key);

struct list_head {
	struct list_head *next, *prev;
};

#define list_first_entry(head, type, member)	container_of((head)->next, type, member)
#define list_last_entry(head, type, member)	container_of((head)->prev, type, member)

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

static inline bool list_is_singular(const struct list_head *head)
{
	return !list_empty(head) && head->next == head->prev;
}

static inline void list_add_tail(struct list_head *link, struct list_head *head)
{
	join_links(head->prev, link);
	join_links(link, head);
}

static inline void list_add(struct list_head *link, struct list_head *head)
{
	list_add_tail(link, head->next);
}

static inline void list_del(struct list_head *link)
{
	join_links(link->prev, link->next);
}

#endif
