# SPDX-License-Identifier: MIT
# Runs: test on stock+postgres
"""The command on a relayed wheel of the module."""
import errno
from pathlib import Path

from guest import GuestTest
from relaying import RelayedTest

NOBODY = {"user": 1000, "group": 1000}


class OnTheModule(RelayedTest, GuestTest):
    def test_a_wheel_for_a_relay_takes_no_job_until_that_runs(self):
        self.assertIn("without a lease", self.refusal("create a --relayed --lease 0", 2))
        self.tool("create a --relayed --lease 1m --rate 5/s")
        for line in "set k 1h", "list", "history":
            self.assertIn("not running, so nothing was done", self.refusal(f"-w a {line}", 4))
        with self.assertRaises(OSError) as raised:
            Path("/dev/timewheels/a").write_text("set k 1h\n")
        self.assertEqual(raised.exception.errno, errno.EREMOTE)
        for line in "create a", "-w a keep a.db":
            self.assertIn("it is relayed", self.refusal(line, 2))
        self.assertIn("a queue has no max", self.refusal("set-max a 5", 2))

        relay = self.start_relay()
        self.tool("-w a set k 1h")
        settings = self.report("-w a config")
        self.assertEqual((settings["lease_ns"], settings["rate"]), (60 * 10**9, 5))
        self.assertIn("leaves the queue's jobs", self.refusal("destroy a", 1))
        self.tool("destroy a --force")
        self.assertEqual((relay.wait(60), self.keys_in_table()), (3, ["k"]))

    def test_figures_are_fresh_or_labelled_or_absent(self):
        self.tool("create a --relayed")
        self.assertEqual(self.metrics(**NOBODY)["relay gone"], 1)
        relay = self.start_relay()
        self.make_trouble()
        for user, state in ({}, "current"), (NOBODY, "unasked"):
            metrics = self.metrics(**user)
            self.assert_trouble_shows(metrics)
            self.assertEqual(metrics[f"relay {state}"], 1)
        self.assertRegex(self.tool("doctor"), "'a' is relayed, .* 2 due, the oldest for")
        self.check_a_stopped_relay(relay)
        relay.kill()
        relay.wait()
        self.assert_nothing_stale_shows("gone")
        status = self.report("-w a status")
        self.assertEqual((status["relay"], status.get("dead")), ("gone", None))
        self.start_relay_without_database()
        for user in {}, NOBODY:
            metrics = self.metrics(**user)
            self.assertEqual((metrics["relay no_database"], metrics.get("timers dead")), (1, None))

    def test_the_advice_for_a_transient_wheel_moves_its_timers(self):
        self.tool("create a --transient")
        self.tool("-w a set k 1h")
        self.assertIn("a relay would hide", self.refusal("create a --relayed", 1))
        self.assertRegex(self.refusal_of_relay(), "save FILE.*clear.*start the relay.*restore FILE")
        self.tool("-w a save saved.db")
        self.tool("-w a clear")
        self.start_relay()
        self.tool("-w a restore saved.db")
        self.assertEqual(self.keys_in_table(), ["k"])
