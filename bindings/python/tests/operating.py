# SPDX-License-Identifier: MIT
"""What is Python's own about errors, settings, selections and maps of handlers."""
import asyncio
import errno
import sys
import threading
import time
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import timewheel
from common import WheelTest


class OnCall(WheelTest):
    def test_each_handler_of_a_map_is_checked_before_a_job_is_taken(self) -> None:
        def generator(event: timewheel.Event) -> Iterator[None]:
            yield

        async def coroutine(event: timewheel.Event) -> None:
            pass

        wheel = self.open("a", lease=60)
        bad: Any
        for bad in generator, coroutine:
            self.assertRaises(TypeError, timewheel.Worker(wheel, {"a": print, "b": bad}).drain)
        handlers: Any = {"a": coroutine, "b": generator}
        self.assertRaises(TypeError, asyncio.run, timewheel.AsyncWorker(wheel, handlers).drain())
        for bad in {"a": None}, {b"a": print}, {"a\0": print}, {"\udc80": print}:
            self.assertRaises((TypeError, ValueError), timewheel.Worker, wheel, bad)
        self.assertEqual(wheel.status().delivered, 0)

    def test_an_error_has_whole_calls_from_the_innermost_out(self) -> None:
        def descend(depth: int) -> None:
            if not depth:
                raise timewheel.ClosedError("deep")
            descend(depth - 1)

        wheel = self.open("a", lease=60)
        with self.assertLogs("timewheel"):
            timewheel.Worker(wheel, lambda event: descend(200)).drain()
        job = wheel.get("a")
        assert job and job.error
        headline, *calls = job.error.splitlines()
        self.assertEqual(headline, "timewheel.ClosedError: deep")
        self.assertNotEqual(calls[0], calls[1])
        self.assertRegex(calls[-1], r"descend \(.*:\d+\)$")

    def test_bad_arguments_change_nothing(self) -> None:
        wheel: Any = self.open("a", lease=60)
        [event], before = wheel.read(), wheel.config()
        self.assertRaises(TypeError, event.bury, error=KeyError())
        self.assertRaises(TypeError, wheel.cancel_all, prefix=None)
        self.assertRaises(ValueError, wheel.cancel_all, prefix="\0")
        self.assertRaises(ValueError, wheel.config, attempts=1, rate=10)
        self.assertRaises(OverflowError, wheel.config, attempts=1, rate=f"{2**32}/s")
        self.assertEqual((wheel.status().leased, wheel.config()), (1, before))
        with self.assertRaisesRegex(OSError, "lease=") as caught:
            self.open(max_running=1)
        self.assertEqual(caught.exception.errno, errno.ENOLCK)

    def test_a_rate_comes_back_in_its_largest_unit(self) -> None:
        wheel = self.open(rate="5/60s")
        self.assertEqual(wheel.config().rate, "5/m")
        config = wheel.config(rate="5/1500ms", history=timedelta(days=2))
        self.assertEqual((config.rate, config.history), ("5/1500ms", timedelta(days=2)))

    def test_other_threads_run_during_a_long_call(self) -> None:
        """With this interval, a thread gets the GIL only when the other gives it up."""
        wheel = self.open()
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        wheel.set_many((f"k{number}", 3600) for number in range(50_000))
        turns: list[None] = []
        done = threading.Event()
        self.addCleanup(done.set)

        def take_turns() -> None:
            while not done.wait(0.0001):
                turns.append(None)

        self.in_thread(take_turns)
        call: Any
        for call in wheel.count, wheel.revive_all, wheel.cancel_all, wheel.jobs:
            turns.clear()
            end = time.monotonic() + 20
            while not turns and time.monotonic() < end:
                found = call(prefix="x")
                self.assertFalse(found if isinstance(found, int) else list(found))
            self.assertTrue(turns, call)
