# SPDX-License-Identifier: MIT
# Also runs: test on stock
"""Reads that wait, beside threads, tasks and signals."""
import asyncio
import signal
import time
from datetime import timedelta
from functools import partial

import timewheel
from common import PATIENCE, WheelTest


class Waiting(WheelTest):
    def test_other_threads_run_during_a_wait(self) -> None:
        wheel = self.open()
        reading = self.in_thread(partial(wheel.read, timedelta(days=999)))
        self.wait_until(lambda: wheel._bells)
        wheel.set("a", 0.01)
        self.assertEqual(reading.result(PATIENCE)[0].key, "a")

    def test_leaving_a_loop_loses_nothing(self) -> None:
        wheel = self.open("abc")
        self.assertEqual([next(iter(wheel)).key for _ in "abc"], list("abc"))

    def test_a_close_ends_every_wait(self) -> None:
        wheel = self.open()

        async def collect() -> list[timewheel.Event]:
            return [event async for event in wheel]

        reading = self.in_thread(wheel.read)
        loops = [self.in_thread(lambda: list(wheel)),
                 self.in_thread(lambda: asyncio.run(collect()))]
        self.wait_until(lambda: len(wheel._bells) == 3)
        wheel.close()
        self.assertIsInstance(reading.exception(PATIENCE), timewheel.ClosedError)
        self.assertEqual([loop.result(PATIENCE) for loop in loops], [[], []])
        self.assertRaises(timewheel.ClosedError, list, wheel)

    def test_tasks_share_a_wheel_and_may_be_cancelled(self) -> None:
        async def main() -> None:
            async with self.open() as wheel, asyncio.timeout(PATIENCE):
                first, *rest = [asyncio.ensure_future(anext(wheel)) for _ in range(3)]
                await asyncio.sleep(0.02)
                first.cancel()
                wheel.set_many([("a", 0), ("b", 0.02)])
                self.assertEqual({event.key for event in await asyncio.gather(*rest)}, {"a", "b"})
                self.assertEqual(await wheel.read_async(0.01), [])
                with self.assertRaisesRegex(OSError, "not kept"):
                    await wheel.sync_async()

        asyncio.run(main())

    def test_ctrl_c_ends_a_wait(self) -> None:
        process = self.start_program("for event in wheel: print(event)")
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        self.assertIn("KeyboardInterrupt", process.communicate(timeout=PATIENCE)[1])
