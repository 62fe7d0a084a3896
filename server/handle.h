/* SPDX-License-Identifier: MIT */
/* The back end of a handle on the server's own wheel. */
#ifndef SERVER_HANDLE_H
#define SERVER_HANDLE_H

#include "server/wheel.h"

/* It is never closed, but any question must be withdrawn. */
void handle_init(struct handle *handle, struct served_wheel *served, s64 clock_offset);
/* For a request that was refused before it got to the wheel. */
void handle_count_refusal(struct handle *handle);

#endif
