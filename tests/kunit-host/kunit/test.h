/* SPDX-License-Identifier: MIT */
/* As much of KUnit as lets the suites of tests/kunit run on the host. A failure ends the run. */
#ifndef KUNIT_TEST_H
#define KUNIT_TEST_H

#include <err.h>
#include <limits.h>
#include <stdlib.h>

#include "engine/base.h"

struct kunit {
	void *priv;
};

struct kunit_case {
	const char *name;
	void (*run)(struct kunit *test);
};

struct kunit_suite {
	const char *name;
	int (*init)(struct kunit *test);
	void (*exit)(struct kunit *test);
	struct kunit_case *test_cases;
	struct kunit_suite *next;
};

void add_suite(struct kunit_suite *suite);

/* Freed when the test ends, if not before. */
void *kunit_kzalloc(struct kunit *test, size_t bytes, int flags);
void kunit_kfree(struct kunit *test, void *memory);

#define GFP_KERNEL			0
#define kunit_kmalloc			kunit_kzalloc
#define kunit_kcalloc(test, count, size, flags) kunit_kzalloc(test, (count) * (size), flags)

#define KUNIT_CASE(function)		{ #function, function }
#define kunit_test_suite(suite)						\
	static __attribute__((constructor)) void add_##suite(void)	\
	{								\
		add_suite(&(suite));					\
	}

#define KUNIT_ASSERT_TRUE_MSG(test, condition, format, ...) \
	((condition) ? (void)(test) : errx(1, "%s:%d: " format, __FILE__, __LINE__, ##__VA_ARGS__))
#define KUNIT_EXPECT_TRUE(test, condition) KUNIT_ASSERT_TRUE_MSG(test, condition, "%s", #condition)
#define KUNIT_FAIL(test, ...)		KUNIT_ASSERT_TRUE_MSG(test, false, __VA_ARGS__)
#define KUNIT_EXPECT_EQ_MSG(test, a, b, ...) KUNIT_ASSERT_TRUE_MSG(test, (a) == (b), __VA_ARGS__)
#define KUNIT_EXPECT_EQ(test, a, b)	KUNIT_EXPECT_TRUE(test, (a) == (b))
#define KUNIT_EXPECT_LE(test, a, b)	KUNIT_EXPECT_TRUE(test, (a) <= (b))
#define KUNIT_EXPECT_NULL(test, a)	KUNIT_EXPECT_TRUE(test, !(a))
#define KUNIT_EXPECT_STREQ(test, a, b)	KUNIT_EXPECT_TRUE(test, strcmp(a, b) == 0)
#define KUNIT_ASSERT_NOT_NULL		KUNIT_EXPECT_TRUE
#define KUNIT_ASSERT_NULL		KUNIT_EXPECT_NULL
#define KUNIT_ASSERT_EQ			KUNIT_EXPECT_EQ
#define KUNIT_ASSERT_PTR_EQ		KUNIT_EXPECT_EQ
#define KUNIT_ASSERT_LE			KUNIT_EXPECT_LE

/* What the suites use of the kernel, and the engine does not. */
#define module_param(...)
#define MODULE_DESCRIPTION(...)
#define MODULE_LICENSE(...)
#define cond_resched()
#define BIT_ULL(number)			(1ULL << (number))
#define for_each_set_bit(bit, map, size) \
	for ((bit) = 0; ((bit) = next_set_bit(map, size, bit)) < (size); (bit)++)

static inline unsigned int next_set_bit(const unsigned long *map, unsigned int size,
					unsigned int bit)
{
	while (bit < size && !(map[bit / BITS_PER_LONG] & BIT(bit % BITS_PER_LONG)))
		bit++;
	return bit;
}

static inline void memset64(u64 *words, u64 value, size_t count)
{
	while (count--)
		*words++ = value;
}

#endif
