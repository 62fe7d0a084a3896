// SPDX-License-Identifier: MIT
#include <string.h>

#include "postgres/verdict.h"

struct verdict *verdict_new(enum verb verb, const char *key, uint64_t version)
{
	size_t key_bytes = strlen(key) + 1;
	struct verdict *verdict = g_malloc(sizeof(*verdict) + key_bytes);

	*verdict = (struct verdict){ verb, version, .late_ns = -1, .ran_ns = -1 };
	memcpy(verdict->key, key, key_bytes);
	return verdict;
}

void verdict_free(void *verdict)
{
	g_free(((struct verdict *)verdict)->error);
	g_free(verdict);
}

static void put_from(json *object, const char *name, int64_t number, int64_t least)
{
	if (number >= least)
		put_number(object, name, number);
}

json *verdict_to_json(const struct verdict *verdict, int64_t now)
{
	static const char *const verbs[] = {
		[HOLD] = "hold", [COMPLETE] = "complete", [RETRY] = "retry", [GIVE_UP] = "give up",
		[SNOOZE] = "snooze", [LEAVE] = "leave", [GIVE_BACK] = "give back", [PLAN] = "plan",
		[REFUSE] = "refuse",
	};
	json *object = json_object_new_object();

	put_text(object, "verb", verbs[verdict->verb]);
	put_text(object, "key", verdict->key);
	put_number(object, "attempts", MIN(verdict->attempts, INT32_MAX));
	put_from(object, "version", (int64_t)verdict->version, 1);
	put_from(object, "change", (int64_t)verdict->change, 1);
	put_from(object, "wait_ns", verdict->ready_at - now, 1);
	put_from(object, "late_ns", verdict->late_ns, 0);
	put_from(object, "ran_ns", verdict->ran_ns, 0);
	put_from(object, "occurrences", (int64_t)verdict->occurrences, 1);
	put_from(object, "next_ns", verdict->next_ns, 1);
	put_from(object, "resume_ns", verdict->resume_ns, 1);
	put_if(object, "is_retry", verdict->is_retry);
	if (verdict->error)
		put_text(object, "error", verdict->error);
	return object;
}
