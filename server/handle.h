/* SPDX-License-Identifier: MIT */
/* The back end of a handle on the server's own wheel. */
#ifndef SERVER_HANDLE_H
#define SERVER_HANDLE_H

#include "server/wheel.h"

/* It holds nothing, and so is never closed. */
void handle_init(struct handle *handle, struct served_wheel *served, s64 clock_offset);
/* A limit of 0 stays as it is. */
int handle_change_limits(struct handle *handle, uint64_t max, uint64_t max_bytes);
/* For a request that was refused before it got to the wheel. */
void handle_count_refusal(struct handle *handle);

#endif
