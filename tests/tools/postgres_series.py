# SPDX-License-Identifier: MIT
# Runs: test on host+postgres
# Needs: python-package
"""Periods and calendar rules, on three hosts."""
import itertools
from zoneinfo import ZoneInfo

from relays import RelayTest

EVERY = "SELECT timewheel.set_every('q', %s, %s, %s)"
CRON = "SELECT timewheel.set_cron('q', %s, %s, %s, %s)"


class Series(RelayTest):
    def setUp(self):
        super().setUp()
        self.all = self.a, self.b, self.c = self.hosts("abc")

    def schedule(self):
        return self.operator("SELECT key, due_at, ready_at, period, cron, zone"
                             " FROM timewheel.timers ORDER BY key")

    def await_plans(self):
        self.wait_until(lambda: not self.admin("SELECT 1 FROM timewheel.jobs"
                                               " WHERE unplanned AND ready_at IS NOT NULL"))

    def test_each_occurrence_runs_once_while_all_hosts_keep_setting_it(self):
        def set_all(wheel):
            wheel.set("period", every=1)
            wheel.set("rule", cron="* * * * * *", zone="UTC")
            self.application(EVERY, "period in SQL", "1s", "")
            self.application(CRON, "rule in SQL", "* * * * * *", "UTC", "")

        set_all(self.a.wheel)
        runs, setters = {}, itertools.cycle(self.all)
        for _, event in itertools.islice(self.events_within(60, self.all), 20):
            runs.setdefault(event.key, []).append(event)
            set_all(next(setters).wheel)
            event.ack(existing=True)
        self.assertEqual(len(runs), 4)
        for key, events in runs.items():
            for one, following in itertools.pairwise(events):
                self.assertAlmostEqual((following.deadline_ns - one.deadline_ns) / 1e9, one.count,
                                       delta=0.2, msg=key)

    def test_setting_the_same_again_changes_only_the_payload(self):
        self.application(EVERY, "period", "1h", "old")
        self.application(CRON, "rule", " 30  2 1 jan *", "Europe/Berlin", "old")
        self.await_plans()
        before = self.schedule()
        self.assertEqual(f"{before[1][1].astimezone(ZoneInfo('Europe/Berlin')):%m-%d %T}",
                         "01-01 02:30:00")
        self.tool("-w a set period --every 60m")
        self.tool("-w b set rule --cron '30 2 1 jan *' --zone Europe/Berlin")
        self.application(EVERY, "period", "3600s", "\\x00 é")
        self.application(CRON, "rule", "30 2 1 jan *", "Europe/Berlin", "\\x00 é")
        self.assertEqual(self.schedule(), before)
        self.assertEqual([job.payload for job in self.c.wheel.jobs()], ["\\x00 é".encode()] * 2)
        self.tool("-w a set period --every 2h")
        self.tool("-w b set rule --cron '30 2 1 jan *' --zone Asia/Tokyo")
        for old, new in zip(before, self.schedule()):
            self.assertNotEqual(old[1], new[1])

    def test_missed_occurrences_and_those_given_up_are_counted_in_the_next(self):
        self.application("SELECT timewheel.set_every('q', 'k', '2s', first_at => now() - '21s'"
                         "::interval)")
        host, first = self.take_anywhere(self.all)
        self.assertGreaterEqual(first.count, 11)
        first.retry(0, error="why")
        host, again = self.take_anywhere(self.all)
        self.assertEqual((again.attempt, again.count), (2, first.count))
        again.bury(error="why")
        host.wheel.sync()
        status = self.b.wheel.status()
        self.assertEqual((status.failing, status.abandoned, status.dead), (1, 1, 0))
        self.assertTrue(self.c.wheel.get("k").failing)
        host, following = self.take_anywhere(self.all)
        self.assertEqual(following.attempt, 1)
        self.assertGreater(following.count, first.count)
        following.ack()
        host.wheel.sync()
        self.assertEqual(self.a.wheel.status().failing, 0)

    def test_an_extra_run_keeps_the_schedule(self):
        self.tool("-w a set period --every 1h")
        self.tool("-w a set rule --cron '0 0 29 2 *' --zone UTC")
        before = self.schedule()
        for key, answer in itertools.product(("period", "rule"), ("ack", "bury")):
            self.tool(f"-w b run-now {key}")
            self.take_anywhere(self.all)[1].retry(0)
            host, event = self.take_anywhere(self.all)
            self.assertEqual((event.key, event.attempt, event.count), (key, 2, 1))
            getattr(event, answer)()
            host.wheel.sync()
            self.assertEqual(self.schedule(), before)
        self.assertIn("repeats", self.refusal("-w c move period 1m", 1))

    def test_a_rule_that_no_relay_can_read_is_dead_and_says_why(self):
        self.application(CRON, "minute", "61 * * * *", "UTC", "")
        self.application(CRON, "past", "0 0 0 1 1 * 1999", "UTC", "")
        self.application(CRON, "zone", "0 * * * *", "UTC+3", "")
        self.await_rows(*((key, "dead", 0) for key in ("minute", "past", "zone")))
        for job, word in zip(sorted(self.a.wheel.jobs(), key=lambda job: job.key),
                             ("minute", "occurrence", "zone")):
            self.assertIn(word, job.error)
        self.assertEqual(len(self.report("-w b list")), 3)
        self.application(CRON, "minute", "0 0 29 2 *", "UTC", "")
        self.await_plans()
        self.assertEqual(self.c.wheel.get("minute").state, "pending")
        self.assert_counts_are_true()

    def test_a_series_that_is_saved_comes_back_as_it_was(self):
        self.tool("-w a set period --every 1h --payload one")
        self.tool("-w a set rule --cron '0 0 29 2 *' --zone Asia/Tokyo")
        before = self.schedule()
        for line in "-w a save saved", "-w b clear", "-w c restore saved":
            self.tool(line)
        for old, new in zip(before, self.schedule(), strict=True):
            self.assertEqual(old[3:], new[3:])
            self.assertLess(abs((old[2] - new[2]).total_seconds()), 0.01)
