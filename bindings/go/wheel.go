// SPDX-License-Identifier: MIT

// Package timewheel sets timers and handles delayed jobs on a timing wheel, which
// is in the kernel behind /dev/timewheel or in this process.
//
//	wheel, err := timewheel.Open("orders")
//	...
//	err = wheel.Set(timewheel.Job{Key: "order:1001", Delay: 30 * time.Minute})
//	err = wheel.Work(ctx, timewheel.Worker{Handler: cancelOrder, Concurrency: 8})
package timewheel

import (
	"context"
	"sync"
	"syscall"
	"time"

	"timewheel.invalid/timewheel.git/bindings/go/internal/clib"
)

// Clock is what a wheel's deadlines count.
type Clock uint32

const (
	Monotonic Clock = iota
	Boottime        // counts suspend
	Realtime        // as Monotonic, in this package
)

// Settings are those of a wheel. Zero asks for the default.
type Settings struct {
	Tick       time.Duration // deadlines are rounded up to this
	Lease      time.Duration // how long a reader has to answer an event
	Backoff    time.Duration // the wait after a first failure; it doubles with each
	BackoffMax time.Duration
	Attempts   uint32 // deliveries before a timer is dead
	Slots      uint32
	Max        uint64 // timers
	MaxBytes   uint64 // of keys and payloads
	Clock      Clock
	Rate       Rate   // of deliveries; no limit by default
	MaxRunning uint32 // leases at once; the same
}

// A negative duration becomes a huge one, which the library refuses.
func (s Settings) toLibrary() clib.Settings {
	return clib.Settings{
		Tick: uint64(s.Tick), Lease: uint64(s.Lease), Backoff: uint64(s.Backoff),
		BackoffMax: uint64(s.BackoffMax), Attempts: s.Attempts, Slots: s.Slots,
		Max: s.Max, MaxBytes: s.MaxBytes, Clock: uint32(s.Clock),
	}
}

// Wheel is an open wheel. Any goroutines may use it at once, and close it meanwhile.
type Wheel struct {
	library  clib.Wheel
	realtime bool
	waiting  chan struct{} // holds a token while a goroutine waits for events
	closed   chan struct{}
	syncing  sync.Mutex

	mutex    sync.Mutex
	open     bool
	calls    int // that are in the library; after Close, the last one frees the wheel
	nextSync *syncRound
}

// Access is what a named wheel is opened for.
type Access uint

const (
	Reading Access = clib.OpenRead  // events, Get, List and Status
	Writing Access = clib.OpenWrite // requests, the answers to events among them
)

// Open opens the named wheel /dev/timewheels/name.
func Open(name string) (*Wheel, error) { return OpenFor(name, Reading|Writing) }

// OpenFor is Open for one who may only read, or only write.
func OpenFor(name string, access Access) (*Wheel, error) {
	library, err := clib.OpenNamed(name, uint(access))
	if err != nil {
		return nil, &Error{Op: "open", Reason: clib.Explain(err, &name), Err: err}
	}
	return adopt(library, nil)
}

// User opens the user's own wheel, whose timers outlive the process. Only a Worker
// gets leases there.
func User() (*Wheel, error) { return adopt(clib.OpenUser()) }

// Private makes a wheel in the kernel that lasts until it is closed.
func Private(settings Settings) (*Wheel, error) {
	return settings.throttle(adopt(clib.OpenPrivate(settings.toLibrary())))
}

// InProcess is as Private, but needs no module.
func InProcess(settings Settings) (*Wheel, error) {
	return settings.throttle(adopt(clib.OpenInProcess(settings.toLibrary(), 0)))
}

// Manual is as InProcess, but only Advance makes time pass. It is for tests.
func Manual(settings Settings) (*Wheel, error) {
	return settings.throttle(adopt(clib.OpenInProcess(settings.toLibrary(), clib.ManualClock)))
}

func adopt(library clib.Wheel, err error) (*Wheel, error) {
	if err == ErrInvalid {
		return nil, invalid("open", "", "a setting is out of range, or needs a lease")
	} else if err != nil {
		return nil, &Error{Op: "open", Reason: clib.Explain(err, nil), Err: err}
	}
	return &Wheel{
		library:  library,
		realtime: Clock(library.Clock()) == Realtime,
		waiting:  make(chan struct{}, 1),
		closed:   make(chan struct{}),
		open:     true,
	}, nil
}

// Close ends every wait with ErrClosed. A private or in-process wheel's timers go with it.
// Closing again does nothing.
func (w *Wheel) Close() error {
	if !w.enter() {
		return nil
	}
	defer w.leave()
	w.mutex.Lock()
	first := w.open
	w.open = false
	w.mutex.Unlock()
	if first {
		close(w.closed)
	}
	return nil
}

func (w *Wheel) enter() bool {
	if w == nil {
		return false
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.open {
		w.calls++
	}
	return w.open
}

func (w *Wheel) leave() {
	w.mutex.Lock()
	w.calls--
	last := !w.open && w.calls == 0
	w.mutex.Unlock()
	if last {
		w.library.Close()
	}
}

// call is the one way into the library. It calls again after a signal.
func (w *Wheel) call(op, key string, function func(clib.Wheel) error) error {
	if !w.enter() {
		return failure(op, key, ErrClosed)
	}
	defer w.leave()
	for {
		if err := function(w.library); err != syscall.EINTR {
			return failure(op, key, err)
		}
	}
}

// syncRound is one call of the library, for all who asked before it began.
type syncRound struct {
	done chan struct{}
	err  error
}

// Sync waits until all that the wheel has done is on disk. It gives ErrInvalid if the
// wheel never had a keeper, and syscall.EIO if that is gone or failing.
func (w *Wheel) Sync(ctx context.Context) error {
	if !w.enter() {
		return failure("sync", "", ErrClosed)
	}
	defer w.leave()
	w.mutex.Lock()
	if w.nextSync == nil {
		w.nextSync = &syncRound{done: make(chan struct{})}
		go w.runSync(w.nextSync)
	}
	round := w.nextSync
	w.mutex.Unlock()

	select {
	case <-round.done:
		return round.err
	case <-w.closed:
		return failure("sync", "", ErrClosed)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A sync holds a thread and cannot be called off, so one runs at a time.
func (w *Wheel) runSync(round *syncRound) {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	w.mutex.Lock()
	w.nextSync = nil
	w.mutex.Unlock()
	round.err = w.call("sync", "", clib.Wheel.Sync)
	close(round.done)
}

// Advance moves the clock of a Manual wheel on.
func (w *Wheel) Advance(by time.Duration) error {
	if by < 0 {
		return invalid("advance", "", "time cannot go back")
	}
	return w.call("advance", "", func(l clib.Wheel) error { return l.Advance(uint64(by)) })
}

// SetWallTime steps the wall clock of a Manual wheel, either way. No time passes.
func (w *Wheel) SetWallTime(to time.Time) error {
	return w.call("set the wall time", "", func(l clib.Wheel) error {
		return l.SetWallTime(unixNanos(to))
	})
}

// Now is the wall time as the wheel has it. A Manual wheel starts at the real time.
func (w *Wheel) Now() (now time.Time, err error) {
	err = w.call("get the time", "", func(l clib.Wheel) error {
		now = time.Unix(0, l.WallTime())
		return nil
	})
	return now, err
}

// unixNanos saturates, where UnixNano would wrap around.
func unixNanos(t time.Time) int64 { return int64(t.Sub(time.Unix(0, 0))) }
