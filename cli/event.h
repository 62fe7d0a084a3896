/* SPDX-License-Identifier: MIT */
/* An event as watch shows it to people and programs. @clock is that of its wheel. */
#ifndef CLI_EVENT_H
#define CLI_EVENT_H

#include <timewheel.h>

/* For messages, and for g_free(). It has all but the payload. */
char *describe_event(const struct timewheel_job *job, unsigned int clock);
/* Follows a message that is the only trace of an event. */
void note_lost_payload(const struct timewheel_job *job);
/* So that no series ends in silence. */
void note_if_last(const struct timewheel_job *job);
/* What becomes of an event that nobody answers, in words that follow its description. */
const char *fate_of(const struct timewheel_job *job);

void print_event_json(const struct timewheel_job *job, unsigned int clock);
/* Ours, with the event added. For g_strfreev(). */
char **event_environment(const struct timewheel_job *job, unsigned int clock, const char *wheel);

#endif
