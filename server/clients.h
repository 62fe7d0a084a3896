/* SPDX-License-Identifier: MIT */
/* The server's loop: it moves bytes between sockets and sessions, and lets clients take turns. */
#ifndef SERVER_CLIENTS_H
#define SERVER_CLIENTS_H

#include "server/listener.h"
#include "server/wheel.h"

/* Serves until @stop is readable or the wheel is destroyed, and closes the listener. */
void serve_clients(struct served_wheel *served, struct listener *listener, int stop);

#endif
