// SPDX-License-Identifier: MIT

package timewheel

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"os/signal"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	"timewheel.invalid/timewheel.git/bindings/go/internal/clib"
)

// For a Worker that gives none.
const (
	DefaultTimeLimit = time.Hour
	DefaultGrace     = 30 * time.Second
)

// Worker says how Work handles events. Its durations are real time, on a Manual wheel too.
type Worker struct {
	// Handler does the work, while the event's lease is renewed. If it returns nil the event
	// is acknowledged, and after any other end it is retried, with that as its Error. It may
	// answer the event itself instead.
	// Its context ends when it should stop, and its result is then ignored.
	Handler func(ctx context.Context, event *Event) error

	// Handlers, in place of Handler, has one for each prefix of a key, and the longest wins.
	// An event that matches none has failed, with ErrNoHandler.
	Handlers map[string]Handler

	// Concurrency is how many handlers may run at once; 1 by default.
	Concurrency int

	// TimeLimit is how long a handler may run. Then its attempt has failed.
	TimeLimit time.Duration

	// Grace is how long handlers may go on after a shutdown. Then their events are handed
	// back, at no cost of an attempt. A SIGTERM or SIGINT meanwhile ends it at once.
	Grace time.Duration

	// OnError is told of a failed handler or answer and of a lost lease, from many goroutines.
	// By default they go to the standard logger.
	OnError func(event *Event, err error)
}

// Work runs a handler for each event, and takes none that it cannot start at once.
// When ctx ends it lets the handlers finish, and returns nil. If reading fails, as
// on a wheel that is closed or destroyed, it stops likewise and returns that error.
// It gives ErrNoLease on a private or in-process wheel with no Lease.
func (w *Wheel) Work(ctx context.Context, worker Worker) error { return w.work(ctx, worker, false) }

// Drain is Work until nothing is due and no handler runs. It suits a Manual wheel.
func (w *Wheel) Drain(ctx context.Context, worker Worker) error { return w.work(ctx, worker, true) }

// shift is one run of a Worker. The C library has the rules and renews the leases, and
// one goroutine does what its steps say.
type shift struct {
	Worker
	wheel    *Wheel
	library  clib.Worker
	routes   routes
	handlers context.Context // ends with the shift
	runs     map[uint64]*run // by receipt
	ended    chan *run
	signals  chan os.Signal // only during the grace
	fault    error
}

// run is one call of the handler.
type run struct {
	event    *Event
	receipt  uint64
	cancel   context.CancelFunc
	failure  string      // empty unless the handler failed
	reported atomic.Bool // its end needs no further word
}

// valuesOf is a context's values without its end.
type valuesOf struct{ context.Context }

func (valuesOf) Deadline() (time.Time, bool) { return time.Time{}, false }
func (valuesOf) Done() <-chan struct{}       { return nil }
func (valuesOf) Err() error                  { return nil }

var stepErrors = map[int]Error{
	clib.StepCancelled: {Reason: "lost the lease, as the job was cancelled", Err: ErrNotFound},
	clib.StepLost:      {Reason: "lost the lease, which ran out", Err: ErrNotFound},
	clib.StepTimeLimit: {Reason: "passed the time limit", Err: context.DeadlineExceeded},
	clib.StepGiveUp:    {Reason: "the handler does not stop, and is left behind", Err: context.Canceled},
}

func (worker Worker) withDefaults() Worker {
	if worker.Concurrency == 0 {
		worker.Concurrency = 1
	} else if worker.Concurrency > math.MaxInt32 {
		worker.Concurrency = math.MaxInt32
	}
	if worker.TimeLimit == 0 {
		worker.TimeLimit = DefaultTimeLimit
	}
	if worker.Grace == 0 {
		worker.Grace = DefaultGrace
	}
	if worker.OnError == nil {
		worker.OnError = func(event *Event, err error) {
			log.Printf("timewheel: %q, attempt %d: %v", event.Key, event.Attempt, textOf(err))
		}
	}
	return worker
}

