// SPDX-License-Identifier: MIT
/* A program that knows only the installed library. It is C and C++ alike. */
#include <timewheel.h>

static void count(struct timewheel_task *task, void *runs)
{
	++*(int *)runs;
}

int main(void)
{
	struct timewheel_tasks *tasks;
	struct timewheel_task *task;
	int runs = 0;

	if (timewheel_tasks_new(&tasks, NULL) || timewheel_task_new(&task, tasks, count, &runs) ||
	    timewheel_task_after(task, 10 * TIMEWHEEL_MILLISECOND))
		return 1;
	while (timewheel_tasks_dispatch(tasks, -1) == 0)
		;
	timewheel_tasks_free(tasks);
	return runs != 1;
}
