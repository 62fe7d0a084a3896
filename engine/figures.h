/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A wheel's settings and counters by name and as text, which is how sysfs shows them. */
#ifndef TIMEWHEEL_FIGURES_H
#define TIMEWHEEL_FIGURES_H

#include "state.h"

#define TW_NR_FIGURES		38
#define TW_FIGURE_SIZE		24
#define TW_LATENESS_TEXT_SIZE	((TW_LATENESS_BUCKETS + 1) * 2 * TW_FIGURE_SIZE)

struct tw_figure {
	const char *name;
	size_t offset;	/* in struct timewheel_status */
	u32 flag;	/* that it shows, if it is one of the flags */
};

extern const struct tw_figure tw_figures[];

void tw_figure_format(const struct tw_figure *figure, const struct timewheel_status *status,
		      char value[TW_FIGURE_SIZE]);
void tw_lateness_format(const struct tw_lateness *lateness, char text[TW_LATENESS_TEXT_SIZE]);

#endif
