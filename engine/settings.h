/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A wheel's settings: their defaults and ranges. */
#ifndef TIMEWHEEL_SETTINGS_H
#define TIMEWHEEL_SETTINGS_H

#include "base.h"

int tw_settings_complete(struct timewheel_settings *settings);

#endif
