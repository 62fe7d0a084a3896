# SPDX-License-Identifier: MIT
# Runs: platforms on stock
"""Dates and a clock past 03:14:07 UTC on 19 January 2038, where a 32-bit time_t ends.

Debian's SQLite for i386 opens no file from after that, so keepers start before it.
"""
import os
import shutil
import subprocess
import time
from datetime import datetime
from pathlib import Path
from typing import Any

from guest import TOP, GuestTest
from keeper import query, sync, sysfs
from series import SECOND, step_to

NEW_YEAR = "2040-01-01T14:00:00.000Z"
BERLIN = "--cron '0 9 * * *' --zone Europe/Berlin"


class Year2038(GuestTest):
    def setUp(self) -> None:
        super().setUp()
        offset = time.time() - time.monotonic()
        self.addCleanup(lambda: time.clock_settime(time.CLOCK_REALTIME, time.monotonic() + offset))
        step_to("2030-01-01T00:00Z")

    def deadlines(self) -> dict[str, str]:
        return {timer["key"]: timer["deadline"] for timer in self.report("-w a list")}

    def load(self, rows: str, **options: Any) -> None:
        Path("rows.csv").write_text("key,when\n" + rows)
        self.tool("-w a load rows.csv", **options)

    def keep(self, command: str = "timewheel") -> "subprocess.Popen[str]":
        keeper: subprocess.Popen[str] = self.start(
            [command, *"-w a keep a.db --clock realtime --lease 0".split()])
        self.wait_until(lambda: sysfs("keeper") == "current" or keeper.poll() is not None)
        self.assertIsNone(keeper.returncode)
        return keeper

    def set_new_year_in_four_ways(self) -> dict[str, str]:
        self.create("a --clock realtime")
        self.tool("-w a set offset 2040-01-01T09:00-05:00")
        self.tool("-w a set epoch @2209039200")
        self.load("loaded,2040-01-01T09:00-05:00\nlocal,2040-01-01 09:00\n",
                  env={**os.environ, "TZ": "America/New_York"})
        return dict.fromkeys(["offset", "epoch", "loaded", "local"], NEW_YEAR)

    def test_a_date_in_2040_is_set_and_loaded_in_2039(self) -> None:
        step_to("2039-06-01T00:00Z")
        self.assertEqual(self.set_new_year_in_four_ways(), self.deadlines())
        self.assertEqual(self.report("-w a get epoch --zone Asia/Tokyo")["deadline"],
                         "2040-01-01T23:00:00.000+09:00")

    def test_a_date_in_2040_is_saved_and_restored(self) -> None:
        expected = self.set_new_year_in_four_ways()
        for _ in "a new file", "over the old one":
            self.tool("-w a save a.wheel")
        self.tool("destroy a --force")
        self.tool("-w a restore a.wheel")
        self.assertEqual(self.deadlines(), expected)

    def test_a_wheel_that_counts_delays_knows_the_date(self) -> None:
        step_to("2039-12-31T14:00Z")
        self.create("a")
        self.tool("-w a set date 2040-01-01T09:00-05:00")
        self.tool("-w a set delay 1d")
        self.assertEqual(len(self.deadlines()), 2)
        for deadline in self.deadlines().values():
            error = datetime.fromisoformat(deadline) - datetime.fromisoformat(NEW_YEAR)
            self.assertAlmostEqual(error.total_seconds(), 0, delta=120)

    def test_a_calendar_goes_on_through_2038(self) -> None:
        step_to("2038-01-18T12:00Z")
        self.create("a --clock realtime")
        self.tool(f"-w a set daily {BERLIN}")
        self.assertEqual(self.deadlines(), {"daily": "2038-01-19T08:00:00.000Z"})
        for now, following in [("2038-01-19T08:00Z", "2038-01-20T08:00:00.000Z"),
                               ("2040-03-24T08:00Z", "2040-03-25T07:00:00.000Z")]:
            step_to(now)
            self.assertRegex(self.tool("-w a watch -n 1"), "^daily ")
            self.assertEqual(self.deadlines(), {"daily": following})

    def test_a_calendar_is_shown_from_now(self) -> None:
        step_to("2040-07-01T00:00Z")
        self.assertIn("2040-07-01", self.tool("calendar '0 9 * * *' --zone Europe/Berlin -n 1"))

    def test_doctor_reads_files_from_2040(self) -> None:
        self.keep()
        step_to("2040-07-01T00:00Z")
        self.assertIn("'a' is kept (current)", self.tool("doctor"))

    def test_a_zone_file_from_2040_is_read(self) -> None:
        step_to("2040-07-01T00:00Z")
        os.mkdir("Europe")
        shutil.copyfile("/usr/share/zoneinfo/Europe/Berlin", "Europe/Berlin")
        self.assertEqual(self.tool("calendar '0 9 * * *' --zone Europe/Berlin -n 1",
                                   env={**os.environ, "TZDIR": os.getcwd()}),
                         "2040-07-01T09:00:00+02:00\n")

    def test_a_keeper_goes_on_through_2038_and_one_of_64_bits_restores(self) -> None:
        keeper = self.keep()
        self.tool(f"-w a set before {NEW_YEAR}")
        step_to("2039-06-01T00:00Z")
        self.tool(f"-w a set after {NEW_YEAR}")
        self.assertEqual(sync(), 0)
        keeper.kill()
        keeper.wait()
        self.tool("destroy a --force")
        self.keep(f"{TOP}/build/timewheel")
        self.assertEqual(self.deadlines(), {"before": NEW_YEAR, "after": NEW_YEAR})

    def test_a_keeper_sees_each_step_of_the_clock_after_2038(self) -> None:
        def is_an_hour_ahead() -> bool:
            deadline: int = query("SELECT deadline_ns FROM timers")[0][0]
            return abs(deadline - time.time_ns() - 3600 * SECOND) < 120 * SECOND

        self.keep()
        step_to("2039-06-01T00:00Z")
        self.tool("-w a set delay 1h")
        self.assertEqual(sync(), 0)
        for now in "2040-06-01T00:00Z", "2041-06-01T00:00Z":
            step_to(now)
            self.wait_until(is_an_hour_ahead)
