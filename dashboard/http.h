/* SPDX-License-Identifier: MIT */
#ifndef DASHBOARD_HTTP_H
#define DASHBOARD_HTTP_H

#include "dashboard/guard.h"

/* Answers on a socket that listens, in threads of its own, until the program ends. */
void http_start(int listener, struct guard *guard);

#endif
