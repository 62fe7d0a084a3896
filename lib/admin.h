/* SPDX-License-Identifier: MIT */
/* For the command, which links the library in; the shared library does not export it. */
#ifndef TIMEWHEEL_ADMIN_H
#define TIMEWHEEL_ADMIN_H

#include "timewheel.h"

/* As timewheel_create_named(), from all but the name of @create. */
int tw_create_named(const char *name, struct timewheel_create create);

#endif
