// SPDX-License-Identifier: MIT

package timewheel

import (
	"context"
	"errors"
	"syscall"
	"time"

	"timewheel.invalid/timewheel.git/bindings/go/internal/clib"
)

// Outcome is what became of an attempt or a job.
type Outcome string

const (
	OutcomeDone      Outcome = "done"
	OutcomeFailed    Outcome = "failed"
	OutcomeDead      Outcome = "dead"
	OutcomeCancelled Outcome = "cancelled"
	OutcomeGap       Outcome = "gap" // entries may be missing here; it has only a Time
)

var outcomes = map[uint32]Outcome{1: OutcomeDone, 2: OutcomeFailed, 3: OutcomeDead, 4: OutcomeCancelled}

// HistoryEntry is the end of one attempt or job.
type HistoryEntry struct {
	Time    time.Time
	Key     string
	Outcome Outcome
	Attempt uint32        // 0 if none was made
	Late    time.Duration // from the deadline to the delivery; negative if that is not known
	Ran     time.Duration // from the delivery on; the same
	Error   string
}

// HistoryQuery picks entries. The zero one has all that there are now.
type HistoryQuery struct {
	Key    string // only this job's, and the gaps
	Since  time.Time
	Follow bool // wait for more, also while the keeper or the server is away
}

const timeBetweenLooks = 250 * time.Millisecond

var historyReasons = map[error]string{
	syscall.ECONNREFUSED: "the wheel's keeper or server is not running, and that has the history",
}

// History yields what became of jobs, oldest first. An error comes last; that is how following
// ends, with the context's or ErrClosed. From Go 1.23 on, range takes the result.
func (w *Wheel) History(ctx context.Context, query HistoryQuery) func(yield func(HistoryEntry, error) bool) {
	return func(yield func(HistoryEntry, error) bool) {
		var cursor uint64
		for {
			page, err := w.nextEntries(ctx, query, &cursor)
			if err != nil {
				yield(HistoryEntry{}, err)
			}
			if len(page) == 0 {
				return
			}
			for _, entry := range page {
				if !yield(entryOf(entry), nil) {
					return
				}
			}
		}
	}
}

func entryOf(e clib.HistoryEntry) HistoryEntry {
	outcome, ok := outcomes[e.Outcome]
	if !ok {
		outcome = OutcomeGap
	}
	return HistoryEntry{
		Time: time.Unix(0, e.Time), Key: e.Key, Outcome: outcome, Attempt: e.Attempt,
		Late: time.Duration(e.Late), Ran: time.Duration(e.Ran), Error: e.Error,
	}
}

// nextEntries gives none only with an error, or at the end of a history that is not followed.
func (w *Wheel) nextEntries(ctx context.Context, query HistoryQuery, cursor *uint64) ([]clib.HistoryEntry, error) {
	for {
		page, err := w.askKeeper(ctx, query, cursor)
		var errno syscall.Errno
		isAway := errors.As(err, &errno) && clib.IsAway(errno)
		if !query.Follow || len(page) > 0 || err != nil && !isAway {
			return page, reworded(err, historyReasons)
		}
		select {
		case <-time.After(timeBetweenLooks):
		case <-ctx.Done():
		case <-w.closed:
		}
	}
}

// A question cannot be called off, so it has a goroutine that can be left behind.
func (w *Wheel) askKeeper(ctx context.Context, query HistoryQuery, cursor *uint64) ([]clib.HistoryEntry, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if !w.enter() {
		return nil, failure("history", query.Key, ErrClosed)
	}
	defer w.leave()
	since := unixNanos(query.Since)
	if since < 0 {
		since = 0
	}
	var page []clib.HistoryEntry
	answered := make(chan error, 1)
	go func() {
		answered <- w.call("history", query.Key, func(l clib.Wheel) (err error) {
			page, err = l.History(query.Key, since, cursor)
			return err
		})
	}()
	select {
	case err := <-answered:
		return page, err
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-w.closed:
		return nil, failure("history", query.Key, ErrClosed)
	}
}
