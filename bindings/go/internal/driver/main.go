// SPDX-License-Identifier: MIT

// Driver runs the scenarios of bindings/tests: a JSON request a line, and an answer to each.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"math"
	"os"
	"strconv"
	"syscall"
	"time"

	timewheel "timewheel.invalid/timewheel.git/bindings/go"
)

type milliseconds float64

// It saturates, as a Duration cannot hold every number of a scenario.
func (ms milliseconds) duration() time.Duration {
	if ms >= math.MaxInt64/1e6 {
		return math.MaxInt64
	}
	whole, fraction := math.Modf(float64(ms))
	return time.Duration(whole)*time.Millisecond + time.Duration(fraction*1e6)
}

type request struct {
	Op, Kind, Name, Key, Cron, Zone    string
	Lease, Backoff, Every, Timeout, By milliseconds
	Delay, At                          *milliseconds
	Attempts                           uint32
	Max                                uint64
	Data                               uint64 `json:",string"`
	Payload                            []byte
	Realtime, Manual, New, Existing    bool
	Folder                             string
	Concurrency                        int
	Grace                              milliseconds
	TimeLimit                          milliseconds `json:"time_limit"`
	Jobs                               []request
	Error, Prefix, Rate                string
	State                              timewheel.State
	MaxRunning                         uint32 `json:"max_running"`
	Since                              int64
	Prefixes                           []string
	Changes                            map[string]any
}

type object = map[string]any

var errnoNames = map[syscall.Errno]string{
	syscall.ENOENT: "ENOENT", syscall.EEXIST: "EEXIST", syscall.EBUSY: "EBUSY",
	syscall.ENOSPC: "ENOSPC", syscall.EMSGSIZE: "EMSGSIZE", syscall.ERANGE: "ERANGE",
	syscall.EINVAL: "EINVAL", syscall.ENODEV: "ENODEV", syscall.EPERM: "EPERM",
	syscall.EACCES: "EACCES", syscall.EIO: "EIO", syscall.ENOLCK: "ENOLCK",
	syscall.EDOM: "EDOM", syscall.ENODATA: "ENODATA", syscall.ECONNREFUSED: "ECONNREFUSED",
	syscall.ENOTCONN: "ENOTCONN", syscall.EDEADLK: "EDEADLK",
}

func nameOf(err error) string {
	var errno syscall.Errno
	if errors.Is(err, timewheel.ErrClosed) {
		return "closed"
	} else if errors.As(err, &errno) && errnoNames[errno] != "" {
		return errnoNames[errno]
	}
	return err.Error()
}

func (r request) condition() (condition timewheel.Condition) {
	if r.New {
		condition |= timewheel.IfNew
	}
	if r.Existing {
		condition |= timewheel.IfExisting
	}
	return condition
}

func (r request) job() timewheel.Job {
	job := timewheel.Job{Key: r.Key, Payload: r.Payload, Data: r.Data, Every: r.Every.duration(),
		Cron: r.Cron, Zone: r.Zone, If: r.condition()}
	if r.Delay != nil {
		job.Delay = r.Delay.duration()
	}
	if r.At != nil {
		job.At = time.Unix(0, 0).Add(r.At.duration())
	}
	return job
}

func (r request) open() (*timewheel.Wheel, error) {
	settings := timewheel.Settings{Lease: r.Lease.duration(), Backoff: r.Backoff.duration(),
		Attempts: r.Attempts, Max: r.Max, Rate: rateOf(r.Rate), MaxRunning: r.MaxRunning}
	if r.Realtime {
		settings.Clock = timewheel.Realtime
	}
	switch {
	case r.Kind == "user":
		return timewheel.User()
	case r.Kind == "named":
		return timewheel.Open(r.Name)
	case r.Kind == "private":
		return timewheel.Private(settings)
	case r.Manual:
		return timewheel.Manual(settings)
	}
	return timewheel.InProcess(settings)
}

func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

func show(t timewheel.Timer) object {
	var why any
	if t.Failed {
		why = t.Error
	}
	return object{"key": t.Key, "payload": t.Payload, "state": t.State, "attempt": t.Attempt,
		"cron": orNull(t.Cron), "zone": orNull(t.Zone), "error": why, "failing": t.Failing()}
}

type driver struct {
	wheel    *timewheel.Wheel
	latest   map[string]*timewheel.Event
	follower *follower
}

func (d *driver) read(timeout time.Duration) (any, error) {
	const most = 100
	events, err := d.wheel.Poll(most)
	if events == nil && err == nil {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		if events, err = d.wheel.Read(ctx, most); err == ctx.Err() {
			err = nil
		}
	}
	all := []object{}
	for ; events != nil; events, err = d.wheel.Poll(most) {
		for _, e := range events {
			d.latest[e.Key] = e
			all = append(all, object{"key": e.Key, "payload": e.Payload, "count": e.Count,
				"data": strconv.FormatUint(e.Data, 10), "attempt": e.Attempt})
		}
	}
	return all, err
}

