// SPDX-License-Identifier: MIT

package timewheel

import "timewheel.invalid/timewheel.git/bindings/go/internal/clib"

// Selection picks timers. The zero one has them all.
type Selection struct {
	Prefix string // of their keys
	State  State
}

func (s Selection) toLibrary(op string) (clib.Selection, error) {
	selection := clib.Selection{Prefix: s.Prefix}
	for number, state := range states {
		if state == s.State {
			selection.States = 1 << number
		}
	}
	if s.State != "" && selection.States == 0 {
		return selection, invalid(op, "", "a State is Pending, Due, Leased or Dead")
	}
	return selection, nil
}

// Count gives how many timers CancelAll would cancel; with the State Dead, ReviveAll revive.
func (w *Wheel) Count(selection Selection) (uint64, error) {
	return w.sweep("count", selection, clib.Wheel.Count)
}

// CancelAll cancels the timers that fit when their turn comes. It gives how many, also if it
// fails part way.
func (w *Wheel) CancelAll(selection Selection) (uint64, error) {
	return w.sweep("cancel", selection, clib.Wheel.CancelAll)
}

// ReviveAll is as CancelAll, but revives those that are dead, oldest first.
func (w *Wheel) ReviveAll(selection Selection) (uint64, error) {
	return w.sweep("revive", selection, clib.Wheel.ReviveAll)
}

func (w *Wheel) sweep(op string, s Selection, call func(clib.Wheel, clib.Selection, *uint64) error) (uint64, error) {
	selection, err := s.toLibrary(op)
	if err != nil {
		return 0, err
	}
	var total uint64
	err = w.call(op, "", func(l clib.Wheel) error {
		var count uint64
		err := call(l, selection, &count)
		if op == "count" {
			total = 0 // after a signal, it meets the same timers again
		}
		total += count
		return err
	})
	return total, err
}
