// SPDX-License-Identifier: MIT

package timewheel

import (
	"os"
	"syscall"
	"time"
)

// poller waits for one of the library's descriptors, in the runtime's poller.
type poller struct {
	file *os.File
	// ready gets a token each time the descriptor becomes readable, and at other times too.
	ready chan struct{}
}

func newPoller(fd int) (*poller, error) {
	duplicate, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd),
		syscall.F_DUPFD_CLOEXEC, uintptr(syscall.Stderr+1))
	if errno != 0 {
		return nil, errno
	}
	p := &poller{os.NewFile(duplicate, "timewheel"), make(chan struct{}, 1)}
	conn, err := p.file.SyscallConn()
	if err == nil {
		// This fails if the runtime could not add the file to its poller.
		err = p.file.SetReadDeadline(time.Time{})
	}
	if err != nil {
		p.close()
		return nil, err
	}
	go func() { _ = conn.Read(p.notify) }()
	return p, nil
}

// notify never says that it is done, so only closing the file ends the Read that calls it.
func (p *poller) notify(uintptr) bool {
	select {
	case p.ready <- struct{}{}:
	default:
	}
	return false
}

func (p *poller) close() { _ = p.file.Close() }
