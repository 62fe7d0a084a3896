/* SPDX-License-Identifier: MIT */
/* Creating a served wheel, which only the command can do. The shared library exports neither. */
#ifndef LIB_LAUNCH_H
#define LIB_LAUNCH_H

#include "timewheel.h"

#define TW_MOST_OPTIONS	12

/* The options of "timewheel create" that ask for exactly some wheel. */
struct tw_options {
	char *words[TW_MOST_OPTIONS + 1];	/* ends in NULL */
	char text[TW_MOST_OPTIONS][48];
};

/* Returns -EINVAL if the settings or the mode are out of range. */
int tw_options_for(struct tw_options *options, const struct timewheel_create *create);
/* As TIMEWHEEL_IOC_CREATE. -ENOPKG: the command is not on the PATH. */
int tw_launch_server(const struct timewheel_create *create);

#endif
