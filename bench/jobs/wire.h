/* SPDX-License-Identifier: MIT */
/*
 * The one connection, to a server or the device. All clients build and read their
 * text with these, which cost little beside printf() and scanf().
 */
#ifndef BENCH_WIRE_H
#define BENCH_WIRE_H

#include <string.h>
#include <sys/types.h>

#include "engine/words.h"

#define SOCKET_PATH	"/tmp/queue.socket"

extern char wire_output[];

/* Both lists end with NULL. A server is to listen at SOCKET_PATH. */
pid_t spawn(const char *const *command, const char *const *options);
void start_server(const char *const *command, const char *const *options);
void connect_to(const char *path);
void connect_to_server(void);
void stop_server(void);
void attach_wire(int descriptor);

/* Writes wire_output up to @end. */
void send_up_to(const char *end);

/* What these return lasts until the next send. A line's newline is still there. */
const char *receive_line(size_t *length);
const char *receive_bytes(size_t size);

/* For a line that begins with @prefix. Returns what follows that. */
const char *expect(const char *prefix);

static inline char *put(char *to, const char *text)
{
	return mempcpy(to, text, strlen(text));
}

#endif
