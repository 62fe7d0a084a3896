// SPDX-License-Identifier: MIT
/* Has the suites of ../rules and ../private run on the device. */
#include <glob.h>

#include "harness.h"

const bool wakes_for_own_work, wheels_are_relayed;
const uint32_t kind_of_wheels = TIMEWHEEL_KIND_PRIVATE;

int open_wheel(struct timewheel **wheel, const struct timewheel_settings *settings,
	       unsigned int flags)
{
	return timewheel_open_private(wheel, settings, flags);
}

int new_tasks(struct timewheel_tasks **tasks, const struct timewheel_settings *settings)
{
	return timewheel_tasks_new(tasks, settings);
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

void clean_up_after_test(void)
{
	destroy_all_wheels();
	write_file(MAX_USER_BYTES, "%d", 1 << 30);

	/* A reference that is left is a wheel that leaked. io_uring lets go of files late. */
	for (int i = 0; i < 500 && atoi(read_file("/sys/module/timewheel/refcnt")); i++)
		sleep_for(10 * MS);
	assert_string_equal(read_file("/sys/module/timewheel/refcnt"), "0\n");
}
