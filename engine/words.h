/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Numbers, durations and names, as the device, the library and the command all read them. */
#ifndef TIMEWHEEL_WORDS_H
#define TIMEWHEEL_WORDS_H

#include "base.h"

#define TW_NR_CLOCKS	3
#define TW_DIGITS_MAX	20

/* Plain digits that fit 64 bits. If not, *@value stays as it is. */
bool tw_parse_number(const char *text, size_t length, u64 *value);

/* The same, with no needless zero in front. */
static inline bool tw_key_is_number(const char *key, size_t length, u64 *id)
{
	return (length < 2 || *key != '0') && tw_parse_number(key, length, id);
}

/* Returns the end of the digits. It may overwrite all of TW_DIGITS_MAX bytes. */
char *tw_put_number(char *to, u64 value);

/*
 * Both round up, so as never to be early, and saturate, to be refused as too
 * far. A decimal is DIGITS[.DIGITS] of @unit. A duration is 0, or decimals with
 * units in any letter case.
 */
bool tw_parse_decimal(const char *text, size_t length, u64 unit, u64 *ns);
bool tw_parse_duration(const char *text, size_t length, u64 *ns);

const char *tw_clock_name(u32 clock);
const char *tw_keeper_name(u32 state);
bool tw_name_is_valid(const char *name);

#endif
