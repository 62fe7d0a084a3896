# SPDX-License-Identifier: MIT
# Runs: all on host
"""The demos that cover days, or take minutes under emulation."""
import re
import unittest

from demos import demo


class LongDemos(unittest.TestCase):
    def test_a_calendar_keeps_its_hour_and_a_period_does_not(self):
        output = demo("recurring")
        for program, summer in ("jobs.sh", "09"), ("jobs.py", "10"):
            reminder, *daily = re.findall(rf"^{program}  2027-03-(\S+) (.*)", output, re.M)
            self.assertEqual((reminder[0][:8], reminder[1]), ("26T08:55", "reminder"))
            self.assertEqual(daily, [(time, f"daily report, for {days} day(s)") for time, days in [
                ("26T09:00:00+01:00", 1), ("27T09:00:00+01:00", 1),
                (f"28T{summer}:00:00+02:00", 1), ("31T12:00:00+02:00", 3)]])

    def test_orders_close_within_a_tick_and_the_update(self):
        queries, in_vain, worst = re.search(r"^timewheel +(\d+) +(\d+) .* (\S+) s$", demo("orders"),
                                            re.M).groups()
        self.assertEqual((queries, in_vain), ("6000", "0"))
        self.assertLess(float(worst), 0.003)

    def test_orders_are_cancelled_while_a_host_dies(self):
        output = demo("hosts")
        victim, after = re.search(r"(?s)(\w+) has just claimed A-1005(.*)", output).groups()
        self.assertRegex(after, rf"A-1005 is cancelled by (?!{victim})")
        self.assertNotRegex(output, r"A-10(02|06|10) is cancelled|-[\d.]+ s after")
        self.assertRegex(after, r"(?s)A-1005 +failed .*host was lost.*A-1005 +done")
        self.assertIn("3 paid, 9 cancelled, 0 timers left", after)

    def test_idle_connections_are_closed_on_time(self):
        self.assertEqual(re.findall(r" (\d+)   [\d.]+ to", demo("idle")), ["2500", "2500", "5000"])
