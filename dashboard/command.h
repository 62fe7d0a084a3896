/* SPDX-License-Identifier: MIT */
/* The command knows which wheels there are and what is wrong with them, so it is asked. */
#ifndef DASHBOARD_COMMAND_H
#define DASHBOARD_COMMAND_H

#include "dashboard/call.h"

enum report { REPORT_WHEELS, REPORT_DOCTOR, NR_REPORTS };

/* What it printed with --json, up to two seconds ago. Else NULL, and an @error for g_free(). */
json *command_report(enum report report, char **error);

#endif
