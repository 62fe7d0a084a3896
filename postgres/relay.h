/* SPDX-License-Identifier: MIT */
/* The command that carries a queue's jobs to a named wheel, and their fates back. */
#ifndef POSTGRES_RELAY_H
#define POSTGRES_RELAY_H

/* Returns the exit status. */
int run_relay(const char *queue, const char *wheel, unsigned int most_claims);

#endif
