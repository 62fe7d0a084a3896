// SPDX-License-Identifier: MIT

package clib

// #include <stdlib.h>
// #include <timewheel.h>
import "C"

import (
	"strings"
	"syscall"
	"unsafe"
)

// The ops and flags of a Request.
const (
	OpSet    = C.TIMEWHEEL_OP_SET
	OpCancel = C.TIMEWHEEL_OP_CANCEL
	OpAck    = C.TIMEWHEEL_OP_ACK
	OpExtend = C.TIMEWHEEL_OP_EXTEND
	OpRetry  = C.TIMEWHEEL_OP_RETRY
	OpSnooze = C.TIMEWHEEL_OP_SNOOZE
	OpBury   = C.TIMEWHEEL_OP_BURY
	OpRevive = C.TIMEWHEEL_OP_REVIVE
	OpMove   = C.TIMEWHEEL_OP_MOVE
	OpRunNow = C.TIMEWHEEL_OP_RUN_NOW
	OpPause  = C.TIMEWHEEL_OP_PAUSE
	OpResume = C.TIMEWHEEL_OP_RESUME

	WallClock    = C.TIMEWHEEL_WALL_CLOCK
	New          = C.TIMEWHEEL_NEW
	Existing     = C.TIMEWHEEL_EXISTING
	DefaultDelay = C.TIMEWHEEL_DEFAULT_DELAY
)

// Request is a struct timewheel_job_request. An empty Cron, Zone or Error is NULL.
type Request struct {
	Op, Flags              uint16
	When, Period, Data     uint64
	Key, Cron, Zone, Error string
	Payload                []byte
}

// Job is a struct timewheel_job.
type Job struct {
	Key, Cron, Zone, Error       string
	Payload                      []byte
	Data, Period, Receipt, Count uint64
	State, Attempt               uint32
	Deadline                     int64
	Failed                       bool
	OnWallClock                  bool // Deadline counts from 1970
}

// arena is memory from C, since C may not be given Go's memory with pointers in it.
type arena []byte

// room is what a field takes of an arena. Of one that is too long, enough is kept to be refused.
func room(size int) int {
	if size > C.TIMEWHEEL_PAYLOAD_MAX {
		size = C.TIMEWHEEL_PAYLOAD_MAX + 1
	}
	return size + 1
}

func put[T string | []byte](a *arena, field T) unsafe.Pointer {
	size := room(len(field))
	space := (*a)[:size]
	copy(space, field)
	space[size-1] = 0
	*a = (*a)[size:]
	return unsafe.Pointer(&space[0])
}

func (a *arena) text(s string) *C.char { return (*C.char)(put(a, withoutNUL(s))) }

// ErrorMax is how many bytes of an error a wheel keeps.
const ErrorMax = C.TIMEWHEEL_ERROR_MAX

