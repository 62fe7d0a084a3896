/* SPDX-License-Identifier: MIT */
/* A wheel's settings as config and status show them. */
#ifndef CLI_FORMATS_SETTINGS_H
#define CLI_FORMATS_SETTINGS_H

#include <timewheel.h>

#include "cli/formats/report.h"

/* Into @report, or without one as text. @tuning is left out if its max is 0. */
void show_settings(struct json_object *report, const struct timewheel_settings *settings,
		   const struct timewheel_tuning *tuning);

#endif
