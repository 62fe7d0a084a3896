# SPDX-License-Identifier: MIT
# Runs: check on host; all on stock
"""timewheel watch."""
import pty
import signal
from pathlib import Path

from named import AnyWheelTest


class Watch(AnyWheelTest):
    def test_it_takes_no_more_than_count(self):
        self.send("set 1 0 data=9\nset 2 20ms\nset 3 20ms\n", "own")
        self.assertEqual(self.tool("watch -n 2"), "1 data=9 count=1\n2 data=0 count=1\n")
        self.assertEqual(self.report("watch -n 1")["id"], 3)

    def test_the_command_gets_the_event_and_no_shell(self):
        self.tool("set 4 2020-01-01T00:00:00.5Z --data 5")
        self.tool("set 5 0")
        self.assertRegex(self.tool("watch -n 1 -- printenv TIMEWHEEL_ID TIMEWHEEL_DATA "
                                   "TIMEWHEEL_COUNT TIMEWHEEL_DEADLINE"),
                         r"^4\n5\n1\n2020-01-01T00:00:00\.50\dZ\n$")
        self.assertEqual(self.tool("watch -n 1 -- echo '$HOME;*' -n"), "$HOME;* -n\n")

    def test_a_script_with_no_first_line_runs_in_the_shell(self):
        Path("script").write_text('echo "$TIMEWHEEL_ID $# $1"\n')
        Path("script").chmod(0o755)
        self.tool("set 4 0")
        self.assertEqual(self.tool("watch -n 1 -- ./script 'a;b *'"), "4 1 a;b *\n")

    def test_the_command_can_be_signalled(self):
        self.tool("set 4 0")
        self.assertEqual(self.tool("watch -n 1 -- grep SigBlk /proc/self/status"),
                         "SigBlk:\t0000000000000000\n")

    def test_only_success_is_acknowledged(self):
        self.create("a --lease 200ms")
        self.tool("-w a set 1 0")
        self.assertIn("comes again", self.refusal("-w a watch -n 1 -- false", 1))
        self.assertEqual(self.tool("-w a watch -n 1 -- printenv TIMEWHEEL_ATTEMPT"), "2\n")
        self.assertEqual(self.report("-w a list"), [])

    def test_a_missing_command_takes_no_event(self):
        self.tool("set 1 0")
        self.assertIn("no such program", self.refusal("watch -- no-such-program", 2))
        Path("script").write_bytes(b"#!/bin/sh\r\n")
        Path("script").chmod(0o755)
        self.tool("set 2 0")
        self.assertIn("CRLF", self.refusal("watch -- ./script", 1))
        self.assertEqual(self.report("status")["due"], 2)

    def test_sigterm_lets_the_command_finish(self):
        self.create("a --lease 1h")
        self.send("set 1 0\nset 2 0\n")
        watch = self.start(["timewheel", "-w", "a", "watch", "--", "sh", "-c", "echo; read x"],
                           stdin=-1, stdout=-1)
        watch.stdout.readline()
        watch.send_signal(signal.SIGTERM)
        self.assertEqual(watch.communicate("\n\n", 60)[0], "")
        self.assertEqual(watch.returncode, 0)
        self.assertEqual([(timer["id"], timer["state"]) for timer in self.report("-w a list")],
                         [(2, "due")])

    def test_it_ends_when_its_output_or_its_wheel_does(self):
        self.create("a")
        self.tool("-w a set 1 0")
        self.assertEqual(self.shell("timewheel -w a watch | head -n 1"), "1 data=0 count=1\n")
        watch = self.start(["timewheel", "-w", "a", "watch"], stdout=-1, stderr=-1)
        self.tool("-w a set 2 0")
        watch.stdout.readline()
        self.tool("destroy a --force")
        self.assertIn("destroyed", watch.communicate(timeout=60)[1])
        self.assertEqual(watch.returncode, 3)

    def test_it_prints_no_leased_event_to_a_terminal(self):
        self.create("a --lease 1h")
        self.create("b")
        for wheel, status, words in [("a", 1, "attempts.*'timewheel -w a list'"), ("b", 0, "^$")]:
            self.tool(f"-w {wheel} set 1 0")
            with open(pty.openpty()[1], "w") as terminal:
                watch = self.start(["timewheel", "-w", wheel, "watch", "-n", "1"], stdout=terminal,
                                   stderr=-1)
            self.assertRegex(watch.communicate(timeout=60)[1], words)
            self.assertEqual(watch.returncode, status)
        self.assertEqual(self.report("-w a watch -n 1")["attempt"], 1)

    def test_a_command_may_set_its_own_timer_again(self):
        self.create("a --lease 1h")
        self.tool("-w a set 1 0")
        self.assertEqual(self.refusal("-w a watch -n 1 -- timewheel -w a set 1 1h", 0), "")
        self.assertEqual(self.report("-w a get 1")["state"], "pending")

    def test_closed_standard_descriptors_are_not_reused(self):
        self.create("a --lease 1h")
        self.tool("-w a set 1 0")
        self.shell("timewheel -w a watch -n 1 >&-", status=1)
        self.shell("timewheel -w a watch -n 1 -- sh -c 'readlink /proc/$PPID/fd/[012] >found' "
                   "<&- >&- 2>&-")
        self.assertEqual(Path("found").read_text(), "/\n" * 3)
