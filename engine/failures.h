/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Why a timer's last attempt failed. Few have such a text, so it lies apart from the timer. */
#ifndef TIMEWHEEL_FAILURES_H
#define TIMEWHEEL_FAILURES_H

#include "request.h"
#include "timer.h"

enum tw_fault {
	TW_NO_FAULT,
	TW_FAULT_UNTOLD,
	TW_FAULT_TOLD,		/* in a struct tw_error */
	TW_FAULT_NO_ROOM,	/* for what was told */
	TW_FAULT_RAN_OUT,
};

/* NULs follow it, up to timewheel_error_room(). */
struct tw_error_text {
	const char *text;
	u32 size;
};

void tw_error_trim(struct tw_error *error);
enum tw_fault tw_fault_in(const struct tw_request *request);
struct tw_error_text tw_fault_text(enum tw_fault fault, const struct tw_error *error);

/* It takes the error of @request, if that fits. With no @request, the lease has run out. */
void tw_failure_note(struct tw_engine *engine, struct tw_timer *timer, struct tw_request *request);
struct tw_error_text tw_failure_text(const struct tw_engine *engine, const struct tw_timer *timer);
void tw_failure_drop(struct tw_engine *engine, struct tw_timer *timer);
bool tw_failures_dismantle(struct tw_engine *engine);

static __always_inline bool tw_timer_has_failed(const struct tw_engine *engine,
						const struct tw_timer *timer)
{
	return unlikely(engine->failures) && timer->lease->fault;
}

static inline u32 tw_failure_stored_bytes(const struct tw_engine *engine,
					  const struct tw_timer *timer)
{
	bool is_told = tw_timer_has_failed(engine, timer) && timer->lease->fault == TW_FAULT_TOLD;

	return is_told ? tw_failure_text(engine, timer).size : 0;
}

/* This must come before a change to whether the timer repeats. */
static __always_inline void tw_failure_forget(struct tw_engine *engine, struct tw_timer *timer)
{
	if (tw_timer_has_failed(engine, timer))
		tw_failure_drop(engine, timer);
}

#endif
