// SPDX-License-Identifier: MIT

package timewheel

import (
	"context"
	"errors"
	"fmt"
	"log"
	"runtime/debug"
	"time"
)

// DefaultTimeLimit is for a Worker that gives none.
const DefaultTimeLimit = 10 * time.Minute

// Worker says how Work handles events. Its durations are real time, on a Manual wheel too.
type Worker struct {
	// Handler does the work. If it returns nil the event is acknowledged, and after an
	// error or a panic it is retried. It may answer the event itself instead.
	Handler func(ctx context.Context, event *Event) error

	// Concurrency is how many handlers may run at once; 1 by default.
	Concurrency int

	// TimeLimit is how long an event's lease is renewed. The handler's context ends then.
	TimeLimit time.Duration

	// Grace is how long handlers may go on after a shutdown. Then their contexts end, and
	// the event of one that fails is handed back, at no cost of an attempt. By default
	// they may go on until their TimeLimit.
	Grace time.Duration

	// OnError is told of a failed handler, renewal or answer, from many goroutines.
	// By default they go to the standard logger.
	OnError func(event *Event, err error)
}

// Work runs a handler for each event, and takes none that it cannot start at once.
// When ctx ends it waits for the handlers, and returns nil. If reading fails, as
// on a wheel that is closed or destroyed, it stops likewise and returns that error.
func (w *Wheel) Work(ctx context.Context, worker Worker) error {
	return w.work(ctx, worker, func(most int) ([]*Event, error) { return w.Read(ctx, most) })
}

// Drain is Work until nothing is due and no handler runs. It suits a Manual wheel.
func (w *Wheel) Drain(ctx context.Context, worker Worker) error {
	return w.work(ctx, worker, w.Poll)
}

// shift is one run of a Worker.
type shift struct {
	Worker
	lease    time.Duration
	handlers context.Context // ends with the grace
	running  int
	finished chan struct{}
}

// valuesOf is a context's values without its end.
type valuesOf struct{ context.Context }

func (valuesOf) Deadline() (time.Time, bool) { return time.Time{}, false }
func (valuesOf) Done() <-chan struct{}       { return nil }
func (valuesOf) Err() error                  { return nil }

func (worker Worker) withDefaults() Worker {
	if worker.Concurrency == 0 {
		worker.Concurrency = 1
	}
	if worker.TimeLimit == 0 {
		worker.TimeLimit = DefaultTimeLimit
	}
	if worker.OnError == nil {
		worker.OnError = func(event *Event, err error) {
			log.Printf("timewheel: %q, attempt %d: %v", event.Key, event.Attempt, err)
		}
	}
	return worker
}

func (w *Wheel) work(ctx context.Context, worker Worker, take func(int) ([]*Event, error)) error {
	if worker.Handler == nil || worker.Concurrency < 0 || worker.TimeLimit < 0 || worker.Grace < 0 {
		return invalid("work", "", "a Worker needs a Handler, and no negative number")
	}
	status, err := w.Status()
	if err != nil {
		return err
	}
	worker = worker.withDefaults()
	handlers, endHandlers := context.WithCancel(valuesOf{ctx})
	defer endHandlers()
	s := &shift{worker, status.Settings.Lease, handlers, 0, make(chan struct{}, worker.Concurrency)}

	err = s.dispatch(ctx, take)
	if worker.Grace > 0 {
		defer time.AfterFunc(worker.Grace, endHandlers).Stop()
	}
	for ; s.running > 0; s.running-- {
		<-s.finished
	}
	if err == ctx.Err() {
		return nil
	}
	return err
}

func (s *shift) dispatch(ctx context.Context, take func(int) ([]*Event, error)) error {
	for ctx.Err() == nil {
		for ; len(s.finished) > 0; s.running-- {
			<-s.finished
		}
		events, err := take(s.Concurrency - s.running)
		if err != nil || len(events)+s.running == 0 {
			return err
		}
		for _, event := range events {
			s.running++
			go s.handle(event)
		}
		if len(events) == 0 || s.running == s.Concurrency {
			select {
			case <-s.finished:
				s.running--
			case <-ctx.Done():
			}
		}
	}
	return ctx.Err()
}

func (s *shift) handle(event *Event) {
	defer func() { s.finished <- struct{}{} }()
	ctx, cancel := context.WithTimeout(s.handlers, s.TimeLimit)
	defer cancel()
	outcome := make(chan error, 1)
	go s.callHandler(ctx, event, outcome)

	err := s.renewUntil(event, outcome)
	handBack := err != nil && errors.Is(ctx.Err(), context.Canceled)
	if err != nil && !(handBack && event.Receipt != 0) {
		s.OnError(event, err)
	}
	switch {
	case event.Receipt == 0:
		return
	case err == nil:
		err = event.Ack()
	case handBack:
		err = event.Snooze(0)
	default:
		err = event.Retry()
	}
	if err != nil {
		s.OnError(event, err)
	}
}

func (s *shift) callHandler(ctx context.Context, event *Event, outcome chan<- error) {
	err := errors.New("the handler did not return") // as after runtime.Goexit
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
		outcome <- err
	}()
	err = s.Handler(ctx, event)
}

// renewUntil renews the lease within the time limit, and returns the handler's outcome.
func (s *shift) renewUntil(event *Event, outcome <-chan error) error {
	if s.lease == 0 {
		return <-outcome
	}
	start, renewal := time.Now(), time.NewTicker(s.lease/3)
	defer renewal.Stop()
	for {
		select {
		case err := <-outcome:
			return err
		case <-renewal.C:
		}
		if time.Since(start) >= s.TimeLimit {
			return <-outcome
		}
		if err := event.Extend(IfExisting); err != nil {
			if len(event.answered) == 0 {
				s.OnError(event, err)
			}
			return <-outcome
		}
	}
}
