/* SPDX-License-Identifier: MIT */
/*
 * Inside the library: a back end's calls as frames, which go by its TW_CONTROL_ASK. That is how
 * all calls reach a server, and how those that the module finds remote reach a relay.
 */
#ifndef LIB_FRAMES_H
#define LIB_FRAMES_H

#include "backend.h"
#include "protocol.h"

int tw_frames_submit(struct timewheel *wheel, const struct timewheel_keyed_request *requests,
		     size_t count);
int tw_frames_write(struct timewheel *wheel, const struct timewheel_request *requests,
		    size_t count);
int tw_frames_control(struct timewheel *wheel, unsigned int command, void *argument);

/* The caller makes the exchange, since a take may have to wait. The end returns @result. */
struct tw_fetch_call {
	struct tw_exchange exchange;
	struct timewheel_fetch fetch;
	char key[TIMEWHEEL_KEY_MAX + 1];
};

void tw_fetch_call_begin(struct tw_fetch_call *call, unsigned int command,
			 const struct timewheel_fetch *fetch);
int tw_fetch_call_end(const struct tw_fetch_call *call, struct timewheel_fetch *fetch, int result);

/*
 * For the other end: turns the request at @from back into one with addresses. Returns its
 * bytes, or 0 if it is malformed.
 */
size_t tw_unpack_request(const char *from, size_t size, struct timewheel_keyed_request *keyed);

#endif
