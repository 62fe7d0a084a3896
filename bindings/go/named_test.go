// SPDX-License-Identifier: MIT
// Runs: test on stock

//go:build device

package timewheel

import (
	"os/exec"
	"syscall"
	"testing"
)

func TestANamedWheelFromCreationToDestruction(t *testing.T) {
	create := exec.Command("timewheel", "create", "go-test", "--lease", "0", "--transient")
	expect(t, create.Run(), nil)
	writer, reader := must(OpenFor("go-test", Writing)), must(OpenFor("go-test", Reading))
	defer writer.Close()
	defer reader.Close()
	expect(t, reader.Set(Job{Key: "a"}), syscall.EBADF)
	expect(t, errorOf(writer.Next(background)), syscall.EBADF)

	waiting := startWaiting(background, reader)
	expect(t, writer.Set(Job{Key: "a"}), nil)
	expect(t, <-waiting, nil)

	waiting = startWaiting(background, reader)
	expect(t, exec.Command("timewheel", "destroy", "go-test", "--force").Run(), nil)
	expect(t, <-waiting, ErrGone)
}
