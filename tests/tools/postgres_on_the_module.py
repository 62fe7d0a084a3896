# SPDX-License-Identifier: MIT
# Runs: test on stock+postgres
# Needs: python-package release
"""What only a wheel of the module shows of the relay, and the upgrade from the released one."""
import errno
import os
import time
from pathlib import Path

from postgres import TOP, drop_schema, install_afresh
from relays import HOSTILE_KEYS, RelayTest

RELEASE = TOP / "build/release"
RELEASED_RELAY = RELEASE / "build/timewheel-postgres"


def error_of_writing(text):
    try:
        Path("/dev/timewheels/a").write_text(text)
    except OSError as error:
        return error.errno


class OnTheModule(RelayTest):
    def test_requests_and_answers_reach_the_table_and_raw_ones_are_refused(self):
        a, b = self.hosts("ab")
        for key in HOSTILE_KEYS:
            a.wheel.set(key, 0, bytes(range(256)))
            event = self.take_anywhere([a, b])[1]
            self.assertEqual((event.key, event.payload), (key, bytes(range(256))))
            event.ack()
        self.await_rows()
        self.assertEqual([entry.key for entry in a.wheel.history()], HOSTILE_KEYS)
        for line in "set k 1h\n", "cancel k\n", "clear\n", "pause\n":
            self.assertEqual(error_of_writing(line), errno.EREMOTE, line)

    def test_an_fsync_waits_for_the_commit_of_a_raw_ack(self):
        event = self.take_new(self.host())
        with open("/dev/timewheels/a", "r+b", 0) as node:
            node.write(b"ack a receipt=%d existing\n" % event.receipt)
            os.fsync(node)
        self.assertEqual(self.rows(), [])

    def test_no_job_is_early_whatever_the_hosts_clock_says(self):
        self.create_wheel("a", "--clock realtime")
        host = self.host()
        for skew in 60, -120, 60:
            time.clock_settime(time.CLOCK_REALTIME, time.time() + skew)
            before = self.admin.one("SELECT clock_timestamp()")
            host.wheel.set("a", 1)
            event = host.take()
            waited = self.admin.one("SELECT clock_timestamp()") - before
            self.assertTrue(1 <= waited.total_seconds() < 30, waited)
            event.ack()
            host.wheel.sync()

    def test_a_new_relay_honours_missed_acks_and_drops_stale_timers(self):
        self.create_wheel("a", "--lease 20s")
        host = self.host()
        done = self.take_new(host, "done")
        self.take_new(host, "stale").extend(1)
        host.relay.kill()
        host.relay.wait()
        done.ack()
        with self.assertRaises(OSError) as failure:
            host.wheel.set("refused", 0)
        self.assertEqual(failure.exception.errno, errno.ECONNREFUSED)
        event = self.host().take()
        self.assertEqual((event.key, event.attempt, len(self.rows())), ("stale", 2, 1))
        self.assert_counts_are_true()

    def test_an_unfit_wheel_is_refused(self):
        def refusal(status):
            return self.program("relay", "q", "-w", "a", status=status)

        self.assertIn("'a'", refusal(3))
        self.create("a")
        self.assertIn("--lease", refusal(2))
        self.tool("destroy a")
        self.create_wheel("a")
        self.tool("-w a set theirs 1h")
        self.assertIn("no relay set", refusal(2))
        self.assertEqual(len(self.report("-w a list")), 1)
        self.tool("-w a clear")
        self.host()
        self.assertIn("already", refusal(1))

    def test_a_job_that_does_not_fit_waits_and_holds_up_no_other(self):
        self.create_wheel("a", "--max-bytes 1000")
        host = self.host()
        self.application.set("large", -1, bytes(2000))
        self.take_new(host, "small").ack()
        self.assertIn("the wheel is full", self.stop(host))
        self.assertEqual(self.rows(), [("large", "pending", 0)])

    def test_hosts_are_upgraded_one_at_a_time(self):
        self.addCleanup(install_afresh)
        drop_schema(self.admin)
        self.run_program([RELEASED_RELAY, "install"], env={**os.environ, "PGUSER": "owner"})
        roles = (RELEASE / "postgres/examples/roles.sql").read_text()
        self.admin("GRANT" + roles.partition("GRANT")[2])
        for name in "abc":
            self.create_wheel(name, "--lease 5s")

        # Of the old relays, one is stopped as it should be, and the other is forgotten.
        stopped = self.connect(self.launch("b", program=RELEASED_RELAY))
        self.take_new(stopped, "with b").extend(600)
        first = self.launch("a")
        self.await_log(first, "run 'timewheel-postgres install'")
        forgotten = self.connect(self.launch("c", program=RELEASED_RELAY))
        with stopped.frozen():
            self.take_new(forgotten, "with c").extend(600)
        self.stop(stopped)
        self.application.set("later", 3600)
        self.program("install", PGUSER="owner")
        self.connect(first)
        self.assertEqual(forgotten.relay.wait(60), 2)
        self.assertIn("upgrade timewheel-postgres", forgotten.log())
        self.assertEqual(forgotten.wheel.status().leased, 0)

        events = []
        for _ in "bc":
            events.append(first.take())
            events[-1].ack()
        self.assertCountEqual([(event.key, event.attempt) for event in events],
                              [("with b", 2), ("with c", 2)])
        self.stop(first)
        others = self.hosts("bc")
        others[0].wheel.run_now("later")
        self.take_anywhere(others)[1].ack()
        self.await_rows()
        self.assert_counts_are_true()
