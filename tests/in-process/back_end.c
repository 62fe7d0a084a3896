// SPDX-License-Identifier: MIT
/* Has the suites of ../rules and ../private run on the in-process wheel, with a real clock. */
#include "../harness/common.h"

const bool wakes_for_own_work = true, wheels_are_relayed;
const uint32_t kind_of_wheels = TIMEWHEEL_KIND_PRIVATE;

int open_wheel(struct timewheel **wheel, const struct timewheel_settings *settings,
	       unsigned int flags)
{
	return timewheel_open_in_process(wheel, settings, flags);
}

int new_tasks(struct timewheel_tasks **tasks, const struct timewheel_settings *settings)
{
	return timewheel_tasks_new_in_process(tasks, settings, 0);
}

/* Such a wheel ends with the test's process. */
void clean_up_after_test(void)
{
}
