// SPDX-License-Identifier: MIT
// Runs: test on host; all on stock

package timewheel

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

var leased = Settings{Lease: time.Hour}

// start runs a worker, and gives the function that shuts it down.
func start(w *Wheel, worker Worker) (stop func(), result <-chan error) {
	ctx, cancel := context.WithCancel(background)
	return cancel, inGoroutine(func() error { return w.Work(ctx, worker) })
}

func TestEveryKindOfFailureIsRetried(t *testing.T) {
	w := manualWheel(t, Settings{Lease: time.Hour, Backoff: time.Second},
		"good", "error", "panic", "exit", "bury")
	var reports atomic.Int32
	expect(t, w.Drain(background, Worker{
		OnError: func(*Event, error) { reports.Add(1) },
		Handler: func(_ context.Context, event *Event) error {
			switch event.Key {
			case "error":
				return errors.New("failed")
			case "panic":
				panic("failed")
			case "exit":
				runtime.Goexit()
			case "bury":
				return event.Bury()
			}
			return nil
		},
	}), nil)
	s := must(w.Status())
	equal(t, [...]uint64{s.Acked, s.Retried, s.Pending, s.Dead}, [...]uint64{1, 3, 3, 1})
	equal(t, reports.Load(), 3)
}

func TestAWorkerTakesOnlyWhatItCanStartAndFinishesIt(t *testing.T) {
	w := realWheel(t, leased, "a", "b", "c", "d", "e")
	started, release := make(chan bool, 5), make(chan bool)
	stop, result := start(w, Worker{Concurrency: 2, Handler: func(ctx context.Context, _ *Event) error {
		started <- true
		<-release
		return ctx.Err()
	}})
	<-started
	<-started
	release <- true
	<-started
	time.Sleep(50 * time.Millisecond)
	stop()
	time.Sleep(50 * time.Millisecond)
	equal(t, len(result), 0)
	close(release)
	expect(t, <-result, nil)
	s := must(w.Status())
	equal(t, [...]uint64{s.Delivered, s.Acked, s.Due}, [...]uint64{3, 3, 2})
}

func TestAfterTheGraceWorkIsHandedBack(t *testing.T) {
	w, started := realWheel(t, Settings{Lease: time.Hour, Attempts: 1}, "a"), make(chan bool)
	stop, result := start(w, Worker{Grace: 1, Handler: func(ctx context.Context, _ *Event) error {
		close(started)
		<-ctx.Done()
		return ctx.Err()
	}})
	<-started
	stop()
	expect(t, <-result, nil)
	equal(t, must(w.Next(background)).Attempt, 1)
}

func TestALeaseOutlastsJumpsOfAManualClock(t *testing.T) {
	w := manualWheel(t, Settings{Lease: time.Minute, Attempts: 1}, "a")
	expect(t, w.Drain(background, Worker{Handler: func(context.Context, *Event) error {
		must(0, w.Advance(24*time.Hour))
		equal(t, must(w.Status()).Leased, 1)
		return nil
	}}), nil)
	equal(t, must(w.Status()).Acked, 1)
}

func TestTheTimeLimitIsTheContextsDeadline(t *testing.T) {
	w, reported := realWheel(t, leased, "a"), make(chan error, 2)
	expect(t, w.Drain(background, Worker{
		TimeLimit: 50 * time.Millisecond,
		OnError:   func(_ *Event, err error) { reported <- err },
		Handler: func(ctx context.Context, _ *Event) error {
			<-ctx.Done()
			expect(t, ctx.Err(), context.DeadlineExceeded)
			return nil
		},
	}), nil)
	equal(t, len(reported), 1)
	expect(t, <-reported, context.DeadlineExceeded)
	equal(t, must(w.Status()).Retried, 1)
}

func TestAWorkerEndsWithItsWheel(t *testing.T) {
	expect(t, realWheel(t, Settings{}).Work(background, Worker{
		Handler: func(context.Context, *Event) error { return nil },
	}), ErrNoLease)
	w := realWheel(t, leased, "a")
	expect(t, w.Work(background, Worker{
		OnError: func(_ *Event, err error) { t.Error(err) },
		Handler: func(context.Context, *Event) error { return w.Close() },
	}), ErrClosed)
}

func TestHandlersAreCheckedBeforeAnEventIsTaken(t *testing.T) {
	w := manualWheel(t, leased, "a")
	fine := func(context.Context, *Event) error { return nil }
	expect(t, w.Drain(background, Worker{Handlers: map[string]Handler{"a": fine, "b": nil}}), ErrInvalid)
	expect(t, w.Drain(background, Worker{Handler: fine, Handlers: map[string]Handler{"a": fine}}), ErrInvalid)
	equal(t, must(w.Status()).Delivered, 0)

	var reported error
	expect(t, w.Drain(background, Worker{Handlers: map[string]Handler{"b": fine},
		OnError: func(_ *Event, err error) { reported = err }}), nil)
	expect(t, reported, ErrNoHandler)
}

type unprintable struct{}

func (u unprintable) Error() string { panic(u) }

func TestAPanicWithNoTextIsRecorded(t *testing.T) {
	w := manualWheel(t, leased, "a")
	expect(t, w.Drain(background, Worker{OnError: func(*Event, error) {},
		Handler: func(context.Context, *Event) error { panic(unprintable{}) }}), nil)
	headline, calls, _ := strings.Cut(must(w.Get("a")).Error, "\n")
	equal(t, headline, "panic: timewheel.unprintable: (its message cannot be shown)")
	equal(t, strings.Contains(calls, "worker_test.go:"), true)
}
