// SPDX-License-Identifier: MIT

// Shop runs the shop of shop.go for a few seconds, in the process or on the named wheel given.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	timewheel "timewheel.invalid/timewheel.git/bindings/go"
)

var orders = map[string]string{
	"plain":  "0b0e5f0c-6d1c-4c57-9a39-1f6f4f0a8c11",
	"flaky":  "5a7d2c9e-3b44-4e0b-8f62-7c1d9e2b6a22",
	"poison": "9c3f8b1a-e257-4a6d-b0c4-2e8a5d7f1b33",
	"slow":   "d41e6a73-90f8-47c2-a5b9-6b3c0e9d4f44",
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	var wheel *timewheel.Wheel
	if len(os.Args) > 1 {
		wheel = must(timewheel.Open(os.Args[1]))
	} else {
		wheel = must(timewheel.InProcess(settings))
	}
	defer wheel.Close()
	for kind, uuid := range orders {
		must(0, place(wheel, uuid, kind, 100*time.Millisecond))
	}
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Second)
	defer stop()
	must(0, wheel.Work(ctx, worker))
	for _, order := range must(wheel.List()) {
		fmt.Printf("%s %s (%s)\n", order.State, order.Key, order.Payload)
	}
}
