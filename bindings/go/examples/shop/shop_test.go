// SPDX-License-Identifier: MIT

package main

import (
	"context"
	"testing"
	"time"

	timewheel "timewheel.invalid/timewheel.git/bindings/go"
)

func TestOnlyThePoisonOrderIsLeft(t *testing.T) {
	wheel := must(timewheel.Manual(settings))
	defer wheel.Close()
	for kind, uuid := range orders {
		must(0, place(wheel, uuid, kind, 30*time.Minute))
	}
	for minute := 1; minute <= 33; minute++ {
		must(0, wheel.Advance(time.Minute))
		must(0, wheel.Drain(context.Background(), worker))
		if minute < 30 && must(wheel.Status()).Delivered != 0 {
			t.Fatalf("an order was cancelled at minute %d", minute)
		}
	}
	left := must(wheel.List())
	if len(left) != 1 || left[0].Key != orders["poison"] || left[0].State != timewheel.Dead {
		t.Errorf("left: %+v", left)
	}
	if status := must(wheel.Status()); status.Acked != 3 || status.Delivered != 1+3+3+1 {
		t.Errorf("status: %+v", status)
	}
}
