# SPDX-License-Identifier: MIT
# Runs: test on host
# Needs: build/bench/bench
"""Counts instructions in a guest, and holds timewheel's against a peer's from the same run.

There are 20,000 timers, so the ratios are not those of "make bench".
"""
import os
import subprocess
import unittest

from guest import TOP

ROOM = 1.1
KERNEL_PEERS = "a timerfd each", "POSIX timers", "io_uring, 256 a call"


class Costs(unittest.TestCase):
    rows: dict[tuple[str, str], float]

    @classmethod
    def setUpClass(cls) -> None:
        guest = ["tests/guest/run", "--kernel", os.environ.get("KERNEL", "stock"), "--icount"]
        output = subprocess.check_output([*guest, "build/bench/bench", "check"], text=True, cwd=TOP)
        cls.rows = {(name, what): float(value)
                    for name, what, _, value in (line.split("\t") for line in output.splitlines())}

    def holds(self, cost: float, measured: float) -> None:
        print(f"# {cost:.3g}, and at most {measured * ROOM:.3g}")
        self.assertGreater(cost, 0)
        self.assertLessEqual(cost, measured * ROOM)

    def beside_the_best_peer(self, what: str) -> float:
        return (self.rows["timewheel, 256 a call", what]
                / min(self.rows[peer, what] for peer in KERNEL_PEERS))

    def in_null_writes(self, how: str, what: str) -> float:
        return self.rows[f"timewheel, {how}", what] / self.rows["/dev/null", "write"]

    def test_batched_set(self) -> None:
        self.holds(self.beside_the_best_peer("set"), 0.119)

    def test_batched_reset(self) -> None:
        self.holds(self.beside_the_best_peer("reset"), 0.131)

    def test_batched_cancel(self) -> None:
        self.holds(self.beside_the_best_peer("cancel"), 0.135)

    def test_batched_expiry(self) -> None:
        self.holds(self.beside_the_best_peer("expire"), 0.261)

    def test_single_set(self) -> None:
        self.holds(self.in_null_writes("one a call", "set"), 1.85)

    def test_single_cancel(self) -> None:
        self.holds(self.in_null_writes("one a call", "cancel"), 1.68)

    def test_text_set(self) -> None:
        self.holds(self.in_null_writes("text", "set"), 3.06)

    def test_text_cancel(self) -> None:
        self.holds(self.in_null_writes("text", "cancel"), 2.64)

    def test_size_of_a_timer(self) -> None:
        self.holds(self.rows["timewheel", "bytes without a lease"], 59.5)

    def test_size_with_a_lease(self) -> None:
        self.holds(self.rows["timewheel", "bytes with a lease"], 67.6)
