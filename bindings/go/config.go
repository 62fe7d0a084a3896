// SPDX-License-Identifier: MIT

package timewheel

import (
	"errors"
	"syscall"
	"time"

	"timewheel.invalid/timewheel.git/bindings/go/internal/clib"
)

// Rate allows at most Count deliveries in any stretch of Per, to all readers together.
// The zero Rate is no limit.
type Rate struct {
	Count uint32
	Per   time.Duration
}

// Config is the settings that can change while a wheel holds timers. Most are as in Settings.
type Config struct {
	Lease, Backoff, BackoffMax time.Duration
	Attempts                   uint32
	Max, MaxBytes              uint64
	Rate                       Rate
	MaxRunning                 uint32
	History                    time.Duration // how long a keeper remembers what became of jobs
	HistoryRows                uint64        // and for how many entries
}

// Change is a new value for one setting.
type Change func(*clib.Tuning)

// WithLease changes the lease. Those that run keep their ends.
func WithLease(value time.Duration) Change {
	return func(t *clib.Tuning) { t.Lease, t.Change = uint64(value), t.Change|clib.TuneLease }
}

// WithAttempts changes how many deliveries a timer has before it is dead.
func WithAttempts(value uint32) Change {
	return func(t *clib.Tuning) { t.Attempts, t.Change = value, t.Change|clib.TuneAttempts }
}

// WithBackoff changes the wait after a first failure.
func WithBackoff(value time.Duration) Change {
	return func(t *clib.Tuning) { t.Backoff, t.Change = uint64(value), t.Change|clib.TuneBackoff }
}

// WithBackoffMax changes the longest wait after a failure.
func WithBackoffMax(value time.Duration) Change {
	return func(t *clib.Tuning) { t.BackoffMax, t.Change = uint64(value), t.Change|clib.TuneBackoffMax }
}

// WithMax changes the limit on timers. What is held beyond it stays.
func WithMax(value uint64) Change {
	return func(t *clib.Tuning) { t.Max, t.Change = value, t.Change|clib.TuneMax }
}

// WithMaxBytes is WithMax for bytes.
func WithMaxBytes(value uint64) Change {
	return func(t *clib.Tuning) { t.MaxBytes, t.Change = value, t.Change|clib.TuneMaxBytes }
}

// WithMaxRunning limits the leases that run at once; 0 for no limit.
func WithMaxRunning(value uint32) Change {
	return func(t *clib.Tuning) { t.MaxRunning, t.Change = value, t.Change|clib.TuneMaxRunning }
}

// WithHistory changes how long history is kept; 0 for not at all.
func WithHistory(value time.Duration) Change {
	return func(t *clib.Tuning) { t.History, t.Change = uint64(value), t.Change|clib.TuneHistory }
}

// WithHistoryRows changes how many entries of history are kept.
func WithHistoryRows(value uint64) Change {
	return func(t *clib.Tuning) { t.HistoryRows, t.Change = value, t.Change|clib.TuneHistoryRows }
}

// WithRate limits deliveries.
func WithRate(value Rate) Change {
	return func(t *clib.Tuning) {
		t.Rate, t.RatePer, t.Change = value.Count, uint64(value.Per), t.Change|clib.TuneRate
	}
}

var configReasons = map[error]string{
	ErrInvalid: "a setting is out of range, or needs a lease",
	ErrNoLease: "MaxRunning needs a Lease",
	ErrBusy:    "this wheel can gain or lose its Lease only while it is empty",
	syscall.EPERM: "a user wheel's settings are fixed, and only root may change " +
		"a named wheel's Max and MaxBytes",
}

// Config makes all the changes or none, and gives the settings. With no change it only looks.
func (w *Wheel) Config(changes ...Change) (Config, error) {
	var asked, t clib.Tuning
	for _, change := range changes {
		change(&asked)
	}
	// The library would take it for no limit, which is the opposite.
	if asked.Rate == 0 && asked.RatePer != 0 {
		return Config{}, invalid("config", "", "a Rate needs a Count; Pause stops all deliveries")
	}
	err := w.call("config", "", func(l clib.Wheel) (err error) {
		t, err = l.Tune(asked)
		return err
	})
	return Config{
		Lease: time.Duration(t.Lease), Backoff: time.Duration(t.Backoff),
		BackoffMax: time.Duration(t.BackoffMax), Attempts: t.Attempts,
		Max: t.Max, MaxBytes: t.MaxBytes,
		Rate: Rate{t.Rate, time.Duration(t.RatePer)}, MaxRunning: t.MaxRunning,
		History: time.Duration(t.History), HistoryRows: t.HistoryRows,
	}, reworded(err, configReasons)
}

// throttle gives a new wheel the settings that the library does not take when it opens one.
func (s Settings) throttle(w *Wheel, err error) (*Wheel, error) {
	if err != nil || s.Rate == (Rate{}) && s.MaxRunning == 0 {
		return w, err
	}
	if _, err := w.Config(WithRate(s.Rate), WithMaxRunning(s.MaxRunning)); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// limits is Config for Status. A module that is too old for it has none.
func (w *Wheel) limits() (Config, error) {
	config, err := w.Config()
	if errors.Is(err, syscall.EOPNOTSUPP) {
		err = nil
	}
	return config, err
}
