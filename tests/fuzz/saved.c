// SPDX-License-Identifier: MIT
/*
 * A text file is refused with a reason, or else a wheel takes every timer that it holds.
 * Each input makes a database, which takes milliseconds.
 * Runs: test on host with -runs=3000; all on host with -max_total_time=60
 */
#include <assert.h>
#include <errno.h>
#include <glib.h>
#include <zlib.h>

#include "store/restore.h"
#include "store/text_formats.h"

static bool opens(const char *bytes, size_t size, size_t timers)
{
	FILE *file = fmemopen((char *)bytes, size, "r");
	struct restore_needs needs;
	struct store store;
	int err = store_open_text(&store, file);

	if (err) {
		assert(err == -EUCLEAN && *store.reason);
	} else {
		err = restore_rehearse(&store, &store.found, NULL, &needs);
		assert(err == -ERANGE || (!err && needs.timers == timers));
	}
	store_close(&store);
	fclose(file);
	return !err;
}

/* No mutation would keep the checksum right, so the last line is also made afresh. */
int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
	g_autoptr(GString) text = g_string_new_len(bytes, (gssize)size);
	const char *end = g_strrstr(text->str, "\nend ");
	size_t timers = 0;

	for (const char *at = text->str; (at = strstr(at, "\ntimer ")); at++)
		timers++;
	opens(bytes, size, timers);
	if (!end)
		return 0;
	g_string_truncate(text, end + 1 - text->str);
	g_string_append_printf(text, "end %zu %lu\n", timers,
			       crc32_z(0, (const unsigned char *)text->str, text->len));
	if (opens(text->str, text->len, timers))
		assert(!opens(text->str, text->len - 1 - size % 16, timers));
	return 0;
}
