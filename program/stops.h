/* SPDX-License-Identifier: MIT */
/* How a service hears that it should stop. */
#ifndef CLI_STOPS_H
#define CLI_STOPS_H

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "program/messages.h"

/* Returns a signalfd for SIGINT and SIGTERM. A reader of its log that has gone does not stop it. */
static inline int catch_stops(void)
{
	sigset_t stops;
	int fd;

	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigprocmask(SIG_BLOCK, &stops, NULL);
	signal(SIGPIPE, SIG_IGN);
	fd = signalfd(-1, &stops, SFD_CLOEXEC);
	if (fd < 0)
		check(-errno, "wait for signals");
	return fd;
}

#endif
