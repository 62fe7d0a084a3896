/* SPDX-License-Identifier: MIT */
/* A named wheel behind a Unix socket: the module's twin in user space. */
#ifndef SERVER_SERVER_H
#define SERVER_SERVER_H

#include "store/round.h"

/*
 * Runs until a signal or the wheel's end, and returns the exit status. It prints, and may exit.
 * @tuning is for a new wheel; one that is restored gets the stored one.
 * @keeper has claimed its file, and is freed; or it is NULL, for a wheel that is transient.
 */
int server_run(const char *socket, const struct timewheel_create *plan,
	       struct timewheel_tuning *tuning, struct keeper *keeper);

#endif
