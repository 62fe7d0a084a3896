# SPDX-License-Identifier: MIT
# Runs: test on stock
"""What only the module can show. As root, in a guest."""
import asyncio
import errno
import os
import re
import signal
import subprocess
import threading
from contextlib import suppress
from typing import NoReturn

import timewheel
from common import PATIENCE, TOP, WheelTest


def command(line: str) -> None:
    subprocess.run(line.split(), check=True)


class OnDevice(WheelTest):
    def create(self, name: str, options: str = "--lease 0") -> timewheel.Wheel:
        command(f"timewheel create {name} --transient {options}")
        self.addCleanup(subprocess.getoutput, f"timewheel destroy {name} --force")
        return self.enterContext(timewheel.open(name))

    def test_the_worker_of_the_readme_runs(self) -> None:
        wheel = self.create("orders", "--lease 10m")
        source, = re.findall(r"```python\n(.*?)```", (TOP / "README.md").read_text(), re.S)
        wheel.set("order:7", 0, b"hello")
        stopping = self.in_thread(lambda: self.wait_until(lambda: wheel.status().acked))
        stopping.add_done_callback(lambda _: os.kill(os.getpid(), signal.SIGTERM))
        exec(source, {"print": lambda *words: None})
        self.assertEqual([job.key for job in wheel.jobs()], ["order:1001"])

    def test_a_destroyed_wheel_ends_a_wait(self) -> None:
        wheel = self.create("doomed")
        reading = self.in_thread(wheel.read)
        self.wait_until(lambda: wheel._bells)
        command("timewheel destroy doomed --force")
        self.assertEqual(getattr(reading.exception(PATIENCE), "errno"), errno.ENODEV)

    def test_a_sync_lets_threads_and_signals_through(self) -> None:
        def interrupt(*_: object) -> NoReturn:
            raise KeyboardInterrupt

        def is_kept() -> bool:
            with suppress(OSError):
                wheel.sync()
                return True
            return False

        wheel = self.create("stuck")
        keeper = self.start("timewheel", "-w", "stuck", "keep", "/tmp/python-stuck.db")
        self.wait_until(is_kept)
        keeper.send_signal(signal.SIGSTOP)
        os.waitpid(keeper.pid, os.WUNTRACED)
        wheel.set("a", 600)
        threads = threading.active_count()
        for _ in range(3):  # asyncio.run() waits for the threads of its executor
            with self.assertRaises(TimeoutError):
                asyncio.run(asyncio.wait_for(wheel.sync_async(), 0.1))
        self.assertLessEqual(threading.active_count(), threads + 1)
        syncing = self.in_thread(wheel.sync)
        self.addCleanup(signal.signal, signal.SIGUSR1, signal.signal(signal.SIGUSR1, interrupt))
        threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGUSR1]).start()
        self.assertRaises(KeyboardInterrupt, wheel.sync)
        wheel.close()
        keeper.send_signal(signal.SIGCONT)
        syncing.result(PATIENCE)
        asyncio.run(self.enterContext(timewheel.open("stuck")).sync_async())

    def test_errors_say_what_doctor_would(self) -> None:
        self.assertRaisesRegex(FileNotFoundError, "timewheel create", timewheel.open, "missing")
        command("rmmod timewheel")
        self.addCleanup(command, "insmod /run/timewheel.ko")
        report = subprocess.run(["timewheel", "doctor"], capture_output=True, text=True).stdout
        remedy = re.escape(re.findall(r"^Remedy: *(.+)", report, re.M)[0])
        self.assertRaisesRegex(OSError, remedy, timewheel.open)
        self.assertRaisesRegex(OSError, remedy, timewheel.open, "orders")
        self.assertRaisesRegex(OSError, remedy, timewheel.private)
