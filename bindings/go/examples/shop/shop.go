// SPDX-License-Identifier: MIT

package main

import (
	"context"
	"fmt"
	"time"

	timewheel "timewheel.invalid/timewheel.git/bindings/go"
)

var settings = timewheel.Settings{Lease: time.Second, Attempts: 3, Backoff: 100 * time.Millisecond}
var worker = timewheel.Worker{Handler: cancelOrder, Concurrency: 4, TimeLimit: time.Minute}

func place(wheel *timewheel.Wheel, uuid, kind string, payWithin time.Duration) error {
	return wheel.Set(timewheel.Job{Key: uuid, Delay: payWithin, Payload: []byte(kind)})
}

func cancelOrder(ctx context.Context, order *timewheel.Event) error {
	if kind := string(order.Payload); kind == "poison" || kind == "flaky" && order.Attempt < 3 {
		return fmt.Errorf("the %s order failed", kind)
	} else if kind == "slow" {
		time.Sleep(1500 * time.Millisecond) // longer than the lease
	}
	_, err := fmt.Printf("cancelled %s (%s) at attempt %d\n", order.Key, order.Payload, order.Attempt)
	return err
}
