// SPDX-License-Identifier: MIT

package timewheel

import (
	"errors"
	"io/fs"
	"strconv"
	"syscall"

	"timewheel.invalid/timewheel.git/bindings/go/internal/clib"
)

// Errors for errors.Is. All but ErrClosed are the wheel's own errno, so
// fs.ErrNotExist, fs.ErrExist and fs.ErrPermission match too.
var (
	ErrClosed    error = fs.ErrClosed
	ErrNotFound  error = syscall.ENOENT   // no such timer, receipt, wheel or device
	ErrExists    error = syscall.EEXIST   // the key is in use, with IfNew
	ErrBusy      error = syscall.EBUSY    // a reader has had the timer, with IfExisting
	ErrFull      error = syscall.ENOSPC   // the wheel has reached Max or MaxBytes
	ErrTooLong   error = syscall.EMSGSIZE // a key or a payload
	ErrRange     error = syscall.ERANGE   // a time is too far off
	ErrInvalid   error = syscall.EINVAL
	ErrGone      error = syscall.ENODEV  // the wheel was destroyed
	ErrNoLease   error = syscall.ENOLCK  // a worker or an answer needs a lease
	ErrRepeats   error = syscall.EDOM    // a timer that repeats cannot be moved
	ErrNoHistory error = syscall.ENODATA // the wheel has no database

	// These are for a relayed wheel.
	ErrNoDatabase error = syscall.ENOTCONN   // no relay or no database; nothing was done
	ErrLocked     error = syscall.EDEADLK    // a transaction keeps the row locked; nothing was done
	ErrCutOff     error = syscall.ECONNRESET // it may or may not have been done
)

// Error is the type of every error of this package, except those of a context and ErrNoHandler.
type Error struct {
	Op     string // such as "set"
	Key    string // the timer's, if there is one
	Reason string // the cause in words, if Err does not say it all
	Err    error
}

func (e *Error) Error() string {
	const longest = 80
	text := "timewheel: " + e.Op
	if len(e.Key) > longest {
		text += " " + strconv.Quote(e.Key[:longest]) + "..."
	} else if e.Key != "" {
		text += " " + strconv.Quote(e.Key)
	}
	if e.Reason != "" {
		return text + ": " + e.Reason
	}
	return text + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// The system's words for these speak of files and disks.
var reasons = map[error]string{
	ErrClosed:    "the wheel is closed",
	ErrNotFound:  "no such timer, or none in that state",
	ErrExists:    "the key is in use",
	ErrBusy:      "a reader has had the timer, it is dead, or the wheel is being restored",
	ErrFull:      "the wheel is full",
	ErrTooLong:   "a key has at most 255 bytes, and a payload 65536",
	ErrRange:     "the time is too far off",
	ErrGone:      "the wheel was destroyed",
	ErrNoLease:   "the wheel has no lease, so a job is gone once it is read; give it a Lease",
	ErrRepeats:   "the timer repeats, so it has no one time to move; set it again",
	ErrNoHistory: "the wheel is not kept on a disk, so it has no history",
}

func failure(op, key string, err error) error {
	if err == nil {
		return nil
	}
	reason := reasons[err]
	if number, ok := err.(syscall.Errno); ok && reason == "" {
		reason = clib.ExplainServed(number)
	}
	return &Error{Op: op, Key: key, Reason: reason, Err: err}
}

// reworded gives err the reason that its errno has in one call, if that is another.
func reworded(err error, reasons map[error]string) error {
	var refusal *Error
	if errors.As(err, &refusal) && reasons[refusal.Err] != "" {
		refusal.Reason = reasons[refusal.Err]
	}
	return err
}

func invalid(op, key, reason string) error {
	return &Error{Op: op, Key: key, Reason: reason, Err: ErrInvalid}
}
