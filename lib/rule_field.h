/* SPDX-License-Identifier: MIT */
/* One field of a rule: a list of values and ranges, and in the two fields of days, more. */
#ifndef LIB_RULE_FIELD_H
#define LIB_RULE_FIELD_H

#include "lib/reason.h"
#include "lib/rule.h"

enum tw_field {
	TW_SECOND, TW_MINUTE, TW_HOUR, TW_DAY, TW_MONTH, TW_WEEKDAY, TW_YEAR, TW_NR_FIELDS
};

struct tw_span {
	const char *at, *end;
};

#define TW_QUOTED(span)	tw_excerpt((span).at, (span).end - (span).at).text

/* Ends @span at its first @separator, and returns the rest, whose .at is NULL if there is none. */
struct tw_span tw_cut(struct tw_span *span, char separator);

static inline bool tw_is_only(struct tw_span span, char character)
{
	return span.end - span.at == 1 && *span.at == character;
}

/* Adds the matches of @list to @rule. Returns 0, or -EINVAL and a @reason. */
int tw_rule_parse_field(struct tw_rule *rule, enum tw_field field, struct tw_span list,
			char *reason);
/* For a sound @list in a rule that Quartz could have read, where Sunday is 1 and not 0. */
int tw_rule_require_weekday_names(struct tw_span list, char *reason);

#endif
