// SPDX-License-Identifier: MIT

// Package clib is libtimewheel, compiled from its sources, with Go's types. Its
// errors are of type syscall.Errno.
package clib

//go:generate ./generate

/*
#cgo CFLAGS: -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64
#cgo CFLAGS: -I${SRCDIR}/../../../.. -I${SRCDIR}/../../../../lib -I${SRCDIR}/../../../../include/uapi
#cgo CFLAGS: -I/usr/include/glib-2.0 -I/usr/lib64/glib-2.0/include -I/usr/lib/glib-2.0/include
#cgo amd64 CFLAGS: -I/usr/lib/x86_64-linux-gnu/glib-2.0/include
#cgo arm64 CFLAGS: -I/usr/lib/aarch64-linux-gnu/glib-2.0/include
#cgo arm CFLAGS: -I/usr/lib/arm-linux-gnueabihf/glib-2.0/include
#cgo LDFLAGS: -lglib-2.0

// Not through pkg-config, whose failure would name nothing that can be installed.
#if !__has_include(<glibconfig.h>)
#error "timewheel needs GLib: install libglib2.0-dev (Debian, Ubuntu) or glib2-devel (Fedora), or add `pkg-config --cflags glib-2.0` to CGO_CFLAGS"
#endif
#include <stdlib.h>
#include <timewheel.h>
#include "served.h"
*/
import "C"

import (
	"strings"
	"syscall"
	"unsafe"
)

// Flags for opening. Every wheel is opened non-blocking.
const (
	OpenRead    = C.TIMEWHEEL_OPEN_READ
	OpenWrite   = C.TIMEWHEEL_OPEN_WRITE
	ManualClock = C.TIMEWHEEL_OPEN_MANUAL_CLOCK
	nonblock    = C.TIMEWHEEL_OPEN_NONBLOCK
)

// Wheel is a struct timewheel.
type Wheel struct{ c *C.struct_timewheel }

// Settings is a struct timewheel_settings.
type Settings struct {
	Tick, Lease, Backoff, BackoffMax, Max, MaxBytes uint64
	Slots, Clock, Attempts                          uint32
}

// Status is the part of a struct timewheel_status that the package shows.
type Status struct {
	Settings                                                     Settings
	Instance, Pending, Due, Leased, Dead, StoredBytes, OldestDue uint64
	Set, Cancelled, Delivered, Acked, Retried, Abandoned         uint64
	Failing, OldestRunningMS                                     uint64
	Paused, Throttled, Relayed                                   bool
}

func check(result C.int) error {
	if result < 0 {
		return syscall.Errno(-result)
	}
	return nil
}

// text gives s as a C string in Go's memory. A NUL would cut it short, so it
// becomes another control character, which the library refuses.
func text(s string) *C.char {
	bytes := append([]byte(withoutNUL(s)), 0)
	return (*C.char)(unsafe.Pointer(&bytes[0]))
}

func withoutNUL(s string) string { return strings.ReplaceAll(s, "\x00", "\x01") }

func (s Settings) toC() *C.struct_timewheel_settings {
	return &C.struct_timewheel_settings{
		tick_ns: C.__u64(s.Tick), lease_ns: C.__u64(s.Lease),
		backoff_ns: C.__u64(s.Backoff), backoff_max_ns: C.__u64(s.BackoffMax),
		max: C.__u64(s.Max), max_bytes: C.__u64(s.MaxBytes),
		slots: C.__u32(s.Slots), clock: C.__u32(s.Clock), attempts: C.__u32(s.Attempts),
	}
}

func OpenPrivate(settings Settings) (w Wheel, err error) {
	err = check(C.timewheel_open_private(&w.c, settings.toC(), nonblock))
	return w, err
}

func OpenUser() (w Wheel, err error) {
	err = check(C.timewheel_open_user(&w.c, OpenRead|OpenWrite|nonblock))
	return w, err
}

func OpenNamed(name string, flags uint) (w Wheel, err error) {
	err = check(C.timewheel_open_named(&w.c, text(name), C.uint(flags)|nonblock))
	return w, err
}

func OpenInProcess(settings Settings, flags uint) (w Wheel, err error) {
	err = check(C.timewheel_open_in_process(&w.c, settings.toC(), C.uint(flags)|nonblock))
	return w, err
}

