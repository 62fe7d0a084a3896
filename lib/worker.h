/* SPDX-License-Identifier: MIT */
/*
 * For our own bindings: a thread that has done a job takes the next itself, and the thread
 * that waits for the worker's descriptor sleeps on.
 */
#ifndef TIMEWHEEL_WORKER_H
#define TIMEWHEEL_WORKER_H

#include "timewheel.h"

/* As timewheel_worker_finish() for a job that is done. One of the next two must follow. */
int tw_worker_finish_quietly(struct timewheel_worker *worker, uint64_t receipt);

/* As a step to run, or NULL. Other steps, errors and the end go to timewheel_worker_next(). */
const struct timewheel_job *tw_worker_fill_place(struct timewheel_worker *worker);

/* Leaves it to timewheel_worker_next() to take a job. */
void tw_worker_offer_place(struct timewheel_worker *worker);

#endif
