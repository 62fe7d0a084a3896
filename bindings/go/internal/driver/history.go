// SPDX-License-Identifier: MIT

package main

import (
	"context"
	"errors"
	"sync"
	"time"

	timewheel "timewheel.invalid/timewheel.git/bindings/go"
)

func ifKnown(span time.Duration) any {
	if span < 0 {
		return nil
	}
	return span.Milliseconds()
}

func showEntry(e timewheel.HistoryEntry) object {
	return object{"time": e.Time.UnixMilli(), "key": orNull(e.Key), "outcome": e.Outcome,
		"attempt": orNull(e.Attempt), "late": ifKnown(e.Late), "ran": ifKnown(e.Ran),
		"error": orNull(e.Error)}
}

func (d *driver) history(r request) (_ any, fault error) {
	entries := []object{}
	query := timewheel.HistoryQuery{Key: r.Key}
	if r.Since != 0 {
		query.Since = time.UnixMilli(r.Since)
	}
	d.wheel.History(context.Background(), query)(func(entry timewheel.HistoryEntry, err error) bool {
		entries, fault = append(entries, showEntry(entry)), err
		return true
	})
	return entries, fault
}

type follower struct {
	mutex   sync.Mutex
	entries []object
	ended   bool
	stop    context.CancelFunc
}

func follow(wheel *timewheel.Wheel) *follower {
	ctx, cancel := context.WithCancel(context.Background())
	f := &follower{entries: []object{}, stop: cancel}
	go wheel.History(ctx, timewheel.HistoryQuery{Follow: true})(f.take)
	return f
}

func (f *follower) take(entry timewheel.HistoryEntry, err error) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err == nil {
		f.entries = append(f.entries, showEntry(entry))
	}
	f.ended = errors.Is(err, context.Canceled) || errors.Is(err, timewheel.ErrClosed)
	return true
}

func (f *follower) show() object {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return object{"entries": f.entries, "ended": f.ended}
}
