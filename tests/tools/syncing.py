# SPDX-License-Identifier: MIT
"""The command's --sync, with the module's keeper."""
import re
import signal
import subprocess
from pathlib import Path

from guest import GuestTest


class Syncing(GuestTest):
    def keep(self, path):
        keeper = self.start(["timewheel", "-w", "a", "keep", path, "--lease", "1h"],
                            stderr=subprocess.PIPE)
        self.assertIn("keeping", keeper.stderr.readline())
        return keeper

    def problems(self):
        return [problem["problem"] for problem in self.report("doctor", status=1)["problems"]]

    def test_every_change_can_ask_for_the_disk_and_stays_without_one(self):
        self.create("a --lease 1h")
        self.tool("-w a save empty.wheel")
        Path("rows").write_text("id,when\n2,1h\n")
        for line in ("clear", "cancel 1", "ack 1 1", "extend 1 1", "retry 1 1", "snooze 1 1 1s",
                     "bury 1 1", "revive 1", "revive --all", "pause", "resume", "load rows",
                     "restore empty.wheel", "set 1 1h"):
            self.assertRegex(self.refusal(f"-w a {line} --sync", 1), "never kept.*stays applied")
        self.assertEqual(self.report("-w a status")["pending"], 2)
        self.assertIn("user wheel", self.refusal("set 1 1h --sync", 1))
        self.assertIn("'a' is not kept", self.tool("doctor"))

    def test_sync_waits_for_a_stopped_keeper_and_fails_with_a_dead_one(self):
        keeper = self.keep("a.db")
        keeper.send_signal(signal.SIGSTOP)
        setter = self.start("timewheel -w a set 1 1h --sync".split())
        self.wait_until(lambda: self.report("-w a status")["unsaved"] == 1)
        wheel, = self.report("doctor")["wheels"]
        self.assertEqual((wheel["keeper"], wheel["unsaved"], setter.poll()), ("current", 1, None))
        self.assertGreater(wheel["unsaved_ns"], 0)
        keeper.send_signal(signal.SIGCONT)
        self.assertEqual(setter.wait(60), 0)
        self.assertIn("(current); the disk is 0 changes", self.tool("doctor"))

        keeper.kill()
        keeper.wait()
        self.assertIn("keeper is gone", self.refusal("-w a cancel 1 --sync", 1))
        self.assertEqual(self.problems(), ["keeper-gone"])
        metrics = self.tool("metrics")
        self.assertEqual(re.findall(r'keeper{wheel="a",state="(\w+)"} 1', metrics), ["gone"])
        self.assertIn('unsaved_changes{wheel="a"} 1\n', metrics)
        self.assertRegex(metrics, r'unsaved_seconds{wheel="a"} \d+\.\d+')

    def test_a_full_disk_is_named(self):
        self.shell("mkdir disk; mount -t tmpfs -o size=256k tmp disk")
        self.addCleanup(self.shell, "umount disk")
        self.keep("disk/a.db")
        self.shell("! cat /dev/zero >disk/filler")
        self.assertIn("No space", self.refusal("-w a set 1 1h --sync", 1))
        self.assertRegex(self.tool("-w a status"), "keeper +failing\nkeeper_error No space")
        self.assertEqual(self.problems(), ["keeper-failing"])
        self.assertIn('keeper_errno{wheel="a"} 28\n', self.tool("metrics"))