// errorText has U+FFFD for each NUL and for what is not UTF-8, so that no error is refused.
func errorText(s string) string {
	if len(s) > 2*ErrorMax {
		s = s[:2*ErrorMax]
	}
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

// Submit applies requests in order, and returns how many took effect.
func (w Wheel) Submit(requests []Request) (int, error) {
	size := 1
	for _, r := range requests {
		size += room(len(r.Key)) + room(len(r.Cron)) + room(len(r.Zone)) + room(len(r.Payload)) +
			room(len(errorText(r.Error)))
	}
	// Not C.malloc, which ends the process if it fails.
	memory := C.calloc(1, C.size_t(size))
	if memory == nil {
		return 0, syscall.ENOMEM
	}
	defer C.free(memory)
	fields := arena(unsafe.Slice((*byte)(memory), size))

	records := make([]C.struct_timewheel_job_request, len(requests)+1)
	for i, r := range requests {
		record := &records[i]
		record.op, record.flags = C.uint16_t(r.Op), C.uint16_t(r.Flags)
		record.when_ns, record.period_ns = C.uint64_t(r.When), C.uint64_t(r.Period)
		record.data = C.uint64_t(r.Data)
		if r.Op != OpPause && r.Op != OpResume {
			record.key = fields.text(r.Key)
		}
		if len(r.Payload) > 0 {
			record.payload = put(&fields, r.Payload)
			record.payload_size = C.size_t(room(len(r.Payload)) - 1)
		}
		if r.Cron != "" {
			record.cron = fields.text(r.Cron)
		}
		if r.Zone != "" {
			record.zone = fields.text(r.Zone)
		}
		if r.Error != "" {
			record.error = fields.text(errorText(r.Error))
		}
	}
	var applied C.size_t
	err := check(C.timewheel_submit_jobs(w.c, &records[0], C.size_t(len(requests)), &applied))
	return int(applied), err
}

// collect copies the library's jobs and frees them.
func collect(first *C.struct_timewheel_job, count C.int) ([]Job, error) {
	if count <= 0 {
		return nil, check(count)
	}
	defer C.free(unsafe.Pointer(first))
	jobs := make([]Job, count)
	found := unsafe.Slice(first, count)
	for i := range found {
		jobs[i] = copyJob(&found[i])
	}
	return jobs, nil
}

func copyJob(j *C.struct_timewheel_job) Job {
	job := Job{
		Key: C.GoString(j.key), Cron: C.GoString(j.cron), Zone: C.GoString(j.zone),
		Payload: C.GoBytes(j.payload, C.int(j.payload_size)),
		Data:    uint64(j.data), Period: uint64(j.period_ns), Receipt: uint64(j.receipt),
		Count: uint64(j.count), State: uint32(j.state), Attempt: uint32(j.attempt),
		Deadline: int64(j.deadline_ns), Failed: j.error != nil, Error: errorText(C.GoString(j.error)),
	}
	if j.series != nil {
		job.Deadline, job.OnWallClock = int64(j.series.first_ns), true
	}
	return job
}

func (w Wheel) Take(most int) ([]Job, error) {
	var jobs *C.struct_timewheel_job
	count := C.timewheel_take_jobs(w.c, &jobs, C.size_t(most))
	return collect(jobs, count)
}

func (w Wheel) Get(key string) ([]Job, error) {
	var jobs *C.struct_timewheel_job
	count := C.timewheel_get_job(w.c, text(key), &jobs)
	return collect(jobs, count)
}

// Selection is a struct timewheel_selection.
type Selection struct {
	Prefix string
	States uint32
}

// with lends call the selection as C has it.
func (s Selection) with(call func(*C.struct_timewheel_selection) C.int) C.int {
	prefix := C.CString(withoutNUL(s.Prefix))
	defer C.free(unsafe.Pointer(prefix))
	return call(&C.struct_timewheel_selection{prefix: prefix, states: C.uint32_t(s.States)})
}

func (w Wheel) List(selection Selection, cursor *uint64) ([]Job, error) {
	var jobs *C.struct_timewheel_job
	count := selection.with(func(s *C.struct_timewheel_selection) C.int {
		return C.timewheel_select_jobs(w.c, s, (*C.uint64_t)(cursor), &jobs, C.SIZE_MAX, 0)
	})
	return collect(jobs, count)
}

func (w Wheel) Count(selection Selection, count *uint64) error {
	return check(selection.with(func(s *C.struct_timewheel_selection) C.int {
		return C.timewheel_count_jobs(w.c, s, (*C.uint64_t)(count))
	}))
}

func (w Wheel) CancelAll(selection Selection, count *uint64) error {
	return check(selection.with(func(s *C.struct_timewheel_selection) C.int {
		return C.timewheel_cancel_jobs(w.c, s, (*C.uint64_t)(count))
	}))
}

func (w Wheel) ReviveAll(selection Selection, count *uint64) error {
	return check(selection.with(func(s *C.struct_timewheel_selection) C.int {
		return C.timewheel_revive_jobs(w.c, s, (*C.uint64_t)(count))
	}))
}
