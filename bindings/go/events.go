// SPDX-License-Identifier: MIT

package timewheel

import (
	"context"
	"errors"
	"syscall"
	"time"

	"timewheel.invalid/timewheel.git/bindings/go/internal/clib"
)

// Event is a timer that has been delivered. On a wheel with a lease it comes again
// unless it is answered. Answering with a stale receipt is an error only with IfExisting.
// With no lease its job is gone, and Retry, Snooze and Bury give ErrNoLease.
type Event struct {
	Timer
	Count   uint64 // the occurrences that it stands for; over 1 if some were missed
	Receipt uint64 // 0 on a wheel with no lease

	wheel *Wheel
}

func (w *Wheel) eventOf(job clib.Job) *Event { return &Event{timerOf(job), job.Count, job.Receipt, w} }

// Poll takes up to most events that are due now, and does not wait. It may give fewer
// although there are more, but gives none only if there are none.
func (w *Wheel) Poll(most int) ([]*Event, error) {
	if most < 1 {
		return nil, invalid("read", "", "ask for at least one event")
	}
	jobs, err := w.fetch("read", "", func(l clib.Wheel) ([]clib.Job, error) { return l.Take(most) })
	if errors.Is(err, syscall.EAGAIN) {
		return nil, nil
	}
	var events []*Event
	for _, job := range jobs {
		events = append(events, w.eventOf(job))
	}
	return events, err
}

// Next waits for one event.
func (w *Wheel) Next(ctx context.Context) (*Event, error) {
	events, err := w.Read(ctx, 1)
	if err != nil {
		return nil, err
	}
	return events[0], nil
}

// Read waits for an event, and takes up to most. An error means that nothing was
// taken; that of the context is returned as it is.
func (w *Wheel) Read(ctx context.Context, most int) ([]*Event, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if events, err := w.Poll(most); events != nil || err != nil {
		return events, err
	}
	// A waiter may have a thread, so readers take turns.
	select {
	case w.waiting <- struct{}{}:
		defer func() { <-w.waiting }()
		return w.wait(ctx, most)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (w *Wheel) wait(ctx context.Context, most int) ([]*Event, error) {
	var waiter clib.Waiter
	if err := w.call("read", "", func(l clib.Wheel) (err error) {
		waiter, err = l.NewWaiter()
		return err
	}); err != nil {
		return nil, err
	}
	defer waiter.Free()
	poller, err := newPoller(waiter.FD())
	if err != nil {
		return nil, failure("read", "", err)
	}
	defer poller.close()
	for {
		waiter.Arm()
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-w.closed:
		case <-poller.ready:
		}
		if events, err := w.Poll(most); events != nil || err != nil {
			return events, err
		}
	}
}

// Ack says that the work is done.
func (e *Event) Ack(conditions ...Condition) error {
	return e.answer("ack", clib.OpAck, 0, flagsOf(conditions), "")
}

// Retry says that the work failed. The event comes again after the wheel's back-off.
func (e *Event) Retry(conditions ...Condition) error {
	return e.RetryWithError("", conditions...)
}

// RetryWithError is Retry, and says why. The timer keeps the first KiB as its Error.
func (e *Event) RetryWithError(why string, conditions ...Condition) error {
	return e.answer("retry", clib.OpRetry, 0, flagsOf(conditions)|clib.DefaultDelay, why)
}

// RetryAfter is Retry with a delay in place of the back-off.
func (e *Event) RetryAfter(delay time.Duration, conditions ...Condition) error {
	return e.RetryAfterWithError(delay, "", conditions...)
}

// RetryAfterWithError is RetryAfter, and says why.
func (e *Event) RetryAfterWithError(delay time.Duration, why string, conditions ...Condition) error {
	return e.answer("retry", clib.OpRetry, delay, flagsOf(conditions), why)
}

// Snooze is RetryAfter, but this delivery does not count as an attempt.
func (e *Event) Snooze(delay time.Duration, conditions ...Condition) error {
	return e.answer("snooze", clib.OpSnooze, delay, flagsOf(conditions), "")
}

// Bury says that the work is hopeless. The timer is dead now.
func (e *Event) Bury(conditions ...Condition) error {
	return e.BuryWithError("", conditions...)
}

// BuryWithError is Bury, and says why.
func (e *Event) BuryWithError(why string, conditions ...Condition) error {
	return e.answer("bury", clib.OpBury, 0, flagsOf(conditions), why)
}

// Extend makes the lease end one whole lease from now.
func (e *Event) Extend(conditions ...Condition) error {
	return e.answer("extend", clib.OpExtend, 0, flagsOf(conditions)|clib.DefaultDelay, "")
}

// ExtendFor makes the lease end that long from now.
func (e *Event) ExtendFor(delay time.Duration, conditions ...Condition) error {
	return e.answer("extend", clib.OpExtend, delay, flagsOf(conditions), "")
}

func (e *Event) answer(name string, op uint16, delay time.Duration, flags uint16, why string) error {
	if delay < 0 {
		return invalid(name, e.Key, negative)
	}
	return e.wheel.submit(name, clib.Request{
		Op: op, Flags: flags, Key: e.Key, When: uint64(delay), Data: e.Receipt, Error: why,
	})
}
