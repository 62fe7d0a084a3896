/* SPDX-License-Identifier: MIT */
/* Values on the command line. A bad one ends the program; @what names it in the message. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include <stdint.h>

#include "cli/formats/times.h"
#include "cli/formats/zones.h"
#include "cli/options.h"

uint64_t number_from(const char *what, const char *text);
uint64_t duration_from(const char *what, const char *text);
/* From 1 to @most. */
uint64_t count_from(const char *what, const char *text, uint64_t most);
/* From 0 to @most. */
uint64_t limit_from(const char *what, const char *text, uint64_t most);
const char *key_from(const char *text);
/* --zone, unchecked; NULL for the caller's own. */
const char *zone_name_from(const struct invocation *call);
/* The zone in which to show times, for tw_zone_put(); NULL without --zone. */
struct tw_zone *shown_zone_from(const struct invocation *call);
struct date_orders date_orders_from(const struct invocation *call);
/* From --zone, --time-unit, --date-order and --after. */
struct time_rules time_rules_from(const struct invocation *call);
uint32_t uid_from(const char *name);
uint32_t gid_from(const char *name);
void check_name(const char *name);

#endif
