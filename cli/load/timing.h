/* SPDX-License-Identifier: MIT */
/* When a row is due: its time or rule, and the columns that bear on those. */
#ifndef CLI_LOAD_TIMING_H
#define CLI_LOAD_TIMING_H

#include "cli/load/sheet.h"

/* Fills in @request, which may then point into *@calendar, for timewheel_calendar_free(). */
bool read_timing(struct sheet *sheet, const struct row *row, struct timewheel_job_request *request,
		 struct timewheel_calendar **calendar, struct fault *fault);

#endif
