# SPDX-License-Identifier: MIT
"""The demos, each in a guest of its own, with their output checked on the host."""
import os
import re
import subprocess
import unittest
from pathlib import Path


def demo(job):
    done = subprocess.run(["make", "-s", "demo", f"JOB={job}",
                           f"KERNEL={os.environ.get('KERNEL', 'stock')}"], text=True,
                          cwd=Path(__file__).resolve().parents[2], stdout=subprocess.PIPE)
    assert done.returncode == 0, done.stdout
    return done.stdout


class Demos(unittest.TestCase):
    def test_the_tour(self):
        output = demo("tour")
        for line in "1 data=7 count=1", "42 data=0 count=1", "5 data=0 count=10", "1001\n2":
            self.assertIn(f"\n{line}\n", output)
        self.assertNotIn("\n2 data=", output)

    def test_idle_connections_are_closed_on_time(self):
        self.assertEqual(re.findall(r" (\d+)   [\d.]+ to", demo("idle")), ["2500", "2500", "5000"])
