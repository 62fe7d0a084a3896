// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <timewheel.h>

#include "cli/formats/scan.h"
#include "cli/formats/zones.h"
#include "lib/zone_file.h"
#include "lib/zone_posix.h"

#define DAY_SECONDS	86400

bool take_offset(const char **text, int *offset)
{
	int hours, minutes = 0, sign = **text == '-' ? -1 : 1;

	if (!skip_any(text, "+-") || !take_field(text, 2, 2, &hours))
		return false;
	if ((skip(text, ":") || g_ascii_isdigit(**text)) && !take_field(text, 2, 2, &minutes))
		return false;
	*offset = sign * (hours * 3600 + minutes * 60);
	return hours < 24 && minutes < 60;
}

const char *own_zone_name(void)
{
	const char *name = g_getenv("TZ") ?: TW_SYSTEM_ZONE;

	return name + (*name == ':');
}

static int fixed_zone(struct tw_zone **zone, int offset)
{
	*zone = tw_zone_new(offset, 0);
	return *zone ? 0 : -ENOMEM;
}

static int read_zone(struct tw_zone **zone, const char *name)
{
	char reason[TIMEWHEEL_REASON_SIZE];
	const char *rest = name;
	struct stat file;
	int offset, err;

	if (take_offset(&rest, &offset) && !*rest)
		return fixed_zone(zone, offset);
	/* To the C library, an empty TZ is UTC, and so is a system with no zone. */
	if (!*name || strcmp(name, "Z") == 0)
		return fixed_zone(zone, 0);
	if (tw_zone_get(zone, name, reason) == 0)
		return 0;
	err = tw_zone_from_file(zone, name, &file);
	if (err == -ENOENT && strcmp(name, TW_SYSTEM_ZONE) == 0)
		return fixed_zone(zone, 0);
	return err == -ENOENT ? tw_zone_from_posix(zone, name) : err;
}

const char *zone_open(struct tw_zone **zone, const char *name)
{
	switch (read_zone(zone, name ?: own_zone_name())) {
	case 0:
		return NULL;
	case -ENOENT:
		return "is not a known time zone, such as UTC, +01:00 or Europe/Berlin";
	case -EBADMSG:
		return "has a file that is cut short or damaged; install tzdata again";
	case -ENOMEM:
		return "cannot be read for want of memory";
	default:
		return "has a file that cannot be read";
	}
}

int zone_offset_at(const struct tw_zone *zone, int64_t moment)
{
	return tw_zone_era(zone, moment)->offset;
}

const char *zone_find_offset(const struct tw_zone *zone, int64_t as_if_utc, int *offset)
{
	int before = zone_offset_at(zone, as_if_utc - DAY_SECONDS);
	int after = zone_offset_at(zone, as_if_utc + DAY_SECONDS);
	bool before_fits = zone_offset_at(zone, as_if_utc - before) == before;
	bool after_fits = zone_offset_at(zone, as_if_utc - after) == after;

	*offset = before_fits || before == after ? before : after;
	if (before == after)
		return NULL;
	if (before_fits && after_fits)
		return "is ambiguous, as clocks go back then; add an offset such as +01:00";
	if (!before_fits && !after_fits)
		return "does not exist here, as clocks go forward then";
	return NULL;
}
