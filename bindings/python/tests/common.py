# SPDX-License-Identifier: MIT
"""The tests run on in-process wheels, or with TIMEWHEEL_TEST_KIND=private on the module's."""
import os
import subprocess
import sys
import threading
import time
import unittest
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import timewheel

TOP = Path(__file__).resolve().parents[3]
KIND = os.environ.get("TIMEWHEEL_TEST_KIND", "in_process")
PATIENCE = 60


class WheelTest(unittest.TestCase):
    def open(self, due: str = "", **settings: Any) -> timewheel.Wheel:
        """Each letter of `due` is a job that is."""
        wheel: timewheel.Wheel = getattr(timewheel, KIND)(**settings)
        self.addCleanup(wheel.close)
        wheel.set_many((key, 0) for key in due)
        self.wait_until(lambda: wheel.status().due == len(due))
        return wheel

    def wait_until(self, condition: Callable[[], object]) -> None:
        end = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), end, "waited in vain")
            time.sleep(0.005)

    def in_thread(self, function: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()

        def run() -> None:
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return future

    def start(self, *command: str, **options: Any) -> subprocess.Popen[str]:
        process = self.enterContext(subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options))
        self.addCleanup(process.kill)
        return process

    def start_program(self, source: str) -> subprocess.Popen[str]:
        """Returns once it has printed a line. A shell's background jobs ignore SIGINT."""
        process = self.start(sys.executable, "-uc", "\n".join([
            "import asyncio, signal, time, timewheel",
            "signal.signal(signal.SIGINT, signal.default_int_handler)",
            f"wheel = timewheel.{KIND}(lease=600); wheel.set('a', 0)", source]))
        assert process.stdout
        self.assertTrue(process.stdout.readline())
        return process
