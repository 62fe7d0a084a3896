/* SPDX-License-Identifier: MIT */
/* A wheel's settings as config and status show them. */
#ifndef CLI_FORMATS_SETTINGS_H
#define CLI_FORMATS_SETTINGS_H

#include <timewheel.h>

#include "cli/formats/report.h"

/* Into @report, or without one as text. @tuning is left out if its max is 0. */
void show_settings(struct json_object *report, const struct timewheel_status *status,
		   const struct timewheel_tuning *tuning);
/* One line or member more, in the same way. */
void show_text(struct json_object *report, const char *name, const char *text);
void show_number(struct json_object *report, const char *name, uint64_t value);

#endif