func (w *Wheel) work(ctx context.Context, worker Worker, untilIdle bool) error {
	if worker.Concurrency < 0 || worker.TimeLimit < 0 || worker.Grace < 0 {
		return invalid("work", "", "a Worker has no negative number")
	}
	routes, err := worker.routes()
	if err != nil {
		return err
	}
	defer routes.prefixes.Free()
	if !w.enter() {
		return failure("work", "", ErrClosed)
	}
	defer w.leave()
	worker = worker.withDefaults()
	library, err := w.library.NewWorker(clib.WorkerSettings{
		Concurrency: uint32(worker.Concurrency), TimeLimit: uint64(worker.TimeLimit),
		Grace: uint64(worker.Grace), UntilIdle: untilIdle,
	})
	if err != nil {
		return failure("work", "", err)
	}
	defer library.Free()
	poller, err := newPoller(library.FD())
	if err != nil {
		return failure("work", "", err)
	}
	defer poller.close()
	handlers, endHandlers := context.WithCancel(valuesOf{ctx})
	defer endHandlers()

	s := &shift{Worker: worker, wheel: w, library: library, routes: routes, handlers: handlers,
		runs: map[uint64]*run{}, ended: make(chan *run)}
	s.loop(ctx, poller.ready)
	return s.fault
}

func (s *shift) loop(ctx context.Context, ready <-chan struct{}) {
	defer func() { signal.Stop(s.signals) }()
	for s.takeSteps(ctx) {
		done, closed := ctx.Done(), s.wheel.closed
		if s.signals != nil {
			done, closed = nil, nil
		}
		select {
		case r := <-s.ended:
			s.finish(r, r.failure)
		case <-s.signals:
			s.library.StopNow()
		case <-done:
		case <-closed:
		case <-ready:
		}
	}
}

func (s *shift) stop(fault error) {
	if s.signals != nil {
		return
	}
	s.fault = failure("work", "", fault)
	s.signals = make(chan os.Signal, 1)
	s.library.Stop()
	// Listening for one that is ignored, as under nohup, would end that.
	for _, number := range []os.Signal{syscall.SIGTERM, syscall.SIGINT} {
		if len(s.runs) > 0 && !signal.Ignored(number) {
			signal.Notify(s.signals, number)
		}
	}
}

// takeSteps returns false once the worker has ended.
func (s *shift) takeSteps(ctx context.Context) bool {
	for {
		select {
		case <-ctx.Done():
			s.stop(nil)
		case <-s.wheel.closed:
			s.stop(ErrClosed)
		default:
		}
		switch step, err := s.library.Next(); {
		case err == syscall.EAGAIN:
			return true
		case err != nil:
			s.stop(err)
		case step.Kind == clib.StepEnd:
			return false
		case step.Kind == clib.StepRun:
			s.start(step.Job)
		default:
			s.interrupt(s.runs[step.Receipt], step.Kind)
		}
	}
}

func (s *shift) start(job clib.Job) {
	jobs := []clib.Job{job}
	s.wheel.putOnWallClock(jobs)
	ctx, cancel := context.WithTimeout(s.handlers, s.TimeLimit)
	r := &run{event: s.wheel.eventOf(jobs[0]), receipt: job.Receipt, cancel: cancel}
	s.runs[r.receipt] = r
	go s.callHandler(ctx, r, s.routes.handlerOf(job.Key))
}

func (s *shift) callHandler(ctx context.Context, r *run, handler Handler) {
	err := errNoReturn
	defer func() {
		if value := recover(); value != nil {
			r.failure = describePanic(value)
			err = fmt.Errorf("panic: %s\n%s", textOf(value), debug.Stack())
		} else if err != nil {
			r.failure = describeError(err)
		}
		if err != nil && !r.reported.Swap(true) {
			s.OnError(r.event, err)
		}
		select {
		case s.ended <- r:
		case <-s.handlers.Done():
		}
	}()
	// The context can reach its deadline just before the library does.
	if err = handler(ctx, r.event); err == nil {
		err = ctx.Err()
	}
}

func (s *shift) interrupt(r *run, kind int) {
	wasReported := r.reported.Swap(true)
	// At the time limit its own deadline ends the context, with the error that says so.
	if kind != clib.StepTimeLimit {
		r.cancel()
	}
	if err, ok := stepErrors[kind]; ok && !(wasReported && kind == clib.StepTimeLimit) {
		err.Op = "work"
		s.OnError(r.event, &err)
	}
	if kind == clib.StepGiveUp {
		s.finish(r, errNoReturn.Error())
	}
}

func (s *shift) answer(receipt uint64, why string) (fate int, err error) {
	if why != "" {
		return s.library.Fail(receipt, why)
	}
	return s.library.Finish(receipt, clib.Done)
}

// finish takes why the handler failed, which is empty if it did not.
func (s *shift) finish(r *run, why string) {
	r.cancel()
	delete(s.runs, r.receipt)
	if fate, err := s.answer(r.receipt, why); err != nil {
		s.OnError(r.event, failure("answer", r.event.Key, err))
	} else if fate == clib.Lost {
		s.OnError(r.event, &Error{Op: "work", Err: ErrNotFound,
			Reason: "lost the lease, so the result is ignored"})
	}
}
