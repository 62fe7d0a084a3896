// SPDX-License-Identifier: MIT

package clib

// #include <stdlib.h>
// #include <timewheel.h>
import "C"

import "unsafe"

// HistoryEntry is a struct timewheel_history_entry.
type HistoryEntry struct {
	Key, Error       string
	Time, Late, Ran  int64
	Outcome, Attempt uint32
}

// History gives the entries at a cursor, and moves that on. An empty key is any.
func (w Wheel) History(key string, since int64, cursor *uint64) ([]HistoryEntry, error) {
	query := C.struct_timewheel_history_query{since_ns: C.int64_t(since), cursor: C.uint64_t(*cursor)}
	if key != "" {
		query.key = C.CString(withoutNUL(key))
		defer C.free(unsafe.Pointer(query.key))
	}
	var first *C.struct_timewheel_history_entry
	count := C.timewheel_read_history(w.c, &query, &first, C.SIZE_MAX)
	*cursor = uint64(query.cursor)
	if count <= 0 {
		return nil, check(count)
	}
	defer C.free(unsafe.Pointer(first))
	entries := make([]HistoryEntry, count)
	for i, e := range unsafe.Slice(first, count) {
		entries[i] = HistoryEntry{
			Key: C.GoString(e.key), Error: errorText(C.GoString(e.error)), Time: int64(e.time_ns),
			Late: int64(e.fate.late_ns), Ran: int64(e.fate.ran_ns),
			Outcome: uint32(e.fate.outcome), Attempt: uint32(e.fate.attempt),
		}
	}
	return entries, nil
}
