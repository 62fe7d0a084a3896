// SPDX-License-Identifier: MIT

package clib

// #include <timewheel.h>
import "C"

// The bits of Tuning.Change.
const (
	TuneLease       = C.TIMEWHEEL_TUNE_LEASE
	TuneAttempts    = C.TIMEWHEEL_TUNE_ATTEMPTS
	TuneBackoff     = C.TIMEWHEEL_TUNE_BACKOFF
	TuneBackoffMax  = C.TIMEWHEEL_TUNE_BACKOFF_MAX
	TuneMax         = C.TIMEWHEEL_TUNE_MAX
	TuneMaxBytes    = C.TIMEWHEEL_TUNE_MAX_BYTES
	TuneMaxRunning  = C.TIMEWHEEL_TUNE_MAX_RUNNING
	TuneRate        = C.TIMEWHEEL_TUNE_RATE
	TuneHistory     = C.TIMEWHEEL_TUNE_HISTORY
	TuneHistoryRows = C.TIMEWHEEL_TUNE_HISTORY_ROWS
)

// Tuning is a struct timewheel_tuning.
type Tuning struct {
	Change, Attempts, MaxRunning, Rate                                       uint32
	Lease, Backoff, BackoffMax, Max, MaxBytes, RatePer, History, HistoryRows uint64
}

func (w Wheel) Tune(t Tuning) (Tuning, error) {
	c := C.struct_timewheel_tuning{
		change: C.__u32(t.Change), attempts: C.__u32(t.Attempts), lease_ns: C.__u64(t.Lease),
		backoff_ns: C.__u64(t.Backoff), backoff_max_ns: C.__u64(t.BackoffMax),
		max: C.__u64(t.Max), max_bytes: C.__u64(t.MaxBytes), max_running: C.__u32(t.MaxRunning),
		rate: C.__u32(t.Rate), rate_ns: C.__u64(t.RatePer),
		history_ns: C.__u64(t.History), history_rows: C.__u64(t.HistoryRows),
	}
	if err := check(C.timewheel_tune(w.c, &c)); err != nil {
		return Tuning{}, err
	}
	return Tuning{
		Attempts: uint32(c.attempts), Lease: uint64(c.lease_ns),
		Backoff: uint64(c.backoff_ns), BackoffMax: uint64(c.backoff_max_ns),
		Max: uint64(c.max), MaxBytes: uint64(c.max_bytes), MaxRunning: uint32(c.max_running),
		Rate: uint32(c.rate), RatePer: uint64(c.rate_ns),
		History: uint64(c.history_ns), HistoryRows: uint64(c.history_rows),
	}, nil
}
