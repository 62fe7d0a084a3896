/* SPDX-License-Identifier: MIT */
/* A key or a payload. Any text passes for one, so nothing later would catch a misreading. */
#ifndef CLI_LOAD_FREE_TEXT_H
#define CLI_LOAD_FREE_TEXT_H

#include "cli/load/sheet.h"

/*
 * These fill in @request, and give what it points to in *@held, for g_free(). Or they
 * return what is wrong or in doubt, in words that follow the value.
 */
const char *read_key(const struct sheet *sheet, const struct row *row,
		     struct timewheel_job_request *request, char **held);
const char *read_payload(const struct sheet *sheet, const struct row *row,
			 struct timewheel_job_request *request, char **held);

#endif
