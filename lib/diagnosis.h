/* SPDX-License-Identifier: MIT */
/* The checks that timewheel_explain() and the command's doctor share. */
#ifndef LIB_DIAGNOSIS_H
#define LIB_DIAGNOSIS_H

#include <stdbool.h>

struct tw_findings {
	void (*show)(struct tw_findings *findings, const char *name, const char *cause,
		     const char *remedy);
	void *context;
	unsigned int count;
};

__attribute__((format(printf, 4, 5)))
void tw_say(struct tw_findings *findings, const char *name, const char *remedy,
	    const char *format, ...);
void tw_report_file(struct tw_findings *findings, const char *path, const char *name);

bool tw_container_has_only_named_wheels(void);
void tw_examine_device(struct tw_findings *findings);
void tw_examine_named_node(struct tw_findings *findings, const char *name);

#endif
