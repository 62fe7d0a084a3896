// SPDX-License-Identifier: MIT
/* Usage: device NAME...   Runs the suites or single tests of those names, and prints TAP. */
#include <glob.h>
#include <sys/prctl.h>

#include "harness.h"

#define MAX_TESTS	256

static struct test {
	char suite[32];
	const char *name;
	test_fn *function;
} tests[MAX_TESTS];
static size_t nr_tests;

void register_test(const char *file, const char *name, test_fn *function)
{
	struct test *test = &tests[nr_tests++];

	if (nr_tests > MAX_TESTS)
		abort();
	*test = (struct test){ .name = name, .function = function };
	snprintf(test->suite, sizeof(test->suite), "%.*s", (int)strcspn(basename(file), "."),
		 basename(file));
}

static void destroy_all_wheels(void)
{
	struct timewheel_status status;
	glob_t nodes = {};
	uint32_t uid = 0;

	glob("/dev/timewheels/*", 0, NULL, &nodes);
	for (size_t i = 0; i < nodes.gl_pathc; i++)
		assert_ok(timewheel_destroy_named(basename(nodes.gl_pathv[i]),
						  TIMEWHEEL_DESTROY_FORCE));
	globfree(&nodes);
	while (timewheel_next_user(&uid, &status) == 0)
		assert_ok(timewheel_destroy_user(uid, TIMEWHEEL_DESTROY_FORCE));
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
	}
	waitpid(child, &status, 0);
	kill(-child, SIGKILL);
	while (wait(NULL) > 0)
		;
	destroy_all_wheels();
	write_file(MAX_USER_BYTES, "%d", 1 << 30);
	if (status)
		printf("\n");
	assert_ok(status);

	/* A reference that is left is a wheel that leaked. io_uring lets go of files late. */
	for (int i = 0; i < 500 && atoi(read_file("/sys/module/timewheel/refcnt")); i++)
		sleep_for(10 * MS);
	assert_string_equal(read_file("/sys/module/timewheel/refcnt"), "0\n");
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
	return !count || _cmocka_run_group_tests("device", chosen, count, NULL, NULL);
}
