// SPDX-License-Identifier: MIT
#include "postgres/cursors.h"
#include "postgres/database.h"

#define KEPT	16384

struct cursors {
	uint64_t first, next;
	char *keys[KEPT];
};

struct cursors *cursors_new(void)
{
	struct cursors *cursors = g_new0(struct cursors, 1);

	cursors->first = TIMEWHEEL_WALK_END + random_name();
	cursors->next = cursors->first;
	return cursors;
}

uint64_t cursors_add(struct cursors *cursors, const char *key)
{
	char **place = &cursors->keys[cursors->next % KEPT];

	if (!key)
		return TIMEWHEEL_WALK_END;
	g_free(*place);
	*place = g_strdup(key);
	return cursors->next++;
}

const char *cursors_key(const struct cursors *cursors, uint64_t cursor)
{
	if (!cursor)
		return "";
	if (cursor < cursors->first || cursor >= cursors->next || cursors->next - cursor > KEPT)
		return NULL;
	return cursors->keys[cursor % KEPT];
}
