// SPDX-License-Identifier: MIT
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "load.h"

/* This memory is a file of the host, so a cut loses no line and writing one takes no wait. */
#define LEDGER		"/sys/bus/pci/devices/0000:00:10.0/resource2"
#define LEDGER_BYTES	(64 << 20)

static char *ledger;
static size_t used;

void open_ledger(void)
{
	ledger = mmap(NULL, LEDGER_BYTES, PROT_WRITE, MAP_SHARED,
		      open(LEDGER, O_RDWR | O_CLOEXEC), 0);
	if (ledger == MAP_FAILED)
		err(1, LEDGER);
}

void record(const char *format, ...)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	va_list arguments;
	char line[128];
	int length;

	va_start(arguments, format);
	/* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
	length = vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	line[length++] = '\n';
	pthread_mutex_lock(&lock);
	if (used + length > LEDGER_BYTES)
		errx(1, "the ledger is full");
	memcpy(ledger + used, line, length);
	used += length;
	pthread_mutex_unlock(&lock);
}

void check(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, strerror(-result));
}

int64_t wall_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

void rest(int64_t ns)
{
	nanosleep(&(struct timespec){ ns / (1000 * MS), ns % (1000 * MS) }, NULL);
}
