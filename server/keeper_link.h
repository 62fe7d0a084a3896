/* SPDX-License-Identifier: MIT */
/* The keeper's calls on a served wheel. It runs in a thread of its own, and reads the spool. */
#ifndef SERVER_KEEPER_LINK_H
#define SERVER_KEEPER_LINK_H

#include "server/wheel.h"

/* As the ioctls. */
int keeper_link_follow(struct served_wheel *served, struct timewheel_follow *follow);
int keeper_link_read(struct served_wheel *served, struct timewheel_changes *changes);
int keeper_link_summarize(struct served_wheel *served, const struct timewheel_summary *summary);
int keeper_link_report(struct served_wheel *served, const struct timewheel_report *report);

/* For a timer that has just been restored. @end_ns is on the wall clock. */
void keeper_link_resume_lease(struct served_wheel *served, const char *key, uint64_t receipt,
			      int64_t end_ns);

#endif
