# SPDX-License-Identifier: MIT
"""What the tests of the command on a relayed wheel share, with the module and without it."""
import os
import re
import signal
import subprocess

from guest import ProgramTest
from postgres import PROGRAM, Session, install_afresh


class RelayedTest(ProgramTest):
    """The wheel is "a", and each test has a queue of its own."""

    @classmethod
    def setUpClass(cls):
        install_afresh()
        cls.sql = Session()
        cls.addClassCleanup(cls.sql.connection.close)

    def setUp(self):
        super().setUp()
        self.queue = self.id()

    def start_relay(self, wheel="a", until="relaying", **environment):
        relay = self.start([PROGRAM, "relay", self.queue, "-w", wheel], stderr=subprocess.PIPE,
                           env={**os.environ, **environment})
        said = ""
        while until not in said:
            line = relay.stderr.readline()
            self.assertTrue(line, said)
            said += line
        return relay

    def start_relay_without_database(self):
        return self.start_relay(until="no database", PGHOST=os.getcwd())

    def refusal_of_relay(self):
        return self.run_program([PROGRAM, "relay", self.queue, "-w", "a"], 2).stderr

    def fill(self, prefix, count, due="1 day", size=0):
        self.sql("SELECT count(timewheel.set(%s, %s || n, now() + %s::interval, repeat('x', %s))) "
                 "FROM generate_series(1, %s) n", self.queue, prefix, due, size, count)

    def keys_in_table(self):
        return sorted(key for key, in self.sql("SELECT key FROM timewheel.timers WHERE queue = %s",
                                               self.queue))

    def make_trouble(self):
        """Leaves 1 job dead, 2 an hour overdue and 3 pending."""
        self.fill("dead", 1, "0")
        event = self.report("-w a watch -n 1")
        self.tool(f"-w a bury dead1 {event['receipt']}")
        self.tool("-w a pause")
        self.fill("late", 2, "-1 hour")
        self.fill("later", 3)

    def metrics(self, wheel="a", **options):
        """By name and state, as in "timers due"."""
        lines = re.findall(rf'^timewheel_(\w+){{wheel="{wheel}"(?:,state="(\w+)")?}} (\S+)$',
                           self.tool("metrics", **options), re.M)
        return {f"{name} {state}".strip(): float(value) for name, state, value in lines}

    def assert_trouble_shows(self, metrics):
        self.assertEqual([metrics[f"timers {state}"] for state in ("dead", "due", "pending")],
                         [1, 2, 3])
        self.assertEqual((metrics["paused"], metrics["max_timers"]), (1, float("inf")))
        self.assertGreater(metrics["oldest_due_seconds"], 0)
        self.assertNotIn("stored_bytes", metrics)

    def assert_nothing_stale_shows(self, state):
        metrics = self.metrics()
        self.assertEqual([name for name in metrics if name.startswith("relay") and metrics[name]],
                         [f"relay {state}"])
        self.assertFalse({"timers dead", "paused", "oldest_due_seconds", "set_total",
                          "lateness_seconds_count"} & set(metrics))
        said = self.run_program(["timewheel", "--json", "doctor"], 1).stdout
        self.assertIn(f'"relay-{state.replace("_", "-")}"', said)
        self.assertNotIn('"dead"', said)
        self.assertIn("its relay", self.report("wheels")[0]["error"])

    def check_a_stopped_relay(self, relay):
        relay.send_signal(signal.SIGSTOP)
        metrics = self.metrics()
        relay.send_signal(signal.SIGCONT)
        self.assertEqual(metrics["relay silent"], 1)
        self.assertNotIn("timers dead", metrics)
