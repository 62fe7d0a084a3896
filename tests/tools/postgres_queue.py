# SPDX-License-Identifier: MIT
# Runs: test on host+postgres
# Needs: python-package
"""Three hosts have one queue: its settings, throttles, jobs, counters and history."""
import itertools
import random
import subprocess
import time
from collections import Counter
from datetime import timedelta

from relays import RelayTest

STATES = "pending", "due", "leased", "dead"


class Queue(RelayTest):
    def setUp(self):
        super().setUp()
        self.all = self.a, self.b, self.c = self.hosts("abc")

    def counts(self, host):
        status = host.wheel.status()
        return {state: getattr(status, state) for state in STATES if getattr(status, state)}

    def test_settings_are_the_same_on_every_host_and_for_one_that_comes_later(self):
        self.tool("-w a config --lease 300ms --attempts 2")
        self.tool("-w b config --backoff 1s --history-rows 7")
        self.assertRaises(OSError, self.c.wheel.config, lease=0)
        late = self.host("d")
        for host in *self.all, late:
            config = host.wheel.config()
            self.assertEqual((config.lease, config.attempts, config.backoff, config.history_rows),
                             (timedelta(seconds=0.3), 2, timedelta(seconds=1), 7))
        self.application.set("a")
        self.assertEqual([host.take().attempt for host in (self.c, late)], [1, 2])
        self.await_rows(("a", "dead", 2))

    def test_changes_of_settings_from_two_hosts_at_once_both_count(self):
        for number in range(1, 6):
            for change in [self.start(["timewheel", "-w", *line.split(), str(number)],
                                      stdout=subprocess.DEVNULL)
                           for line in ("a config --attempts", "b config --max-running")]:
                self.assertEqual(change.wait(), 0)
            config = self.c.wheel.config()
            self.assertEqual((config.attempts, config.max_running), (number, number))

    def test_a_pause_holds_every_host_and_outlasts_their_relays(self):
        self.application.set_many(3, prefix="claimed")
        self.wait_until(lambda: any(row[1] == "claimed" for row in self.rows()))
        self.tool("-w a pause")
        self.assertTrue(all(host.wheel.status().paused for host in self.all))
        self.application.set("later")
        self.stop(self.c)
        hosts = self.a, self.b, self.host("c")
        self.assert_nothing_comes(hosts)
        self.assertEqual(self.counts(self.b), {"due": 4})
        self.tool("-w b resume")
        events = itertools.islice(self.events_within(60, hosts), 4)
        self.assertEqual([event.attempt for _, event in events], [1] * 4)

    def test_no_window_has_more_deliveries_than_the_rate(self):
        self.tool("-w a config --rate 10/s")
        self.application.set_many(45)
        bounds = []  # of each delivery's time
        end = time.monotonic() + 60
        while len(bounds) < 45 and time.monotonic() < end:
            for host in self.all:
                before = time.monotonic()
                for event in host.wheel.read(0.005):
                    bounds.append((before, time.monotonic()))
                    self.assertEqual(event.attempt, 1)
                    event.ack()
        self.assertEqual(len(bounds), 45)
        self.assertGreaterEqual(min(last[1] - first[0]
                                    for first, last in zip(bounds, bounds[10:])), 1)

    def test_no_more_run_at_once_than_the_queue_allows(self):
        self.tool("-w a config --max-running 4")
        self.application.set_many(30)
        events = self.events_within(60, self.all)
        running = [event for _, event in itertools.islice(events, 4)]
        self.assert_nothing_comes(self.all, 1.5)
        self.assertTrue(self.c.wheel.status().throttled)
        self.assertEqual(self.counts(self.b), {"due": 26, "leased": 4})
        for _ in range(3):
            running.pop(0).ack()
            running.append(next(events)[1])
            self.assert_nothing_comes(self.all, 0.2)
        self.tool("-w c config --max-running 0")
        self.assertEqual(len(list(itertools.islice(events, 23))), 23)

    def test_a_key_that_is_set_again_waits_for_the_run_on_another_host(self):
        self.a.wheel.config(lease=1)
        self.application.set("k", 0, b"0")
        host, event = self.take_anywhere(self.all)
        for number, answer in enumerate(["ack", "retry", "bury"], 1):
            event.extend(60)
            other = self.all[self.all.index(host) - 1]
            if number == 2:
                self.application.set("k", 0, b"2")
            else:
                other.wheel.set("k", 0, b"%d" % number)
            self.assertEqual(other.wheel.get("k").state, "pending")
            # The first wait is longer than a claim that is not renewed.
            self.assert_nothing_comes(self.all, 5.5 if number == 1 else 0.5)
            getattr(event, answer)(existing=True)
            host, event = self.take_anywhere(self.all)
            self.assertEqual((event.payload, event.attempt), (b"%d" % number, 1))
        self.assertIsNone(host.wheel.get("k").error)
        self.assert_counts_are_true()

    def test_a_cancel_that_has_returned_is_never_delivered_on_that_host(self):
        self.stop(self.b)
        self.stop(self.c)
        for number in range(40):
            self.application.set(str(number))
            if number % 4 == 1:
                self.a.take().retry(0)
            time.sleep(number % 5 / 200)
            self.tool(f"-w a cancel {number}" if number % 8 else "-w a cancel --all")
            self.assertEqual((self.a.wheel.read(0), self.rows()), ([], []))

    def test_a_cancel_with_existing_is_never_delivered_on_any_host(self):
        for number in range(12):
            self.application.set("k")
            time.sleep(number % 3 / 100)
            self.all[number % 3].wheel.cancel("k", existing=True)
            self.assertEqual([host.wheel.read(0) for host in self.all], [[]] * 3)

    def test_a_job_is_moved_and_run_whichever_host_has_claimed_it(self):
        self.application.set("k", 3600, b"kept")
        for host in self.all:
            host.wheel.run_now("k")
            self.wait_until(lambda: self.rows() == [("k", "claimed", 0)])
            self.tool(f"-w {host.name} move k 2h")
            self.assertTrue(7100 < self.seconds_until_ready() <= 7200)
            self.assert_nothing_comes(self.all, 0.05)
        self.tool("-w b run-now k")
        host, event = self.take_anywhere(self.all)
        self.assertEqual((event.payload, event.attempt), (b"kept", 1))
        for name in "abc":
            self.refusal(f"-w {name} move k 1h", 1)
        self.refusal("-w a move missing 1h", 3)
        event.retry(3600, error="why")
        host.wheel.sync()
        self.tool("-w c move k 3h")
        job = self.a.wheel.get("k")
        self.assertEqual((job.state, job.attempt, job.error), ("pending", 1, "why"))

    def test_prefixes_select_the_same_jobs_on_every_host(self):
        for key in "ship:1", "ship:2", "shi%_", "mail:1":
            self.application.set(key)
            host, event = self.take_anywhere(self.all)
            event.bury(error=f"no {key}")
            host.wheel.sync()
        self.application.set_many(3000, "now() + '1d'", "ship:x")
        for host in self.all:
            self.assertEqual({job.key: job.error for job in host.wheel.jobs("dead", prefix="ship")},
                             {"ship:1": "no ship:1", "ship:2": "no ship:2"})
            self.assertEqual(host.wheel.count(prefix="shi%"), 1)
        self.assertEqual(len({job.key for job in self.a.wheel.jobs(prefix="ship:x")}), 3000)
        self.assertEqual(self.report("-w b cancel --all --prefix ship: --state pending"),
                         {"timers": 3000})
        self.assertEqual(self.report("-w c revive --all --prefix ship:"), {"timers": 2})
        events = itertools.islice(self.events_within(60, self.all), 2)
        self.assertCountEqual([event.key for _, event in events], ["ship:1", "ship:2"])
        self.tool("-w a clear")
        self.assertEqual((self.rows(), self.counts(self.b)), ([], {}))

    def test_history_is_one_and_keeps_to_its_limits(self):
        def outcomes(host):
            return [(entry.key, entry.outcome) for entry in host.wheel.history()]

        self.application.set("k")
        for answer in "retry", "bury", "ack":
            host, event = self.take_anywhere(self.all)
            event.retry(0, error="why") if answer == "retry" else getattr(event, answer)()
            host.wheel.revive("k")
        self.application.set("other", 60)
        self.application.cancel("other")
        expected = [("k", "failed"), ("k", "dead"), ("k", "done"), ("other", "cancelled")]
        self.assertEqual([outcomes(host) for host in self.all], [expected] * 3)
        self.assertEqual(self.operator("SELECT key, outcome FROM timewheel.history"
                                       " ORDER BY number"), expected)
        first = self.report("-w b history k")[0]
        self.assertEqual((first["attempt"], first["error"]), (1, "why"))
        self.assertTrue(0 <= first["late_ns"] < 6e10 and 0 <= first["ran_ns"] < 6e10, first)
        self.a.wheel.config(history_rows=2)
        self.assertEqual(outcomes(self.b), expected[2:])
        self.a.wheel.config(history_rows=0)
        self.a.wheel.config(history_rows=100)
        self.assertEqual(outcomes(self.c), [(None, "gap")])

    def test_counters_equal_the_table_after_every_kind_of_change(self):
        chance, running = random.Random(27), []
        self.a.wheel.config(attempts=2, lease=600)

        def answer():
            running.extend(event for host in self.all for event in host.wheel.read(0))
            if running:
                event = running.pop(chance.randrange(len(running)))
                chance.choice([event.ack, event.bury, event.retry, lambda: event.snooze(0),
                               lambda: event.retry(0)])()

        for _ in range(500):
            wheel, key = chance.choice(self.all).wheel, str(chance.randrange(12))
            chance.choice([
                answer, answer, answer, lambda: wheel.set(key, chance.choice([0, 0, 600])),
                lambda: wheel.set_many([(key, 0), (key + "a", 600), (key + "b", 0)]),
                lambda: wheel.set(key, every=0.05), lambda: wheel.cancel(key),
                lambda: wheel.revive(key), lambda: wheel.cancel_all(prefix=key, state="pending"),
                lambda: self.application.set(key), lambda: self.application.cancel(key),
                lambda: self.application("SELECT timewheel.set_cron('q', %s, '99 * * * *', 'UTC')",
                                         key),
                wheel.status,
            ])()
            self.assert_counts_are_true()
        self.a.wheel.pause()
        for event in running:
            event.bury()
        self.wait_until(lambda: all(row[1] != "claimed" for row in self.rows()))
        self.wait_until(lambda: self.counts(self.a) == self.counts(self.b) == self.counts(self.c) ==
                        Counter(job.state for job in self.c.wheel.jobs()))
        self.assertEqual(sum(self.counts(self.a).values()), len(self.rows()))
        for host in self.all:
            self.assertNotIn("no database", host.log())
