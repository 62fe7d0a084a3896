// SPDX-License-Identifier: MIT
/* Any bytes, as a zone's file or as a POSIX zone, are refused or give eras that are in order. */
#include <assert.h>
#include <errno.h>
#include <glib.h>

#include "lib/rule.h"
#include "lib/zone_file.h"
#include "lib/zone_posix.h"

static void check_and_put(struct tw_zone *zone)
{
	assert(zone->nr_eras > 0 && zone->eras[0].start < 0);
	assert(zone->eras[zone->nr_eras].start == TW_END_OF_TIME);
	for (const struct tw_era *era = zone->eras; era < zone->eras + zone->nr_eras; era++) {
		assert(era->start < era[1].start && ABS(era->offset) < 26 * 3600);
		assert(tw_zone_era(zone, era->start) == era);
	}
	tw_zone_put(zone);
}

static void check_file(const char *bytes, size_t size)
{
	struct tw_zone *zone;
	int err = tw_zone_from_bytes(&zone, bytes, size);

	assert(!err || err == -EBADMSG);
	if (!err)
		check_and_put(zone);
}

/* Chance seldom makes a whole file, so the bytes are also written over a real one. */
static void check_damage(const uint8_t *bytes, size_t size)
{
	g_autofree char *file = NULL;
	gsize file_size;

	assert(g_file_get_contents("/usr/share/zoneinfo/Africa/Cairo", &file, &file_size, NULL));
	for (size_t i = 0; i + 3 <= size; i += 3)
		file[(bytes[i] << 8 | bytes[i + 1]) % file_size] = (char)bytes[i + 2];
	check_file(file, file_size);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
	g_autofree char *text = g_strndup(bytes, size);
	struct tw_zone *zone;

	check_file(bytes, size);
	check_damage((const uint8_t *)bytes, size);
	if (tw_zone_from_posix(&zone, text) == 0)
		check_and_put(zone);
	return 0;
}
