// SPDX-License-Identifier: MIT

package timewheel

import (
	"errors"
	"time"

	"timewheel.invalid/timewheel.git/bindings/go/internal/clib"
)

// Condition makes a request fail where it would replace a timer, or do nothing.
type Condition uint16

const (
	// IfNew makes a set give ErrExists if the key is in use.
	IfNew Condition = clib.New
	// IfExisting gives ErrNotFound for a missing timer or a stale receipt. A set or
	// a cancel gives ErrBusy if a reader has had the timer.
	IfExisting Condition = clib.Existing
)

func flagsOf(conditions []Condition) (flags uint16) {
	for _, condition := range conditions {
		flags |= uint16(condition)
	}
	return flags
}

// Job is a timer to set. It has at most one of Delay, At and Cron. With none it is due at
// once; or, with Every, in one period, and setting that period again leaves its time alone.
type Job struct {
	Key     string // 1 to 255 bytes of UTF-8, with no control character
	Payload []byte // up to 65,536 bytes
	Data    uint64

	Delay time.Duration
	At    time.Time     // follows the system clock
	Every time.Duration // the period, after Delay or At
	Cron  string        // a rule as in crontab(5)
	Zone  string        // of Cron, such as "Europe/Berlin"; by default the process's own

	If Condition
}

const negative = "a duration is negative"

func (job *Job) request() (clib.Request, error) {
	request := clib.Request{
		Op: clib.OpSet, Flags: uint16(job.If), Key: job.Key, Payload: job.Payload, Data: job.Data,
		When: uint64(job.Delay), Period: uint64(job.Every), Cron: job.Cron, Zone: job.Zone,
	}
	switch {
	case job.Delay < 0 || job.Every < 0:
		return request, invalid("set", job.Key, negative)
	case job.At.IsZero():
		if job.Delay == 0 && job.Every != 0 {
			request.Flags |= clib.DefaultDelay
		}
		return request, nil
	case job.Delay != 0:
		return request, invalid("set", job.Key, "give Delay or At, not both")
	case unixNanos(job.At) < 0:
		return request, invalid("set", job.Key, "At is before 1970")
	}
	request.When = uint64(unixNanos(job.At))
	request.Flags |= clib.WallClock
	return request, nil
}

// Set sets a timer, and replaces any of the same key.
func (w *Wheel) Set(job Job) error {
	_, err := w.SetMany([]Job{job})
	return err
}

// SetMany sets timers in order, many to a system call. It stops at the first that
// fails, and returns how many it set.
func (w *Wheel) SetMany(jobs []Job) (int, error) {
	return w.submitMany("set", len(jobs), func(i int) (clib.Request, error) {
		return jobs[i].request()
	})
}

// Cancel removes a timer. A missing one is an error only with IfExisting.
func (w *Wheel) Cancel(key string, conditions ...Condition) error {
	_, err := w.CancelMany([]string{key}, conditions...)
	return err
}

// CancelMany is to Cancel as SetMany is to Set.
func (w *Wheel) CancelMany(keys []string, conditions ...Condition) (int, error) {
	return w.submitMany("cancel", len(keys), func(i int) (clib.Request, error) {
		return clib.Request{Op: clib.OpCancel, Flags: flagsOf(conditions), Key: keys[i]}, nil
	})
}

// Revive makes a dead timer due again, from attempt 1.
func (w *Wheel) Revive(key string, conditions ...Condition) error {
	return w.submit("revive", clib.Request{Op: clib.OpRevive, Flags: flagsOf(conditions), Key: key})
}

// Move makes a timer due after a delay, and changes nothing else. It gives ErrRepeats for one
// that repeats, and ErrBusy for one that is leased or dead.
func (w *Wheel) Move(key string, delay time.Duration, conditions ...Condition) error {
	if delay < 0 {
		return invalid("move", key, negative)
	}
	return w.submit("move", clib.Request{
		Op: clib.OpMove, Flags: flagsOf(conditions), Key: key, When: uint64(delay),
	})
}

// MoveTo is Move with a time, which follows the system clock.
func (w *Wheel) MoveTo(key string, at time.Time, conditions ...Condition) error {
	if unixNanos(at) < 0 {
		return invalid("move", key, "the time is before 1970")
	}
	return w.submit("move", clib.Request{
		Op: clib.OpMove, Flags: flagsOf(conditions) | clib.WallClock, Key: key,
		When: uint64(unixNanos(at)),
	})
}

// RunNow makes a waiting timer due. One that repeats gets an extra run, and keeps its schedule.
func (w *Wheel) RunNow(key string, conditions ...Condition) error {
	return w.submit("run now", clib.Request{Op: clib.OpRunNow, Flags: flagsOf(conditions), Key: key})
}

// Pause holds back events until Resume. Requests work and leases run meanwhile.
func (w *Wheel) Pause() error { return w.submit("pause", clib.Request{Op: clib.OpPause}) }

// Resume ends a Pause.
func (w *Wheel) Resume() error { return w.submit("resume", clib.Request{Op: clib.OpResume}) }

// Clear removes every timer.
func (w *Wheel) Clear() error { return w.call("clear", "", clib.Wheel.Clear) }

func (w *Wheel) submit(op string, request clib.Request) error {
	_, err := w.submitBatch(op, []clib.Request{request})
	return err
}

// submitMany goes a batch at a time, which bounds the memory for copies of payloads.
func (w *Wheel) submitMany(op string, count int, at func(int) (clib.Request, error)) (int, error) {
	const batchSize = 256
	var batch []clib.Request
	for done := 0; ; batch = batch[:0] {
		var refusal error
		for refusal == nil && len(batch) < batchSize && done+len(batch) < count {
			var request clib.Request
			if request, refusal = at(done + len(batch)); refusal == nil {
				batch = append(batch, request)
			}
		}
		applied, err := w.submitBatch(op, batch)
		if done += applied; err != nil {
			return done, err
		} else if refusal != nil || done == count {
			return done, refusal
		}
	}
}

func (w *Wheel) submitBatch(op string, batch []clib.Request) (done int, err error) {
	err = w.call(op, "", func(l clib.Wheel) error {
		applied, err := l.Submit(batch[done:])
		done += applied
		return err
	})
	var refusal *Error
	if errors.As(err, &refusal) && done < len(batch) {
		request := &batch[done]
		refusal.Key = request.Key
		if refusal.Err == ErrInvalid && request.Cron != "" {
			_, refusal.Reason, _ = clib.CalendarNext(request.Cron, request.Zone, 0)
		}
	}
	return done, err
}

// NextOccurrence gives the first time after another that a Job's Cron and Zone name.
func NextOccurrence(cron, zone string, after time.Time) (time.Time, error) {
	if unixNanos(after) < 0 {
		return time.Time{}, invalid("calendar", "", "the time is before 1970")
	}
	next, reason, err := clib.CalendarNext(cron, zone, unixNanos(after))
	if err != nil {
		return time.Time{}, &Error{Op: "calendar", Reason: reason, Err: err}
	}
	return time.Unix(0, next).In(after.Location()), nil
}
