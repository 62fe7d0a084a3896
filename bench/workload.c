// SPDX-License-Identifier: MIT
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

/* SplitMix64. An emulator would spend minutes in random(). */
uint64_t random_below(uint64_t limit)
{
	static uint64_t state;
	uint64_t bits = state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return (bits ^ bits >> 31) % limit;
}

/* Freeing a large block would change how malloc() treats the libraries afterwards. */
static void *map(size_t bytes, int sharing)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);

	require(memory != MAP_FAILED);
	return memory;
}

void *shared(size_t bytes)
{
	return map(bytes, MAP_SHARED);
}

void shuffle(struct operation *operations, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct operation *other = &operations[random_below(i + 1)], moved = *other;

		*other = operations[i];
		operations[i] = moved;
	}
}

void choose_delays(struct operation *operations, size_t count, int64_t least, int64_t range)
{
	for (size_t i = 0; i < count; i++)
		operations[i].ns = least + (int64_t)random_below(range / MS) * MS;
}

struct run prepare(const struct facility *facility, size_t timers, bool sequential)
{
	struct run run = {
		facility, timers, .first = map(2 * timers * sizeof(*run.first), MAP_PRIVATE),
		.totals = shared(NR_COSTS * sizeof(double)),
	};

	run.again = run.first + timers;
	for (size_t i = 0; i < timers; i++) {
		uint64_t id = sequential ? i : random_below(1U << 31) << 32 | i;

		run.first[i] = (struct operation){ id, i };
		run.again[i] = run.first[i];
	}
	if (!sequential)
		shuffle(run.again, timers);
	choose_delays(run.first, 2 * timers, LEAST_DELAY_NS, DELAY_RANGE_NS);
	return run;
}

void release(struct run *run)
{
	munmap(run->totals, NR_COSTS * sizeof(double));
	munmap(run->first, 2 * run->timers * sizeof(*run->first));
}

void in_child(void (*pass)(const struct run *), const struct run *run)
{
	pid_t child = fork();
	int status;

	if (!child) {
		pass(run);
		_exit(0);
	}
	require(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* A first use of a few timers, so that page faults in code are not counted. */
void warm_up(const struct facility *facility)
{
	facility->open(1);
	facility->set(&(struct operation){ .ns = SECOND }, 1);
	facility->reset(&(struct operation){ .ns = SECOND }, 1);
	facility->cancel(&(struct operation){}, 1);
}

int64_t apply(operate_fn *operate, const struct operation *operations, size_t count)
{
	int64_t start = now();

	for (size_t done = 0; done < count; done += BATCH)
		operate(operations + done, count - done < BATCH ? count - done : BATCH);
	return now() - start;
}

int64_t collect(const struct facility *facility, size_t count)
{
	int64_t start = now();

	for (size_t collected = 0; collected < count;)
		collected += facility->collect();
	return now() - start;
}

void name_samples(const char *name)
{
	prctl(PR_SET_NAME, name);
}
