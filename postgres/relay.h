/* SPDX-License-Identifier: MIT */
#ifndef POSTGRES_RELAY_H
#define POSTGRES_RELAY_H

#include "postgres/local.h"

/* The command. Returns its exit status. */
int run_relay(const char *queue, const char *wheel, unsigned int most_claims,
	      struct socket_access access);

#endif
