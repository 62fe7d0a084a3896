/* SPDX-License-Identifier: MIT */
/* A named wheel behind a Unix socket: the module's twin in user space. */
#ifndef SERVER_SERVER_H
#define SERVER_SERVER_H

#include "store/round.h"

/*
 * Runs until a signal or the wheel's end, and returns the exit status. It prints, and may exit.
 * @keeper has claimed its file, and is freed; or it is NULL, for a wheel that is transient.
 */
int server_run(const char *socket, const struct timewheel_create *plan, struct keeper *keeper);

#endif
