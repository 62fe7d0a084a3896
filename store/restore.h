/* SPDX-License-Identifier: MIT */
/* Setting a store's timers in a wheel, a batch at a time. */
#ifndef STORE_RESTORE_H
#define STORE_RESTORE_H

#include "store/rewind.h"
#include "store/store.h"

/*
 * Each timer replaces any of its key. But a keeper gives its @rewind and its own handle,
 * and then a timer that was set meanwhile is newer, and stays.
 */
struct restore *restore_new(struct store *store, const struct stored_wheel *stored,
			    struct timewheel *wheel, struct rewind *rewind);
/* A lease that an earlier server granted. The timer is restored as it was before that. */
struct stored_lease {
	char *key;
	uint64_t receipt;
	int64_t end_ns;		/* on the wall clock */
};

/* From then on it adds each such lease to @leases. Without this, those jobs are due at once. */
void restore_collect_leases(struct restore *restore, GArray *leases);
void restore_free(struct restore *restore);

/*
 * Returns 1 while there are more, and 0 once every timer is set. An error is the
 * store's if store->error says so. Else it is the wheel's, and the next call tries
 * that timer again. A keeper reads all of its feed before each call. After -EBADMSG,
 * for a damaged row that was not checked before, free the restore and check the store.
 */
int restore_some(struct restore *restore);
size_t restore_count(const struct restore *restore);
/* For a timer whose row has just been deleted, and which may be in the batch. */
void restore_forget(struct restore *restore, const char *key);

struct restore_needs {
	size_t timers;		/* in the store */
	/* By how much the wheel may grow. */
	uint64_t more_timers, more_bytes;
};

/*
 * Finds any timer that a wheel would refuse, and sets none. @target is the wheel
 * whose timers would be replaced, or NULL. Errors are those of a store.
 */
int restore_rehearse(struct store *store, const struct stored_wheel *stored,
		     struct timewheel *target, struct restore_needs *needs);

#endif
