/* SPDX-License-Identifier: MIT */
/* For the command, which links the library in; the shared library does not export it. */
#ifndef TIMEWHEEL_ADMIN_H
#define TIMEWHEEL_ADMIN_H

#include "timewheel.h"

/* As timewheel_create_named(), from all but the name of @create. */
int tw_create_named(const char *name, struct timewheel_create create);
/* As timewheel_describe(), but a relayed wheel gives what its relay last published. */
int tw_describe_as_published(struct timewheel *wheel, struct timewheel_status *status);
/* Returns once the relay has counted its queue and published that, or with why it has not. */
int tw_refresh_figures(struct timewheel *wheel);

#endif
