# SPDX-License-Identifier: MIT
"""Runs relays with the least privileges. Each wheel stands for a host, and the test is its worker.

In a guest the wheels are the module's, and elsewhere the relays serve them.
"""
import contextlib
import importlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

from guest import IN_A_GUEST
from postgres import PROGRAM, TOP, DatabaseTest

sys.path.insert(0, str(TOP / "build/python"))
timewheel = importlib.import_module("timewheel")

BACKENDS = "FROM pg_stat_activity WHERE application_name = 'timewheel-postgres'"
HOSTILE_KEYS = ["7", "007", "NULL", "'); --", '{"a\\", b} é', "%s $1 :x \\u0000", "settings",
                "\u202e\u2028😀" + "k" * 245]


class Host:
    def __init__(self, name, relay):
        self.name, self.relay, self.wheel = name, relay, None

    def log(self):
        return Path(f"{self.name}.log").read_text()

    def take(self):
        (event,) = self.wheel.read(60, 1)
        return event

    @contextlib.contextmanager
    def frozen(self):
        self.relay.send_signal(signal.SIGSTOP)
        yield
        self.relay.send_signal(signal.SIGCONT)


class RelayTest(DatabaseTest):
    def setUp(self):
        super().setUp()
        place = {} if IN_A_GUEST else {"TIMEWHEEL_DIR": os.getcwd()}
        self.enterContext(mock.patch.dict(os.environ, place,
                                          PATH=f"{TOP}/build:{os.environ['PATH']}"))
        self.addCleanup(self.wait_until, lambda: not self.admin(f"SELECT 1 {BACKENDS}"))

    def create_wheel(self, name, options=""):
        self.tool(f"create {name} --transient {options}")
        self.addCleanup(subprocess.run, ["timewheel", "destroy", name, "--force"],
                        capture_output=True)

    def launch(self, name, *arguments, program=PROGRAM, **environment):
        if IN_A_GUEST and not Path("/dev/timewheels", name).exists():
            self.create_wheel(name)
        with open(f"{name}.log", "w") as log:
            return Host(name, self.start(
                [program, "relay", "q", "-w", name, *arguments], stderr=log,
                env={**os.environ, "PGUSER": "timewheel_relay", **environment}))

    def await_log(self, host, words, times=1):
        self.wait_until(lambda: host.log().count(words) >= times or host.relay.poll() is not None)
        self.assertGreaterEqual(host.log().count(words), times, host.log())

    def connect(self, host):
        self.await_log(host, "relaying")
        host.wheel = self.enterContext(timewheel.open(host.name))
        return host

    def host(self, name="a", *arguments, **environment):
        return self.connect(self.launch(name, *arguments, **environment))

    def hosts(self, names):
        return [self.connect(host) for host in [self.launch(name) for name in names]]

    def stop(self, host):
        host.relay.terminate()
        self.assertEqual(host.relay.wait(60), 0, host.log())
        return host.log()

    def await_rows(self, *rows):
        with contextlib.suppress(AssertionError):
            self.wait_until(lambda: self.rows() == list(rows))
        self.assertEqual(self.rows(), list(rows))

    def take_new(self, host, key="a"):
        """Returns the job once the table knows that a worker has it."""
        self.application.set(key)
        event = host.take()
        self.wait_until(lambda: (key, "claimed", 1) in self.rows())
        return event

    def events_within(self, seconds, hosts):
        """Yields each as it comes, with its host."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            for host in hosts:
                for event in host.wheel.read(0.005):
                    yield host, event

    def take_anywhere(self, hosts):
        return next(self.events_within(60, hosts))

    def assert_nothing_comes(self, hosts, seconds=0.5):
        self.assertEqual([event.key for _, event in self.events_within(seconds, hosts)], [])

    def seconds_until_ready(self):
        return self.operator.one("SELECT extract(epoch FROM ready_at - clock_timestamp())"
                                 " FROM timewheel.timers")
