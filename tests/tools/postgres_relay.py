# SPDX-License-Identifier: MIT
# Runs: test on host+postgres
# Needs: python-package
"""One relay, and what becomes of its jobs."""
import errno
import time
from datetime import datetime, timedelta, timezone

from relays import HOSTILE_KEYS, RelayTest

HOSTILE_TEXT = "'\"\\x00\\u0000 %s $1 {a,b}\n\x1b[2J é"


class Relay(RelayTest):
    def setUp(self):
        super().setUp()
        self.a = self.host()
        self.wheel = self.a.wheel

    def test_keys_payloads_and_errors_stay_whole_whichever_way_they_go(self):
        payload = bytes(range(256)) * 256
        for key in HOSTILE_KEYS:
            self.application.set(key, 0, payload)
            event = self.a.take()
            self.assertEqual((event.key, event.attempt, event.payload), (key, 1, payload))
            event.bury(error=HOSTILE_TEXT)
            job, = self.wheel.jobs("dead", prefix=key)
            self.assertEqual((job.key, job.error), (key, HOSTILE_TEXT))
            self.wheel.set(key, 0, payload[::-1], data=2**64 - 1)
            event = self.a.take()
            self.assertEqual((event.key, event.payload, event.data),
                             (key, payload[::-1], 2**64 - 1))
            event.ack()
            self.wheel.sync()
            self.assertEqual(self.rows(), [])
            self.assertEqual([(entry.outcome, entry.error) for entry in self.wheel.history(key)],
                             [("dead", HOSTILE_TEXT), ("done", None)])
        self.assertNotIn("no database", self.stop(self.a))

    def test_retries_snoozes_burials_and_revivals_go_through_the_table(self):
        self.wheel.config(attempts=3)
        self.take_new(self.a).retry(3600, error="first")
        self.wheel.sync()
        self.assertEqual(self.rows(), [("a", "pending", 1)])
        self.assertTrue(3540 < self.seconds_until_ready() <= 3601)
        self.wheel.run_now("a")
        for verb, delay, attempt in ("snooze", 0.2, 2), ("retry", 0, 2), ("retry", 3600, 3):
            event = self.a.take()
            self.assertEqual(event.attempt, attempt)
            getattr(event, verb)(delay)
        self.await_rows(("a", "dead", 3))
        self.operator("SELECT timewheel.revive('q', 'a')")
        self.a.take().bury()
        self.await_rows(("a", "dead", 1))
        self.assertEqual([(entry.outcome, entry.attempt) for entry in self.wheel.history()],
                         [("failed", 1), ("failed", 2), ("dead", 3), ("dead", 1)])
        self.assert_counts_are_true()

    def test_a_retry_with_no_delay_waits_for_the_back_off(self):
        self.wheel.config(backoff=1000, backoff_max=3600)
        for least in 490, 990:
            self.wheel.run_now("a") if self.rows() else self.application.set("a")
            self.a.take().retry()
            self.wheel.sync()
            self.assertTrue(least < self.seconds_until_ready() <= 2 * least + 21)

    def test_an_extension_keeps_the_claim_but_never_for_more_than_a_lease_and_five_seconds(self):
        self.wheel.config(lease=1)
        event = self.take_new(self.a)
        event.extend(3600)
        for _ in range(12):
            time.sleep(0.5)
            self.assertTrue(0 < self.seconds_until_ready() <= 6)
        event.ack(existing=True)
        self.await_rows()

    def test_a_lease_that_runs_out_is_an_attempt(self):
        self.wheel.config(lease=0.2, attempts=2)
        self.application.set("a")
        self.assertEqual([self.a.take().attempt for _ in "12"], [1, 2])
        self.await_rows(("a", "dead", 2))
        self.assertIn("lease", self.wheel.get("a").error)

    def test_a_job_past_a_new_limit_of_attempts_dies(self):
        self.take_new(self.a).retry(0)
        self.a.take().retry(3600)
        self.wheel.config(attempts=1)
        self.wheel.run_now("a")
        self.a.take().retry(0)
        self.await_rows(("a", "dead", 3))
        self.assert_counts_are_true()

    def test_a_cancel_in_sql_ends_the_lease_and_tells_no_listener_the_key(self):
        self.wheel.config(lease=3600)
        event = self.take_new(self.a, "secret é")
        self.admin("LISTEN " + self.admin.one("SELECT timewheel.channel('q')"))
        self.application.cancel("secret é")

        def is_lost():
            try:
                return event.extend(existing=True)
            except OSError as error:
                return error.errno == errno.ENOENT

        self.wait_until(is_lost)
        self.wait_until(lambda: self.admin("SELECT 1") and self.admin.connection.notifies)
        self.assertNotIn("secret", self.admin.connection.notifies[0].payload)

    def test_new_and_existing_mean_what_they_do_on_a_wheel(self):
        def error_of(request, *arguments, **flags):
            with self.assertRaises(OSError) as failure:
                request(*arguments, **flags)
            return errno.errorcode[failure.exception.errno]

        self.assertEqual(error_of(self.wheel.set, "a", 0, existing=True), "ENOENT")
        self.assertEqual(error_of(self.wheel.cancel, "a", existing=True), "ENOENT")
        self.wheel.set("a", 0, new=True)
        self.assertEqual(error_of(self.wheel.set, "a", 0, new=True), "EEXIST")
        self.wheel.set("a", 0, b"second", existing=True)
        event = self.a.take()
        self.assertEqual(event.payload, b"second")
        self.assertEqual(error_of(self.wheel.cancel, "a", existing=True), "EBUSY")
        self.assertEqual(error_of(self.wheel.move, "a", 60), "EBUSY")
        self.assertEqual(error_of(self.wheel.revive, "a", existing=True), "ENOENT")
        event.ack(existing=True)
        self.await_rows()

    def test_an_ack_and_a_request_wait_for_a_locked_row_and_other_jobs_do_not(self):
        event, locker = self.take_new(self.a), self.session("timewheel_application")
        locker("BEGIN")
        locker.cancel("a")
        self.start(["timewheel", "-w", "a", "set", "a", "1h"])
        event.retry(0)
        self.application.set("b")
        self.a.take().ack()
        self.await_rows(("a", "claimed", 1))
        self.assertEqual(self.wheel.status().keeper, "catching_up")
        locker("ROLLBACK")
        self.await_rows(("a", "pending", 0))

    def test_claims_are_bounded_and_jobs_that_nobody_takes_go_back_uncounted(self):
        self.stop(self.a)
        host = self.host("b", "--claims", "3")
        self.application.set_many(5)
        events = [host.take() for _ in range(3)]
        self.assert_nothing_comes([host], 0.2)
        self.assertEqual(sorted(row[1] for row in self.rows()), ["claimed"] * 3 + ["pending"] * 2)
        for event in events:
            event.retry(0)
        self.wait_until(lambda: all(row[1] == "pending" for row in self.rows()))
        self.stop(host)
        self.assertEqual(sorted(row[1:] for row in self.rows()),
                         [("pending", 0)] * 2 + [("pending", 1)] * 3)

    def test_bad_rows_die_and_hold_up_no_other(self):
        self.admin("""INSERT INTO timewheel.jobs (queue, key, due_at, ready_at, payload, attempts)
            SELECT 'q', key, '-infinity', '-infinity', convert_to(repeat('x', size), 'UTF8'), -1
            FROM (VALUES ('', 0), (E'a\\n', 0), (repeat('b', 300), 0), ('c', 70000),
                         ('good', 0)) bad(key, size)""")
        event = self.a.take()
        self.assertEqual(event.key, "good")
        event.ack()
        self.assertNotIn("no database", self.stop(self.a))
        self.assertEqual([row[1] for row in self.rows()], ["dead"] * 4)

    def test_times_at_the_ends_of_the_range_trouble_nothing(self):
        self.application("SELECT timewheel.set('q', 'last', '200000-01-01')")
        self.wheel.set("far", datetime(2100, 1, 1, tzinfo=timezone.utc))
        self.wheel.set("rare", every=timedelta(days=36500))
        self.wheel.config(history=timedelta(days=36500))
        self.application.set_many(6000, "'1900-01-01'")
        taken = 0
        while taken < 6000:
            events = self.wheel.read(60)
            self.wheel.ack_many(events)
            taken += len(events) or self.fail()
        self.assertEqual(self.wheel.status().delivered, 6000)
        self.assertEqual([job.deadline.year >= 2099 for job in self.wheel.jobs()], [True] * 3)
        self.assertNotIn("no database", self.stop(self.a))

    def test_a_backlog_of_cancels_reaches_the_history_with_no_more_asking(self):
        self.application.set_many(25000, "now() + '1d'")
        self.application("SELECT count(timewheel.cancel('q', i::text))"
                         " FROM generate_series(1, 25000) i")
        self.assertEqual(self.wheel.status().cancelled, 25000)
        end = time.monotonic() + 25  # before the relay's next look
        self.wait_until(lambda: not self.admin("SELECT 1 FROM timewheel.notes LIMIT 1"))
        self.assertLess(time.monotonic(), end)
        self.assertEqual(sum(1 for _ in self.wheel.history()), 25000)

    def test_a_stop_lets_workers_finish_and_gives_back_the_rest(self):
        finished = self.take_new(self.a, "finished")
        self.take_new(self.a, "unfinished")
        self.a.relay.terminate()
        time.sleep(0.2)
        finished.ack()
        self.assertEqual(self.a.relay.wait(60), 0)
        self.assertEqual(self.rows(), [("unfinished", "pending", 1)])
        self.assertTrue(10 < self.seconds_until_ready() <= 30)

    def test_destroying_the_wheel_gives_its_jobs_back(self):
        self.take_new(self.a)
        self.tool("destroy a --force")
        self.assertEqual((self.a.relay.wait(60), self.rows()), (3, [("a", "pending", 1)]))

    def test_a_second_relay_and_a_newer_schema_are_refused(self):
        self.assertIn("already", self.program("relay", "q", "-w", "a", status=1))
        version = "CREATE OR REPLACE VIEW timewheel.installed AS SELECT %s AS version"
        self.addCleanup(self.admin, version, 2)
        self.admin(version, 3)
        self.application.set("a")
        self.assertEqual(self.a.relay.wait(60), 2)
        self.assertIn("newer", self.a.log())
        self.assertEqual(self.rows(), [("a", "pending", 0)])
