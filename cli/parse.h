/* SPDX-License-Identifier: MIT */
/*
 * Numbers, durations and times as people write them. Each parser returns NULL,
 * or what is wrong, in words that follow the value: "'5' has no unit ...".
 */
#ifndef CLI_PARSE_H
#define CLI_PARSE_H

#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

const char *parse_number(const char *text, uint64_t *value);
const char *parse_duration(const char *text, uint64_t *ns);

/* A duration, or a time, for which it sets TIMEWHEEL_WALL_CLOCK in *@flags. */
const char *parse_when(const char *text, uint64_t *ns, uint16_t *flags);

#endif
