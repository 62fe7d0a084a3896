// SPDX-License-Identifier: MIT

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	timewheel "timewheel.invalid/timewheel.git/bindings/go"
)

// handlers do what bindings/tests/rig.py says.
type handlers struct {
	wheel  *timewheel.Wheel
	folder string
}

func (h handlers) note(words ...any) {
	notes, err := os.OpenFile(h.folder+"/notes", os.O_WRONLY|os.O_APPEND, 0)
	if errors.Is(err, os.ErrNotExist) {
		return // a handler that was left behind has outlasted its scenario
	} else if err != nil {
		log.Fatal(err)
	}
	defer notes.Close()
	fmt.Fprintln(notes, words...)
}

type unprintable struct{}

func (u unprintable) Error() string { panic(u) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (h handlers) awaitGate(told <-chan struct{}, key string) {
	for exists(h.folder) && !exists(h.folder+"/gate") {
		select {
		case <-told:
			h.note("told", key)
			return
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (h handlers) handle(ctx context.Context, event *timewheel.Event) (err error) {
	h.note("start", event.Key, event.Attempt)
	told := ctx.Done()
	switch string(event.Payload) {
	case "ok":
		return nil
	case "fail", "unfinished":
		return errors.New("failed")
	case "garbled":
		return errors.New("a\x00b\x80c" + strings.Repeat("é", 5000))
	case "unprintable":
		return unprintable{}
	case "crash":
		panic("crashed")
	case "block":
		time.Sleep(3 * time.Second) // no goroutine can hold up the others
		return nil
	case "deaf":
		told = nil
	case "bury":
		err = event.Bury()
	case "other":
		defer h.note("set", event.Key)
		return h.wheel.Set(timewheel.Job{Key: "other", Payload: []byte("ok")})
	case "again":
		err = h.wheel.Set(timewheel.Job{Key: event.Key, Payload: []byte("ok")})
		h.note("set", event.Key)
	}
	h.awaitGate(told, event.Key)
	return err
}

func (h handlers) byPrefix(prefixes []string) map[string]timewheel.Handler {
	all := map[string]timewheel.Handler{}
	for _, prefix := range prefixes {
		prefix := prefix
		all[prefix] = func(ctx context.Context, event *timewheel.Event) error {
			h.note("by", prefix, event.Key)
			return h.handle(ctx, event)
		}
	}
	return all
}

func (d *driver) work(r request) {
	h := handlers{d.wheel, r.Folder}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	worker := timewheel.Worker{Handler: h.handle, Concurrency: r.Concurrency,
		TimeLimit: r.TimeLimit.duration(), Grace: r.Grace.duration()}
	if r.Prefixes != nil {
		worker.Handler, worker.Handlers = nil, h.byPrefix(r.Prefixes)
	}
	go func() {
		err := h.wheel.Work(ctx, worker)
		stop()
		if err != nil {
			h.note("refused", err)
		} else {
			h.note("ended")
		}
	}()
}