// Explain words an error from opening the named wheel, or with nil the device.
func Explain(err error, name *string) string {
	var reason [C.TIMEWHEEL_REASON_SIZE]C.char
	var cName *C.char
	if name != nil {
		cName = text(*name)
	}
	C.timewheel_explain(-C.int(err.(syscall.Errno)), cName, &reason[0])
	return C.GoString(&reason[0])
}

// ExplainServed words an error that only a served wheel gives, and is empty for any other.
func ExplainServed(err syscall.Errno) string { return C.GoString(C.tw_explain_served(-C.int(err))) }

// IsAway tells whether a call that got err from a keeper or a server is worth making again.
func IsAway(err syscall.Errno) bool { return bool(C.tw_server_is_away(-C.int(err))) }

func (w Wheel) Close()          { C.timewheel_close(w.c) }
func (w Wheel) FD() int         { return int(C.timewheel_fd(w.c)) }
func (w Wheel) Clear() error    { return check(C.timewheel_clear(w.c)) }
func (w Wheel) Sync() error     { return check(C.timewheel_sync(w.c)) }
func (w Wheel) Time() int64     { return int64(C.timewheel_get_time(w.c)) }
func (w Wheel) WallTime() int64 { return int64(C.timewheel_get_wall_time(w.c)) }

func (w Wheel) Advance(ns uint64) error {
	return check(C.timewheel_advance(w.c, C.uint64_t(ns)))
}

func (w Wheel) SetWallTime(ns int64) error {
	return check(C.timewheel_set_wall_time(w.c, C.int64_t(ns)))
}

// Clock asks no relay. It is 0 without read access, and then no deadline is ever shown.
func (w Wheel) Clock() uint32 {
	var status C.struct_timewheel_status
	C.tw_describe_at_once(w.c, &status)
	return uint32(status.settings.clock)
}

func (w Wheel) Describe() (Status, error) {
	var status C.struct_timewheel_status
	err := check(C.timewheel_describe(w.c, &status))
	s, n := status.settings, status.counters
	return Status{
		Settings: Settings{
			Tick: uint64(s.tick_ns), Lease: uint64(s.lease_ns),
			Backoff: uint64(s.backoff_ns), BackoffMax: uint64(s.backoff_max_ns),
			Max: uint64(s.max), MaxBytes: uint64(s.max_bytes),
			Slots: uint32(s.slots), Clock: uint32(s.clock), Attempts: uint32(s.attempts),
		},
		Instance: uint64(status.instance), Paused: n.paused != 0,
		Pending: uint64(n.pending), Due: uint64(n.due), Leased: uint64(n.leased),
		Dead: uint64(n.dead), StoredBytes: uint64(n.stored_bytes),
		OldestDue: uint64(n.oldest_due_ns), Set: uint64(n.set), Cancelled: uint64(n.cancelled),
		Delivered: uint64(n.delivered), Acked: uint64(n.acked), Retried: uint64(n.retried),
		Abandoned: uint64(n.abandoned), Failing: uint64(n.failing),
		OldestRunningMS: uint64(n.oldest_running_ms),
		Throttled:       status.flags&C.TIMEWHEEL_STATUS_THROTTLED != 0,
		Relayed:         status.flags&C.TIMEWHEEL_STATUS_RELAYED != 0,
	}, err
}

// CalendarNext gives the first occurrence after a time, or why the calendar is refused.
// An empty zone is the process's own.
func CalendarNext(rule, zone string, after int64) (next int64, reason string, err error) {
	var calendar *C.struct_timewheel_calendar
	var words [C.TIMEWHEEL_REASON_SIZE]C.char
	var cZone *C.char
	if zone != "" {
		cZone = text(zone)
	}
	if err := check(C.timewheel_calendar_new(&calendar, text(rule), cZone, &words[0])); err != nil {
		return 0, C.GoString(&words[0]), err
	}
	defer C.timewheel_calendar_free(calendar)
	if next = int64(C.timewheel_calendar_next(calendar, C.int64_t(after))); next < 0 {
		return 0, "", syscall.Errno(-next)
	}
	return next, "", nil
}
