// SPDX-License-Identifier: MIT
/* Has the suites of ../rules run on kept wheels, each with a server of its own. */
#include <glob.h>

#include "servers.h"

const bool wakes_for_own_work;
const uint32_t kind_of_wheels = TIMEWHEEL_KIND_NAMED;

static char folder[32];

int open_wheel(struct timewheel **wheel, const struct timewheel_settings *settings,
	       unsigned int flags)
{
	static unsigned int opened;
	char name[32];

	*wheel = NULL;
	snprintf(name, sizeof(name), "wheel-%u", opened++);
	flags |= TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE;
	return start_server(name, settings, KEPT) ?: timewheel_open_named(wheel, name, flags);
}

void clean_up_after_test(void)
{
	char pattern[sizeof(folder) + 2];
	glob_t files = {};

	snprintf(pattern, sizeof(pattern), "%s/*", folder);
	glob(pattern, 0, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++)
		assert_ok(unlink(files.gl_pathv[i]));
	globfree(&files);
}

static __attribute__((constructor)) void make_folder(void)
{
	snprintf(folder, sizeof(folder), "/tmp/timewheel-served-XXXXXX");
	if (!mkdtemp(folder) || setenv("TIMEWHEEL_DIR", folder, true))
		abort();
}

static __attribute__((destructor)) void remove_folder(void)
{
	rmdir(folder);
}
