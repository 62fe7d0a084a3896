# SPDX-License-Identifier: MIT
"""The demos, each in a guest of its own, with their output checked on the host."""
import os
import re
import subprocess
import unittest
from datetime import datetime
from pathlib import Path

DAY = 86400


def demo(job):
    done = subprocess.run(["make", "-s", "demo", f"JOB={job}",
                           f"KERNEL={os.environ.get('KERNEL', 'stock')}"], text=True,
                          cwd=Path(__file__).resolve().parents[2], stdout=subprocess.PIPE)
    assert done.returncode == 0, done.stdout
    return done.stdout


class Quick(unittest.TestCase):
    def test_the_tour(self):
        output = demo("tour")
        for line in "1 data=7 count=1", "42 data=0 count=1", "5 data=0 count=10", "1001\n2":
            self.assertIn(f"\n{line}\n", output)
        self.assertNotIn("\n2 data=", output)

    def test_idle_connections_are_closed_on_time(self):
        self.assertEqual(re.findall(r" (\d+)   [\d.]+ to", demo("idle")), ["2500", "2500", "5000"])


class Days(unittest.TestCase):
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
