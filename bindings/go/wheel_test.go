// SPDX-License-Identifier: MIT

package timewheel

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"runtime/pprof"
	"strings"
	"testing"
	"time"
)

var onDevice = flag.Bool("device", false, "use private wheels in place of in-process ones")

var background = context.Background()

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect(t *testing.T, err, wanted error) {
	t.Helper()
	if !errors.Is(err, wanted) {
		t.Fatalf("got %v, not %v", err, wanted)
	}
}

func equal[T comparable](t *testing.T, found, wanted T) {
	t.Helper()
	if found != wanted {
		t.Fatalf("got %v, not %v", found, wanted)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func withDue(t *testing.T, w *Wheel, keys []string) *Wheel {
	t.Cleanup(func() { w.Close() })
	for _, key := range keys {
		expect(t, w.Set(Job{Key: key, At: time.Unix(1, 0)}), nil)
	}
	return w
}

func realWheel(t *testing.T, settings Settings, due ...string) *Wheel {
	if *onDevice {
		return withDue(t, must(Private(settings)), due)
	}
	return withDue(t, must(InProcess(settings)), due)
}

func manualWheel(t *testing.T, settings Settings, due ...string) *Wheel {
	return withDue(t, must(Manual(settings)), due)
}

func inGoroutine(function func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- function() }()
	return result
}

func stacks() string {
	var text strings.Builder
	must(0, pprof.Lookup("goroutine").WriteTo(&text, 2))
	return text.String()
}

func startWaiting(ctx context.Context, w *Wheel) <-chan error {
	result := inGoroutine(func() error { return errorOf(w.Next(ctx)) })
	for !strings.Contains(stacks(), "[IO wait") {
		time.Sleep(time.Millisecond)
	}
	return result
}

func TestEachReaderHasItsOwnContext(t *testing.T) {
	w := realWheel(t, Settings{})
	ctx, cancel := context.WithCancel(background)
	first := startWaiting(ctx, w)
	second := startWaiting(background, w)
	brief, stop := context.WithTimeout(background, 20*time.Millisecond)
	defer stop()
	expect(t, errorOf(w.Next(brief)), context.DeadlineExceeded)
	cancel()
	expect(t, <-first, context.Canceled)
	expect(t, w.Set(Job{Key: "a", Delay: 20 * time.Millisecond}), nil)
	expect(t, <-second, nil)
}

func TestAnEndedContextTakesNothing(t *testing.T) {
	w := manualWheel(t, Settings{}, "a")
	ctx, cancel := context.WithCancel(background)
	cancel()
	expect(t, errorOf(w.Next(ctx)), context.Canceled)
	equal(t, must(w.Status()).Due, 1)
}

func TestAdvanceWakesAReader(t *testing.T) {
	w := manualWheel(t, Settings{})
	for i := 0; i < 3; i++ {
		expect(t, w.Set(Job{Key: "a", Delay: time.Hour}), nil)
		reader := startWaiting(background, w)
		expect(t, w.Advance(time.Hour), nil)
		expect(t, <-reader, nil)
	}
}

func TestEachEventReachesOneOfManyReaders(t *testing.T) {
	const count = 1000
	w, keys := realWheel(t, Settings{}), make(chan string, count)
	for i := 0; i < 8; i++ {
		go func() {
			for {
				ctx, stop := context.WithTimeout(background, time.Millisecond)
				event, err := w.Next(ctx)
				stop()
				if err == nil {
					keys <- event.Key
				} else if errors.Is(err, ErrClosed) {
					return
				}
			}
		}()
	}
	for i := 0; i < count; i++ {
		expect(t, w.Set(Job{Key: fmt.Sprint("k", i), Delay: time.Duration(i) * 100_000}), nil)
	}
	seen := map[string]bool{}
	for i := 0; i < count; i++ {
		seen[<-keys] = true
	}
	equal(t, len(seen), count)
}

func TestCloseEndsCallsAndFreesDescriptors(t *testing.T) {
	// Readers of earlier tests may still be leaving, with their descriptors.
	for strings.Contains(stacks(), "(*Wheel).wait") {
		time.Sleep(time.Millisecond)
	}
	before := len(must(os.ReadDir("/proc/self/fd")))
	for i := 0; i < 20; i++ {
		w := realWheel(t, Settings{})
		results := []<-chan error{startWaiting(background, w), startWaiting(background, w),
			inGoroutine(func() (err error) {
				for err == nil {
					err = w.Set(Job{Key: "a", Delay: time.Hour})
				}
				return err
			})}
		other := inGoroutine(w.Close)
		expect(t, w.Close(), nil)
		expect(t, <-other, nil)
		for _, result := range results {
			expect(t, <-result, ErrClosed)
		}
	}
	equal(t, len(must(os.ReadDir("/proc/self/fd"))), before)
}

func TestBadArgumentsAreErrors(t *testing.T) {
	w := realWheel(t, Settings{})
	for _, c := range []struct {
		job    Job
		wanted error
	}{
		{Job{Key: "\xff"}, ErrInvalid},
		{Job{Key: strings.Repeat("k", 1<<20)}, ErrTooLong},
		{Job{Key: "a", Payload: make([]byte, 1<<20)}, ErrTooLong},
		{Job{Key: "a", Delay: -1}, ErrInvalid},
		{Job{Key: "a", Every: math.MaxInt64}, ErrRange},
		{Job{Key: "a", At: time.Now().AddDate(585, 0, 0)}, ErrRange}, // wraps to about now
		{Job{Key: "a", At: time.Now(), Delay: 1}, ErrInvalid},
		{Job{Key: "a", Cron: "@daily", Delay: 1}, ErrInvalid},
		{Job{Key: "a", Cron: "@daily\x00"}, ErrInvalid},
		{Job{Key: "a", Zone: "UTC"}, ErrInvalid},
	} {
		expect(t, w.Set(c.job), c.wanted)
	}
	equal(t, must(w.Status()).Set, 0)
	expect(t, errorOf(w.Poll(0)), ErrInvalid)
	expect(t, errorOf(w.Poll(math.MaxInt)), nil)
	expect(t, errorOf(InProcess(Settings{Lease: -1})), ErrInvalid)
	expect(t, errorOf(Open("a\x00b")), ErrInvalid)
	expect(t, w.Work(background, Worker{}), ErrInvalid)
	expect(t, new(Event).Ack(), ErrClosed)
	expect(t, errorOf(new(Wheel).Next(background)), ErrClosed)
}

func TestABatchSaysWhereItStopped(t *testing.T) {
	w, jobs := realWheel(t, Settings{}), make([]Job, 600)
	for i := range jobs {
		jobs[i] = Job{Key: fmt.Sprint("k", i), Delay: time.Hour}
	}
	for _, bad := range []Job{{Key: "bad", Delay: -1}, {Key: "bad", Cron: "@daily", Zone: "Mars"}} {
		jobs[300] = bad
		done, err := w.SetMany(jobs)
		equal(t, done, 300)
		equal(t, err.(*Error).Key, "bad")
		equal(t, strings.Contains(err.Error(), bad.Zone), true)
		equal(t, must(w.Status()).Pending, 300)
	}
	done, err := w.CancelMany([]string{"k0", "k1", "k599"}, IfExisting)
	equal(t, done, 2)
	expect(t, err, ErrNotFound)
}

func TestDeadlinesAreOnTheWallClock(t *testing.T) {
	noon := time.Date(2027, 3, 27, 12, 0, 0, 0, time.UTC)
	next := must(NextOccurrence("30 2 * * *", "Europe/Berlin", noon))
	equal(t, next.Sub(noon), 13*time.Hour)
	for _, clock := range []Clock{Monotonic, Realtime} {
		w := manualWheel(t, Settings{Clock: clock})
		expect(t, w.SetWallTime(noon), nil)
		must(w.SetMany([]Job{{Key: "a", At: next}, {Key: "b", Delay: 13 * time.Hour},
			{Key: "c", Cron: "30 2 * * *", Zone: "Europe/Berlin"}}))
		for _, key := range []string{"a", "b", "c"} {
			equal(t, must(w.Get(key)).Deadline.UTC(), next)
		}
		expect(t, w.Advance(48*time.Hour), nil)
		equal(t, must(w.Now()).Sub(noon), 48*time.Hour)
		for i := 0; i < 3; i++ {
			equal(t, must(w.Next(background)).Deadline.UTC(), next)
		}
	}
}

func TestAMissingWheelIsExplained(t *testing.T) {
	_, err := Open("no-such-wheel")
	expect(t, err, os.ErrNotExist)
	if text := err.Error(); !strings.Contains(text, "the module") &&
		!strings.Contains(text, "there is no wheel") {
		t.Fatal(text)
	}
}

func TestStatusShowsTheLimitsOfANewWheel(t *testing.T) {
	rate := Rate{5, 1500 * time.Millisecond}
	shown := must(manualWheel(t, Settings{Lease: time.Hour, Rate: rate, MaxRunning: 3}).Status()).Settings
	equal(t, shown.Rate, rate)
	equal(t, shown.MaxRunning, 3)
	expect(t, errorOf(InProcess(Settings{MaxRunning: 1})), ErrNoLease)
	expect(t, errorOf(InProcess(Settings{Rate: Rate{1, -time.Second}})), ErrInvalid)
}
