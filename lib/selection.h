/* SPDX-License-Identifier: MIT */
/* Inside the library: a struct timewheel_selection, which may be NULL, on its way to a wheel. */
#ifndef LIB_SELECTION_H
#define LIB_SELECTION_H

#include "backend.h"
#include "engine/base.h"

static inline bool tw_is_sound_selection(const struct timewheel_selection *selection)
{
	return !selection || !memchr_inv(selection->reserved, 0, sizeof(selection->reserved));
}

/* It saturates, for the wheel to refuse. */
static inline uint32_t tw_prefix_size(const struct timewheel_selection *selection)
{
	return selection->prefix ? strnlen(selection->prefix, TIMEWHEEL_KEY_MAX + 1) : 0;
}

#endif
