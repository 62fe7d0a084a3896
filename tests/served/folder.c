// SPDX-License-Identifier: MIT
/* The program's TIMEWHEEL_DIR, which is emptied after each test. */
#include <glob.h>

#include "../harness/common.h"

static char folder[32];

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
