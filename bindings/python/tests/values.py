# SPDX-License-Identifier: MIT
"""Arguments, results and errors. The rules are in bindings/tests/scenarios.py."""
import asyncio
import copy
import errno
import gc
import math
import os
import sys
import time
import tracemalloc
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import timewheel
from common import WheelTest


class Values(WheelTest):
    def test_every_form_of_a_time_is_exact(self) -> None:
        with timewheel.in_process(clock="manual") as wheel:
            wheel.set_wall_time(datetime(2027, 1, 1, tzinfo=UTC))
            there = datetime(2027, 1, 1, 1, 0, 0, 100_000, timezone(timedelta(hours=1)))
            wheel.set_many([("a", 0.1), ("b", timedelta(milliseconds=100)), ("c", there)])
            self.assertEqual({job.deadline for job in wheel.jobs()}, {there})
            wheel.advance(0.1)
            self.assertEqual([event.deadline_ns for event in wheel.read(0)], [wheel.time_ns()] * 3)
            self.assertEqual(wheel.now(), there)

    def test_queries_give_python_values(self) -> None:
        wheel = self.open(lease=30, attempts=2, clock="realtime")
        when = datetime.now(UTC) + timedelta(days=1)
        wheel.set("a", when, bytearray(b"x"), every=60, data=7)
        wheel.set("b", cron="@yearly", zone=ZoneInfo("Europe/Berlin"))
        self.assertEqual(wheel.get("a"), timewheel.Job("a", b"x", 7, "pending", 0, when,
                                                       timedelta(minutes=1), None, None))
        self.assertEqual({job.zone for job in wheel.jobs("pending")}, {None, "Europe/Berlin"})
        self.assertEqual(list(wheel.jobs("dead")), [])
        status = wheel.status()
        self.assertEqual((status.lease, status.attempts, status.clock, status.keeper, status.set),
                         (timedelta(seconds=30), 2, "realtime", "none", 2))

    def test_bad_values_are_refused(self) -> None:
        wheel: Any = self.open()
        for when, error in [
                (datetime(2030, 1, 1), ValueError), (datetime(1969, 1, 1, tzinfo=UTC), ValueError),
                (-1, ValueError), (math.nan, ValueError), (timedelta(microseconds=-1), ValueError),
                (math.inf, OverflowError), (10**400, OverflowError), (2**64, OverflowError),
                (timedelta.max, OverflowError), (datetime.max.replace(tzinfo=UTC), OverflowError),
                ("30m", TypeError), (True, TypeError), (None, TypeError)]:
            self.assertRaises(error, wheel.set, "a", when)
        for name, value, error in [
                ("payload", "text", TypeError), ("payload", 5, TypeError), ("every", 0, ValueError),
                ("data", -1, OverflowError), ("data", 2**64, OverflowError),
                ("cron", "@daily", TypeError), ("zone", "UTC", TypeError)]:
            self.assertRaises(error, wheel.set, "a", 1, **{name: value})
        for key, error in (1, TypeError), (b"a", TypeError), ("\ud800", ValueError):
            self.assertRaises(error, wheel.set, key, 1)
        self.assertRaises(TypeError, wheel.cancel_many, "abc")
        self.assertRaises(ValueError, wheel.jobs, "ded")
        self.assertRaises(OverflowError, self.open, lease=1, attempts=2**32)
        self.assertRaises(ValueError, self.open, clock="sundial")
        self.assertRaises(TypeError, copy.copy, wheel)
        self.assertRaises(TypeError, timewheel.Event)
        self.assertEqual(wheel.status().set, 0)

    def test_a_timestamp_is_no_delay(self) -> None:
        wheel = self.open("a", lease=600)
        event, = wheel.read()
        calls: list[Any] = [partial(wheel.set, "b"), lambda delay: wheel.set("b", every=delay),
                            lambda delay: wheel.set_many([("b", delay)]), event.retry,
                            event.snooze, event.extend, wheel.advance]
        for call in calls:
            for timestamp in time.time() + 1800, 10**9:
                self.assertRaisesRegex(ValueError, "timestamp.*datetime", call, timestamp)
            self.assertRaisesRegex(OverflowError, "timestamp", call, time.time_ns())
        self.assertEqual((wheel.status().set, wheel.status().leased), (1, 1))
        wheel.set_many([("b", 10**9 - 1), ("c", timedelta(seconds=10**9))])

    def test_no_argument_crashes(self) -> None:
        wheel = self.open("a", lease=600)
        event, = wheel.read()
        odd = [None, "", "a", "é" * 999, b"a", -1, 2**200, 1e308, [None], [()], [{1: 2}], object()]
        calls = [getattr(owner, name) for owner in (wheel, event, timewheel.Wheel())
                 for name in dir(owner) if name[0] != "_"
                 and name not in ("read", "read_async", "sync_async", "close")
                 and callable(getattr(owner, name))]
        refused, loop = 0, self.enterContext(closing(asyncio.new_event_loop()))
        for call in calls:
            for arguments in [(), *zip(odd), *(("a", value) for value in odd)]:
                try:
                    if asyncio.iscoroutine(result := call(*arguments)):
                        loop.run_until_complete(result)
                except (TypeError, ValueError, OverflowError, OSError):
                    refused += 1
        self.assertGreater(refused, 20 * len(calls))

    def test_errors_have_classes_and_words(self) -> None:
        wheel = self.open("a")
        self.assertRaisesRegex(FileExistsError, "in use: 'a'", wheel.set, "a", 1, new=True)
        self.assertRaisesRegex(FileNotFoundError, "no such job", wheel.cancel, "b", existing=True)
        self.assertRaisesRegex(OSError, "hour", wheel.set, "b", cron="0 25 * * *", zone="UTC")
        self.assertRaisesRegex(OSError, "no lease", wheel.read()[0].ack, existing=True)

    def test_a_batch_says_how_far_it_got(self) -> None:
        wheel = self.open(max=5000, lease=600)
        jobs: list[Any] = [(f"k{number}", 0) for number in range(5001)]
        self.assertRaises(TypeError, wheel.set_many, [*jobs, ("z", "soon")])
        self.assertEqual(wheel.status().set, 0)
        with self.assertRaises(OSError) as caught:
            wheel.set_many(jobs)
        error: Any = caught.exception
        self.assertEqual((error.errno, error.applied, error.filename),
                         (errno.ENOSPC, 5000, "k5000"))
        events = wheel.read()
        self.assertRaises(TypeError, self.open(lease=600).ack_many, events)
        wheel.ack_many(events)
        wheel.cancel_many(key for key, _ in jobs)
        self.assertEqual((wheel.status().acked, wheel.status().cancelled),
                         (len(events), 5000 - len(events)))

    def test_an_argument_may_close_the_wheel(self) -> None:
        wheel = self.open()

        class Closing(datetime):
            def utcoffset(self) -> timedelta:
                wheel.close()
                return timedelta()

        self.assertRaises(timewheel.ClosedError, wheel.set, "a", Closing(2030, 1, 1, tzinfo=UTC))

    def test_nothing_leaks(self) -> None:
        def life() -> None:
            with timewheel.in_process(lease=1, clock="manual") as wheel:
                wheel.set_many([{"key": f"{wheel}", "when": 0, "payload": bytearray(99)}])
                self.assertRaises(OSError, wheel.set_many, [(f"{wheel}\n", 0)])
                list(wheel.jobs())
                wheel.ack_many(wheel.read())
                wheel.read(1e-6)

        life()
        descriptors, references = os.listdir("/proc/self/fd"), sys.getrefcount(None)
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        for _ in range(200):
            life()
        gc.collect()
        self.assertLess(tracemalloc.get_traced_memory()[0], 200 * 32)
        self.assertEqual(os.listdir("/proc/self/fd"), descriptors)
        self.assertGreater(sys.getrefcount(None), references - 200)
