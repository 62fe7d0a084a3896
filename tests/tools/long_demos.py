# SPDX-License-Identifier: MIT
"""The demos that cover days."""
import re
import unittest
from datetime import datetime

from demos import demo

DAY = 86400


class LongDemos(unittest.TestCase):
    def test_recurring_jobs_keep_their_grid(self):
        output = demo("recurring")
        for program in "jobs.sh", "jobs.py":
            lines = re.findall(rf"^{program}  (\S+)Z (.*)", output, re.M)
            start, reminder, *daily = (datetime.fromisoformat(time) for time, _ in lines)
            self.assertEqual([job for _, job in lines], ["start", "reminder"] + [
                f"daily report, for {days} day(s)" for days in (1, 1, 2, 1)])
            self.assertAlmostEqual((reminder - start).total_seconds(), 301, delta=1)
            self.assertAlmostEqual((daily[0] - start).total_seconds(), DAY + 1, delta=1)
            self.assertAlmostEqual((daily[3] - daily[0]).total_seconds(), 4 * DAY, delta=0.02)

    def test_orders_close_within_a_tick_and_the_update(self):
        queries, in_vain, worst = re.search(r"^timewheel +(\d+) +(\d+) .* (\S+) s$", demo("orders"),
                                            re.M).groups()
        self.assertEqual((queries, in_vain), ("6000", "0"))
        self.assertLess(float(worst), 0.003)
