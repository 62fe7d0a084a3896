// SPDX-License-Identifier: MIT

package clib

// #include <stdlib.h>
// #include <timewheel.h>
//
// static struct timewheel_worker_settings worker_defaults(void)
// {
// 	return (struct timewheel_worker_settings)TIMEWHEEL_WORKER_DEFAULTS;
// }
import "C"

import "unsafe"

// Waiter is a struct timewheel_waiter.
type Waiter struct{ c *C.struct_timewheel_waiter }

func (w Wheel) NewWaiter() (waiter Waiter, err error) {
	err = check(C.timewheel_waiter_new(&waiter.c, w.c))
	return waiter, err
}

func (w Waiter) Free()   { C.timewheel_waiter_free(w.c) }
func (w Waiter) Arm()    { C.timewheel_waiter_arm(w.c) }
func (w Waiter) FD() int { return int(C.timewheel_waiter_fd(w.c)) }

// The kinds of a Step, and outcomes.
const (
	StepEnd       = 0
	StepRun       = C.TIMEWHEEL_STEP_RUN
	StepCancelled = C.TIMEWHEEL_STEP_CANCELLED
	StepLost      = C.TIMEWHEEL_STEP_LOST
	StepTimeLimit = C.TIMEWHEEL_STEP_TIME_LIMIT
	StepGiveUp    = C.TIMEWHEEL_STEP_GIVE_UP

	Done = C.TIMEWHEEL_OUTCOME_DONE
	Lost = C.TIMEWHEEL_OUTCOME_LOST
)

// Worker is a struct timewheel_worker.
type Worker struct{ c *C.struct_timewheel_worker }

// WorkerSettings is a struct timewheel_worker_settings.
type WorkerSettings struct {
	Concurrency      uint32
	TimeLimit, Grace uint64
	UntilIdle        bool
}

// Step is a struct timewheel_step.
type Step struct {
	Kind    int
	Receipt uint64
	Job     Job
}

func (w Wheel) NewWorker(s WorkerSettings) (worker Worker, err error) {
	settings := C.worker_defaults()
	settings.concurrency = C.uint32_t(s.Concurrency)
	settings.time_limit_ns, settings.grace_ns = C.uint64_t(s.TimeLimit), C.uint64_t(s.Grace)
	if s.UntilIdle {
		settings.flags = C.TIMEWHEEL_WORKER_UNTIL_IDLE
	}
	err = check(C.timewheel_worker_new(&worker.c, w.c, &settings))
	return worker, err
}

func (w Worker) Free()    { C.timewheel_worker_free(w.c) }
func (w Worker) FD() int  { return int(C.timewheel_worker_fd(w.c)) }
func (w Worker) Stop()    { C.timewheel_worker_stop(w.c, 0) }
func (w Worker) StopNow() { C.timewheel_worker_stop(w.c, C.TIMEWHEEL_STOP_NOW) }

func (w Worker) Next() (Step, error) {
	var step C.struct_timewheel_step
	if result := C.timewheel_worker_next(w.c, &step); result < 1 {
		return Step{Kind: StepEnd}, check(result)
	}
	next := Step{Kind: int(step.kind), Receipt: uint64(step.receipt)}
	if step.job != nil {
		next.Job = copyJob(step.job)
	}
	return next, nil
}

// Finish returns what became of the job.
func (w Worker) Finish(receipt uint64, outcome int) (int, error) {
	result := C.timewheel_worker_finish(w.c, C.uint64_t(receipt), C.uint(outcome))
	return int(result), check(result)
}

// Fail is Finish for a handler that failed, and says why.
func (w Worker) Fail(receipt uint64, why string) (int, error) {
	result := C.timewheel_worker_fail(w.c, C.uint64_t(receipt), text(errorText(why)))
	return int(result), check(result)
}

// NoHandler is the error of a job whose key begins with none of a worker's prefixes.
const NoHandler = C.TIMEWHEEL_NO_HANDLER

// Prefixes are strings in C's memory.
type Prefixes []*C.char

func (p *Prefixes) Add(prefix string) { *p = append(*p, C.CString(withoutNUL(prefix))) }

func (p Prefixes) Free() {
	for _, prefix := range p {
		C.free(unsafe.Pointer(prefix))
	}
}

// Match gives the place of the longest that key begins with, or less than 0. There must be some.
func (p Prefixes) Match(key string) int {
	return int(C.timewheel_match_prefix(&p[0], C.size_t(len(p)), text(key)))
}
