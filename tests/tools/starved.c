// SPDX-License-Identifier: MIT
/* Makes a calendar while memory runs out at each allocation in turn. Prints how often it did. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <timewheel.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);

static int allowed = INT_MAX;

void *malloc(size_t size)
{
	return allowed-- > 0 ? __libc_malloc(size) : NULL;
}

void *calloc(size_t count, size_t size)
{
	return allowed-- > 0 ? __libc_calloc(count, size) : NULL;
}

int main(void)
{
	struct timewheel_calendar *calendar;
	int failures = 0, err;

	for (;; failures++) {
		allowed = failures;
		err = timewheel_calendar_new(&calendar, "0 9 LW * *", "Europe/Berlin", NULL);
		if (err != -ENOMEM)
			break;
	}
	allowed = 0;
	if (err || timewheel_calendar_next(calendar, 0) < 0)
		return 1;
	allowed = INT_MAX;
	printf("%d\n", failures);
	return 0;
}
