// SPDX-License-Identifier: MIT
/* Usage: PROGRAM NAME...   Runs the suites or single tests of those names, and prints TAP. */
#include <sys/prctl.h>

#include "common.h"

#define MAX_TESTS	512

static struct test {
	char suite[32];
	const char *name;
	test_fn *function;
} tests[MAX_TESTS];
static size_t nr_tests;
static test_fn *last_check;

void register_test(const char *file, const char *name, test_fn *function)
{
	struct test *test = &tests[nr_tests++];

	if (nr_tests > MAX_TESTS)
		abort();
	*test = (struct test){ .name = name, .function = function };
	snprintf(test->suite, sizeof(test->suite), "%.*s", (int)strcspn(basename(file), "."),
		 basename(file));
}

void at_end_of_test(test_fn *check)
{
	last_check = check;
}

static void run_isolated(void **state)
{
	const struct test *test = *state;
	int status = -1;
	pid_t child;

	fflush(NULL);
	IN_CHILD(child) {
		setpgid(0, 0);
		setenv("CMOCKA_TEST_ABORT", "1", 1);
		signal(SIGSEGV, SIG_DFL);
		setbuf(stdout, NULL);
		test->function();
		if (last_check)
			last_check();
	}
	waitpid(child, &status, 0);
	kill(-child, SIGKILL);
	while (wait(NULL) > 0)
		;
	clean_up_after_test();
	if (status)
		printf("\n");
	assert_ok(status);
}

int main(int argc, char **argv)
{
	static struct CMUnitTest chosen[MAX_TESTS];
	size_t count = 0;

	for (struct test *test = tests; test < tests + nr_tests; test++) {
		for (int i = 1; i < argc; i++) {
			if (strcmp(argv[i], test->suite) == 0 || strcmp(argv[i], test->name) == 0) {
				chosen[count++] = (struct CMUnitTest){
					test->name, run_isolated, .initial_state = test
				};
				break;
			}
		}
	}
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	cmocka_set_message_output(CM_OUTPUT_TAP);
	return !count || _cmocka_run_group_tests(argv[0], chosen, count, NULL, NULL);
}
