// SPDX-License-Identifier: MIT
/* Runs the suites of tests/kunit on the host, and prints TAP. */
#include "kunit/test.h"

static struct kunit_suite *suites;
/* A test of the index holds some 4,100 blocks. */
static void *allocations[8192];

void add_suite(struct kunit_suite *suite)
{
	suite->next = suites;
	suites = suite;
}

static void **place_of(const void *memory)
{
	for (size_t i = 0; i < ARRAY_SIZE(allocations); i++)
		if (allocations[i] == memory)
			return &allocations[i];
	errx(1, "too many allocations, or a free of something else");
}

void *kunit_kzalloc(struct kunit *test, size_t bytes, int flags)
{
	return *place_of(NULL) = calloc(1, bytes);
}

void kunit_kfree(struct kunit *test, void *memory)
{
	*place_of(memory) = NULL;
	free(memory);
}

static void run(const struct kunit_suite *suite, const struct kunit_case *test_case)
{
	struct kunit test = {};

	if (suite->init && suite->init(&test))
		errx(1, "%s could not be set up", test_case->name);
	test_case->run(&test);
	if (suite->exit)
		suite->exit(&test);
	for (size_t i = 0; i < ARRAY_SIZE(allocations); i++)
		kunit_kfree(&test, allocations[i]);
}

int main(void)
{
	int number = 0;

	setlinebuf(stdout);
	for (const struct kunit_suite *suite = suites; suite; suite = suite->next) {
		for (const struct kunit_case *next = suite->test_cases; next->run; next++) {
			run(suite, next);
			printf("ok %d - %s\n", ++number, next->name);
		}
	}
	return 0;
}
