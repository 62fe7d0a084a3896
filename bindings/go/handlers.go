// SPDX-License-Identifier: MIT

package timewheel

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"timewheel.invalid/timewheel.git/bindings/go/internal/clib"
)

// Handler does the work for an event. See Worker.
type Handler = func(ctx context.Context, event *Event) error

// ErrNoHandler is what OnError gets for a key that begins with none of the Handlers' prefixes.
var ErrNoHandler = errors.New(clib.NoHandler)

var errNoReturn = errors.New("the handler did not return") // as after runtime.Goexit

// routes finds the handler of a key.
type routes struct {
	prefixes clib.Prefixes
	handlers []Handler
}

func (worker Worker) routes() (routes, error) {
	var r routes
	handlers := worker.Handlers
	if (worker.Handler == nil) == (len(handlers) == 0) {
		return r, invalid("work", "", "a Worker needs either a Handler or some Handlers")
	} else if worker.Handler != nil {
		handlers = map[string]Handler{"": worker.Handler}
	}
	for prefix, handler := range handlers {
		if handler == nil {
			r.prefixes.Free()
			return routes{}, invalid("work", prefix, "the handler of that prefix is nil")
		}
		r.prefixes.Add(prefix)
		r.handlers = append(r.handlers, handler)
	}
	return r, nil
}

func (r routes) handlerOf(key string) Handler {
	if place := r.prefixes.Match(key); place >= 0 {
		return r.handlers[place]
	}
	return func(context.Context, *Event) error { return ErrNoHandler }
}

// textOf never panics, where fmt does if a method panics with a value whose own method does.
func textOf(value any) (text string) {
	defer func() {
		if recover() != nil {
			text = "(its message cannot be shown)"
		}
	}()
	return fmt.Sprint(value)
}

// describeError gives a handler's error as the job's.
func describeError(err error) string {
	if err == ErrNoHandler || err == errNoReturn {
		return err.Error()
	}
	return fmt.Sprintf("%T: %s", err, textOf(err))
}

// describePanic is for the deferred function that recovered the value. It adds as many of the
// handler's calls as fit, from the innermost out.
func describePanic(value any) string {
	const ownCalls = 3 // Callers, this and the deferred function
	text := fmt.Sprintf("panic: %T: %s", value, textOf(value))
	calls := make([]uintptr, 32)
	frames := runtime.CallersFrames(calls[:runtime.Callers(ownCalls, calls)])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.HasPrefix(frame.Function, "runtime.") {
			continue
		}
		line := fmt.Sprintf("\n    at %s (%s:%d)", frame.Function, frame.File, frame.Line)
		if len(text)+len(line) > clib.ErrorMax {
			break
		}
		text += line
	}
	return text
}
