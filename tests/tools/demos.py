# SPDX-License-Identifier: MIT
# Runs: all on host
"""The demos, each in a guest of its own, with their output checked on the host."""
import os
import re
import subprocess
import unittest
from pathlib import Path

KERNEL = os.environ.get("KERNEL", "stock")


def output_of(*arguments):
    done = subprocess.run(arguments, text=True, cwd=Path(__file__).resolve().parents[2],
                          stdout=subprocess.PIPE)
    assert done.returncode == 0, done.stdout
    return done.stdout


def demo(job):
    return output_of("make", "-s", "demo", f"JOB={job}", f"KERNEL={KERNEL}")


class Demos(unittest.TestCase):
    def test_the_tour(self):
        output = demo("tour")
        for line in ["1 data=7 count=1", "42 data=0 count=1", "5 data=0 count=10",
                     "order:1001\n3\n2 pairs of socks"]:
            self.assertIn(f"\n{line}\n", output)
        self.assertNotIn("\n2 data=", output)

    def test_flaky_mail_is_retried_and_a_poison_order_is_revived(self):
        output = output_of("tests/guest/run", "--kernel", KERNEL, "--icount", "--with", "examples",
                           "--with", "build/examples/orders", "examples/orders/retries.sh")
        for oid, story in [("A-1001", []), ("A-1002", ["busy", "sent"]),
                           ("A-1003", ["busy", "bounced", "bounced", "sent"])]:
            self.assertEqual(re.findall(rf"mail for {oid} to \S+@\S+: (\w+)", output), story)
        self.assertRegex(output, r"(?s)\nunpaid:A-1003 +dead .*revive.*A-1003 to cy@\S+ sent")
        self.assertTrue(output.endswith("[]\n"), output)

    def test_orders_survive_a_power_cut(self):
        after = demo("power-cut").partition("killed with SIGKILL")[2]
        self.assertRegex(after, r"\n12:10:\d\d\nunpaid:A-1001\n2 pairs of socks\n"
                                r"12:3\d:\d\d\nunpaid:A-1003\n3 candles\n")
        self.assertNotIn("A-1002", after)