func (d *driver) answer(r request) error {
	event, condition := d.latest[r.Key], r.condition()
	switch {
	case event == nil:
		return errors.New("no event was read for that key")
	case r.Op == "ack":
		return event.Ack(condition)
	case r.Op == "bury" && r.Error != "":
		return event.BuryWithError(r.Error, condition)
	case r.Error != "" && r.Delay == nil:
		return event.RetryWithError(r.Error, condition)
	case r.Error != "":
		return event.RetryAfterWithError(r.Delay.duration(), r.Error, condition)
	case r.Op == "bury":
		return event.Bury(condition)
	case r.Op == "snooze":
		return event.Snooze(r.Delay.duration(), condition)
	case r.Op == "retry" && r.Delay == nil:
		return event.Retry(condition)
	case r.Op == "retry":
		return event.RetryAfter(r.Delay.duration(), condition)
	case r.Delay == nil:
		return event.Extend(condition)
	}
	return event.ExtendFor(r.Delay.duration(), condition)
}

func (d *driver) run(r request) (_ any, err error) {
	selection := timewheel.Selection{Prefix: r.Prefix, State: r.State}
	switch r.Op {
	case "open":
		d.wheel.Close()
		d.wheel, err = r.open()
	case "close":
		err = d.wheel.Close()
	case "set":
		err = d.wheel.Set(r.job())
	case "set_many":
		var jobs []timewheel.Job
		for _, each := range r.Jobs {
			jobs = append(jobs, each.job())
		}
		_, err = d.wheel.SetMany(jobs)
	case "cancel":
		err = d.wheel.Cancel(r.Key, r.condition())
	case "revive":
		err = d.wheel.Revive(r.Key, r.condition())
	case "ack", "bury", "retry", "extend", "snooze":
		err = d.answer(r)
	case "move":
		if r.At != nil {
			return nil, d.wheel.MoveTo(r.Key, r.job().At, r.condition())
		}
		err = d.wheel.Move(r.Key, r.Delay.duration(), r.condition())
	case "run_now":
		err = d.wheel.RunNow(r.Key, r.condition())
	case "count":
		return d.wheel.Count(selection)
	case "cancel_all":
		return d.wheel.CancelAll(selection)
	case "revive_all":
		return d.wheel.ReviveAll(selection)
	case "config":
		return d.config(r.Changes)
	case "history":
		return d.history(r)
	case "follow":
		d.follower = follow(d.wheel)
	case "followed":
		return d.follower.show(), nil
	case "unfollow":
		d.follower.stop()
	case "work":
		d.work(r)
	case "pause":
		err = d.wheel.Pause()
	case "resume":
		err = d.wheel.Resume()
	case "clear":
		err = d.wheel.Clear()
	case "sync":
		err = d.wheel.Sync(context.Background())
	case "advance":
		err = d.wheel.Advance(r.By.duration())
	case "set_wall_time":
		err = d.wheel.SetWallTime(r.job().At)
	case "read":
		return d.read(r.Timeout.duration())
	case "status":
		s, err := d.wheel.Status()
		return object{"pending": s.Pending, "due": s.Due, "leased": s.Leased, "dead": s.Dead,
			"paused": s.Paused, "failing": s.Failing, "throttled": s.Throttled,
			"relayed":        s.Relayed,
			"oldest_running": s.OldestRunning.Milliseconds()}, err
	case "get":
		timer, err := d.wheel.Get(r.Key)
		if errors.Is(err, timewheel.ErrNotFound) {
			return nil, nil
		}
		return show(timer), err
	case "list":
		all := []object{}
		timers, err := d.wheel.ListSelected(selection)
		for _, timer := range timers {
			all = append(all, show(timer))
		}
		return all, err
	default:
		err = errors.New("unknown op " + r.Op)
	}
	return nil, err
}

func main() {
	d := driver{latest: map[string]*timewheel.Event{}}
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var r request
		var answer object
		var wrongType *json.UnmarshalTypeError
		if err := in.Decode(&r); err == io.EOF {
			return
		} else if errors.As(err, &wrongType) {
			answer = object{"error": "invalid"} // in a program, the compiler refuses it
		} else if err != nil {
			log.Fatal(err)
		} else if value, err := d.run(r); err != nil {
			answer = object{"error": nameOf(err)}
		} else {
			answer = object{"ok": value}
		}
		if err := out.Encode(answer); err != nil {
			log.Fatal(err)
		}
	}
}
