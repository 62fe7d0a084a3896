// SPDX-License-Identifier: MIT

package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	timewheel "timewheel.invalid/timewheel.git/bindings/go"
)

var units = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour}

// What makes no sense becomes a Rate that the package must refuse.
func rateOf(text string) timewheel.Rate {
	if text == "" {
		return timewheel.Rate{}
	}
	digits, unit, _ := strings.Cut(text, "/")
	count, _ := strconv.ParseUint(digits, 10, 32)
	return timewheel.Rate{Count: uint32(count), Per: units[unit]}
}

func showRate(rate timewheel.Rate) any {
	for unit, per := range units {
		if per == rate.Per {
			return fmt.Sprintf("%d/%s", rate.Count, unit)
		}
	}
	return rate.Count
}

func (d *driver) config(asked map[string]any) (any, error) {
	var changes []timewheel.Change
	for name, value := range asked {
		number, _ := value.(float64)
		text, _ := value.(string)
		duration := milliseconds(number).duration()
		changes = append(changes, map[string]timewheel.Change{
			"lease":        timewheel.WithLease(duration),
			"attempts":     timewheel.WithAttempts(uint32(number)),
			"backoff":      timewheel.WithBackoff(duration),
			"backoff_max":  timewheel.WithBackoffMax(duration),
			"max":          timewheel.WithMax(uint64(number)),
			"max_bytes":    timewheel.WithMaxBytes(uint64(number)),
			"rate":         timewheel.WithRate(rateOf(text)),
			"max_running":  timewheel.WithMaxRunning(uint32(number)),
			"history":      timewheel.WithHistory(duration),
			"history_rows": timewheel.WithHistoryRows(uint64(number)),
		}[name])
	}
	c, err := d.wheel.Config(changes...)
	return object{"lease": c.Lease.Milliseconds(), "attempts": c.Attempts,
		"backoff": c.Backoff.Milliseconds(), "backoff_max": c.BackoffMax.Milliseconds(),
		"max": c.Max, "max_bytes": c.MaxBytes, "rate": showRate(c.Rate), "max_running": c.MaxRunning,
		"history": c.History.Milliseconds(), "history_rows": c.HistoryRows}, err
}
