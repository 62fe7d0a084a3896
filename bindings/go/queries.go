// SPDX-License-Identifier: MIT

package timewheel

import (
	"time"

	"timewheel.invalid/timewheel.git/bindings/go/internal/clib"
)

// State is where a timer is in its life.
type State string

const (
	Pending State = "pending" // waits for its deadline, or for a retry
	Due     State = "due"     // waits for a reader
	Leased  State = "leased"  // waits for that reader's answer
	Dead    State = "dead"    // waits to be revived, cancelled or replaced
)

var states = map[uint32]State{1: Pending, 2: Due, 3: Leased, 4: Dead}

// Timer is a timer as it was at one moment.
type Timer struct {
	Key      string
	Payload  []byte
	Data     uint64
	Deadline time.Time // of this occurrence
	Every    time.Duration
	Cron     string
	Zone     string
	State    State
	Attempt  uint32 // deliveries of this occurrence, an event's own included
	Failed   bool   // its last attempt was a failure; never set in an Event
	Error    string // why, if anybody said
}

// Failing tells whether the timer repeats, and its last attempt failed.
func (t Timer) Failing() bool { return t.Failed && (t.Every != 0 || t.Cron != "") }

// fetch gives jobs from the library, with their deadlines on the wall clock.
func (w *Wheel) fetch(op, key string, from func(clib.Wheel) ([]clib.Job, error)) ([]clib.Job, error) {
	var jobs []clib.Job
	err := w.call(op, key, func(l clib.Wheel) (err error) {
		jobs, err = from(l)
		w.putOnWallClock(jobs)
		return err
	})
	return jobs, err
}

// putOnWallClock is for a caller that has entered the wheel.
func (w *Wheel) putOnWallClock(jobs []clib.Job) {
	if len(jobs) == 0 || w.realtime {
		return
	}
	now := w.library.Time()
	offset := w.library.WallTime() - now
	for i := range jobs {
		if !jobs[i].OnWallClock {
			jobs[i].Deadline += offset
		}
	}
}

func timerOf(job clib.Job) Timer {
	return Timer{
		Key: job.Key, Payload: job.Payload, Data: job.Data, Deadline: time.Unix(0, job.Deadline),
		Every: time.Duration(job.Period), Cron: job.Cron, Zone: job.Zone,
		State: states[job.State], Attempt: job.Attempt, Failed: job.Failed, Error: job.Error,
	}
}

// Get gives the timer of a key, or ErrNotFound.
func (w *Wheel) Get(key string) (Timer, error) {
	jobs, err := w.fetch("get", key, func(l clib.Wheel) ([]clib.Job, error) { return l.Get(key) })
	if err != nil {
		return Timer{}, err
	}
	return timerOf(jobs[0]), nil
}

// Walk calls visit once for each timer that exists throughout, in no useful order,
// until that returns an error. The wheel may be used meanwhile.
func (w *Wheel) Walk(visit func(Timer) error) error { return w.WalkSelected(Selection{}, visit) }

// WalkSelected is Walk for some of the timers.
func (w *Wheel) WalkSelected(which Selection, visit func(Timer) error) error {
	selection, err := which.toLibrary("list")
	if err != nil {
		return err
	}
	var cursor uint64
	seen := map[string]bool{}
	for {
		jobs, err := w.fetch("list", "", func(l clib.Wheel) ([]clib.Job, error) {
			return l.List(selection, &cursor)
		})
		if len(jobs) == 0 {
			return err
		}
		for _, job := range jobs {
			if seen[job.Key] {
				continue
			}
			seen[job.Key] = true
			if err := visit(timerOf(job)); err != nil {
				return err
			}
		}
	}
}

// List gives all that Walk would visit.
func (w *Wheel) List() ([]Timer, error) { return w.ListSelected(Selection{}) }

// ListSelected is List for some of the timers.
func (w *Wheel) ListSelected(which Selection) (timers []Timer, err error) {
	err = w.WalkSelected(which, func(timer Timer) error {
		timers = append(timers, timer)
		return nil
	})
	return timers, err
}

// Status is a wheel at one moment.
type Status struct {
	Settings  Settings // with the defaults filled in
	Instance  uint64   // another value means another wheel, without the timers set before
	Paused    bool
	Throttled bool // an event waits for the Rate or MaxRunning
	Relayed   bool // the jobs are in PostgreSQL, and the figures are the whole queue's

	Pending, Due, Leased, Dead uint64        // timers in each State
	StoredBytes                uint64        // of keys and payloads
	OldestDue                  time.Duration // how long the next event has waited for a reader
	OldestRunning              time.Duration // how long ago the oldest running lease began
	Failing                    uint64        // timers that repeat, and whose last attempt failed

	Set, Cancelled, Delivered, Acked, Retried, Abandoned uint64 // totals
}

// Status gives the wheel's settings and counters.
func (w *Wheel) Status() (Status, error) {
	var s clib.Status
	err := w.call("status", "", func(l clib.Wheel) (err error) {
		s, err = l.Describe()
		return err
	})
	if err != nil {
		return Status{}, err
	}
	limits, err := w.limits()
	c := s.Settings
	return Status{
		Settings: Settings{
			Tick: time.Duration(c.Tick), Lease: time.Duration(c.Lease),
			Backoff: time.Duration(c.Backoff), BackoffMax: time.Duration(c.BackoffMax),
			Attempts: c.Attempts, Slots: c.Slots, Max: c.Max, MaxBytes: c.MaxBytes,
			Clock: Clock(c.Clock), Rate: limits.Rate, MaxRunning: limits.MaxRunning,
		},
		Instance: s.Instance, Paused: s.Paused, Throttled: s.Throttled, Relayed: s.Relayed,
		Pending: s.Pending, Due: s.Due, Leased: s.Leased, Dead: s.Dead,
		StoredBytes: s.StoredBytes, OldestDue: time.Duration(s.OldestDue),
		OldestRunning: time.Duration(s.OldestRunningMS) * time.Millisecond, Failing: s.Failing,
		Set: s.Set, Cancelled: s.Cancelled, Delivered: s.Delivered, Acked: s.Acked,
		Retried: s.Retried, Abandoned: s.Abandoned,
	}, err
}
