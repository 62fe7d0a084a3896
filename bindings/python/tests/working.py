# SPDX-License-Identifier: MIT
# Also runs: all on stock
"""What is Python's own about workers. The rules are in bindings/tests/contract.py."""
import asyncio
import logging
import signal
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import closing
from typing import Any

import timewheel
from common import PATIENCE, WheelTest

# A handler for both forms is a generator, which yields while it waits.
Steps = Callable[[timewheel.Event], Iterator[None]]
Form = Callable[..., tuple[Any, Callable[[str], None]]]


def in_threads(wheel: timewheel.Wheel, steps: Steps, **options: Any) -> Any:
    def handler(event: timewheel.Event) -> None:
        for _ in steps(event):
            time.sleep(0.02)

    worker = timewheel.Worker(wheel, handler, **options)
    return worker, lambda method: getattr(worker, method)()


def in_tasks(wheel: timewheel.Wheel, steps: Steps, **options: Any) -> Any:
    async def handler(event: timewheel.Event) -> None:
        for _ in steps(event):
            await asyncio.sleep(0.02)

    worker = timewheel.AsyncWorker(wheel, handler, **options)
    return worker, lambda method: asyncio.run(getattr(worker, method)())


def join_handlers() -> None:
    """One that outlived its worker would log into the next test."""
    for thread in threading.enumerate():
        if thread.name.startswith("timewheel-"):
            thread.join(PATIENCE)


def both_forms(test: Callable[[Any, Form], None]) -> Callable[[Any], None]:
    def run(self: Any) -> None:
        for form in in_threads, in_tasks:
            self.gate = threading.Event()
            with self.subTest(form.__name__):
                test(self, form)
            self.gate.set()

    return run


class Workers(WheelTest):
    gate: threading.Event

    def setUp(self) -> None:
        quiet, log = logging.NullHandler(), logging.getLogger("timewheel")
        log.addHandler(quiet)
        self.addCleanup(log.removeHandler, quiet)
        self.addCleanup(join_handlers)

    def until_the_gate_opens(self, event: timewheel.Event) -> Iterator[None]:
        gate = self.gate
        while not gate.is_set():
            yield

    def work(self, form: Form, wheel: timewheel.Wheel, **options: Any) -> Any:
        worker, call = form(wheel, self.until_the_gate_opens, **options)
        running = self.in_thread(lambda: call("run"))
        self.wait_until(lambda: wheel.status().delivered >= options.get("concurrency", 1))
        return worker, running

    @both_forms
    def test_outcomes_become_answers(self, form: Form) -> None:
        def steps(event: timewheel.Event) -> Iterator[None]:
            yield
            if event.key == "f":
                raise KeyError
            if event.key == "b":
                event.bury()

        wheel = self.open("afb", lease=600)
        with self.assertLogs("timewheel") as logs:
            form(wheel, steps, concurrency=2)[1]("drain")
        self.assertEqual({job.key: job.state for job in wheel.jobs()},
                         {"f": "pending", "b": "dead"})
        self.assertEqual([record.message for record in logs.records], ["'f' failed at attempt 1"])

    @both_forms
    def test_it_takes_what_it_can_start_and_finishes_that(self, form: Form) -> None:
        wheel = self.open("abcde", lease=600)
        worker, running = self.work(form, wheel, concurrency=2)
        time.sleep(0.1)
        worker.stop()
        self.assertRaises(TimeoutError, running.result, 0.1)
        self.gate.set()
        running.result(PATIENCE)
        self.assertEqual((wheel.status().delivered, wheel.status().acked), (2, 2))

    @both_forms
    def test_it_hands_back_what_is_unfinished(self, form: Form) -> None:
        wheel = self.open("a", lease=600, attempts=1)
        worker, running = self.work(form, wheel, grace=0.05)
        worker.stop()
        running.result(PATIENCE)
        self.gate.set()
        time.sleep(0.1)
        self.assertEqual([event.attempt for event in wheel.read(PATIENCE)], [1])

    @both_forms
    def test_a_close_ends_it(self, form: Form) -> None:
        wheel = self.open("a", lease=600)
        _, running = self.work(form, wheel)
        wheel.close()
        self.gate.set()
        running.result(PATIENCE)

    def test_blocking_handlers_run_at_once_amid_quick_ones(self) -> None:
        def handler(event: timewheel.Event) -> None:
            threads.add(threading.current_thread())
            if event.payload:
                barrier.wait()

        threads: set[threading.Thread] = set()
        wheel, barrier = self.open(lease=600), threading.Barrier(5, timeout=PATIENCE)
        wheel.set_many((str(key), 0, b"" if key % 97 else b"block") for key in range(97 * 50))
        self.wait_until(lambda: not wheel.status().pending)
        timewheel.Worker(wheel, handler, concurrency=5).drain()
        self.assertEqual((wheel.status().acked, len(threads)), (97 * 50, 5))

    def test_one_thread_does_all_in_order_at_a_concurrency_of_one(self) -> None:
        def handler(event: timewheel.Event) -> None:
            calls.append((event.key, threading.current_thread()))
            if event.key in "cd":
                raise KeyError

        calls: list[tuple[str, threading.Thread]] = []
        timewheel.Worker(self.open("abcdef", lease=600), handler).drain()
        self.assertEqual(calls, [(key, calls[0][1]) for key in "abcdef"])

    def test_a_thread_takes_no_more_after_a_stop_or_a_close(self) -> None:
        def handler(event: timewheel.Event) -> None:
            keys.append(event.key)
            if event.key == "b":
                worker.stop()
            if event.key == "d":
                wheel.close()

        keys: list[str] = []
        wheel = self.open("abcdef", lease=600)
        for expected in "ab", "abcd":
            worker = timewheel.Worker(wheel, handler)
            worker.run()
            self.assertEqual(keys, list(expected))

    def test_an_interruption_that_comes_too_late_spares_the_next_job(self) -> None:
        def handler(event: timewheel.Event) -> None:
            if event.key == "a":
                # Unlike a call, an operator is not followed by a look for interruptions.
                assert None in map(time.sleep, [0.5])

        wheel = self.open("ab", lease=600, attempts=1)
        timewheel.Worker(wheel, handler, time_limit=0.2).drain()
        self.assertEqual([job.key for job in wheel.jobs()], ["a"])

    def test_a_backlog_for_a_built_in_handler_leaves_other_threads_their_turn(self) -> None:
        events: list[timewheel.Event] = []
        wheel = self.open(lease=600)
        wheel.set_many((str(key), 0) for key in range(200_000))
        worker = timewheel.Worker(wheel, events.append)
        running = self.in_thread(worker.run)
        self.wait_until(lambda: events)
        worker.stop()
        running.result(PATIENCE)
        self.assertLess(len(events), 200_000)

    def test_in_a_child_of_a_handler_the_worker_answers_for_nothing(self) -> None:
        process = self.start_program("""import os, threading
def leave():
    time.sleep(0.3)
    print(wheel.status().acked)
    os._exit(0)
def handler(event):
    print()
    if child := os.fork():
        os.waitpid(child, 0)
        worker.stop()
    else:
        threading.Thread(target=leave).start()
worker = timewheel.Worker(wheel, handler)
worker.run()
print(wheel.status().acked)""")
        assert process.stdout
        self.assertEqual(process.stdout.read(), "0\n1\n")

    def test_a_handler_of_the_wrong_form_loses_nothing(self) -> None:
        async def handler(event: timewheel.Event) -> None:
            pass

        wheel = self.open("a", lease=600)
        self.assertRaises(TypeError, timewheel.Worker(wheel, handler).drain)
        self.assertRaises(ValueError, timewheel.Worker, wheel, print, concurrency=0)
        self.assertEqual(wheel.status().delivered, 0)
        with closing(asyncio.new_event_loop()) as loop:
            timewheel.Worker(wheel, lambda event: loop.create_future()).drain()
        self.assertEqual((wheel.status().acked, wheel.status().retried), (0, 1))

    def test_work_that_has_not_run_is_never_acknowledged(self) -> None:
        def generator(event: timewheel.Event) -> Iterator[None]:
            yield

        async def async_generator(event: timewheel.Event) -> AsyncIterator[None]:
            yield

        async def forgets_to_await(event: timewheel.Event) -> object:
            return asyncio.sleep(0)

        def drain(kind: Any, handler: Any) -> None:
            if draining := kind(wheel, handler).drain():
                asyncio.run(draining)

        wheel = self.open(lease=600, attempts=1)
        for kind in timewheel.Worker, timewheel.AsyncWorker:
            for handler in generator, async_generator:
                self.assertRaisesRegex(TypeError, "generator", drain, kind, handler)
            for function in generator, async_generator, forgets_to_await:
                wheel.set("a", 0)
                self.wait_until(lambda: wheel.status().due)
                drain(kind, lambda event: function(event))
        self.assertEqual((wheel.status().acked, wheel.status().retried), (0, 6))

    @both_forms
    def test_any_exception_is_a_failed_attempt(self, form: Form) -> None:
        kinds = [SystemExit, KeyboardInterrupt, GeneratorExit, BaseException,
                 asyncio.CancelledError, timewheel.Interrupted]

        def steps(event: timewheel.Event) -> Iterator[None]:
            yield
            raise kinds[int(event.key)]

        wheel = self.open("012345", lease=600, attempts=1)
        form(wheel, steps)[1]("drain")
        self.assertEqual(wheel.status().dead, len(kinds))

    def test_an_exit_from_a_task_of_the_handler_uses_an_attempt(self) -> None:
        async def leave() -> None:
            sys.exit()

        async def handler(event: timewheel.Event) -> None:
            await asyncio.create_task(leave())

        wheel = self.open("a", lease=600, attempts=1)
        self.assertRaises(SystemExit, asyncio.run, timewheel.AsyncWorker(wheel, handler).run())
        self.assertEqual(wheel.status().dead, 1)

    def test_a_task_that_ends_as_it_is_made_counts_as_it_ended(self) -> None:
        """The factory does what asyncio.eager_task_factory does, from Python 3.12 on."""
        def run_at_once(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> Any:
            future = loop.create_future()
            with self.assertRaises(StopIteration) as end:
                coroutine.send(None)
            future.set_result(end.exception.value)
            return future

        async def handler(event: timewheel.Event) -> None:
            if event.key == "f":
                raise KeyError

        async def main() -> None:
            asyncio.get_running_loop().set_task_factory(run_at_once)
            await timewheel.AsyncWorker(wheel, handler).drain()
            asyncio.get_running_loop().set_task_factory(None)

        wheel = self.open("afb", lease=600)
        asyncio.run(main())
        self.assertEqual([job.key for job in wheel.jobs()], ["f"])

    def test_a_loop_that_closes_hands_back(self) -> None:
        async def main() -> None:
            worker = timewheel.AsyncWorker(wheel, lambda event: asyncio.sleep(999))
            running = asyncio.create_task(worker.run())
            while not wheel.status().leased and not running.done():
                await asyncio.sleep(0.01)

        wheel = self.open("a", lease=600, attempts=1)
        asyncio.run(main())
        self.assertEqual([event.attempt for event in wheel.read(PATIENCE)], [1])

    def test_a_handler_may_use_a_pool_of_processes(self) -> None:
        process = self.start_program("""import multiprocessing
def handler(event):
    print()
    for _ in range(3):
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.apply_async(time.sleep, [999])
            assert pool.apply(signal.getsignal, [signal.SIGTERM]) == signal.SIG_DFL
    worker.stop()
worker = timewheel.Worker(wheel, handler)
worker.run()
print(wheel.status().acked)""")
        self.assertEqual(process.communicate(timeout=PATIENCE)[0], "1\n")

    def test_sigterm_still_ends_a_program_that_outlives_its_async_worker(self) -> None:
        process = self.start_program("""async def main():
    await timewheel.AsyncWorker(wheel, lambda event: asyncio.sleep(print() or 0.3)).run()
    print(wheel.status().acked)
    await asyncio.sleep(999)
asyncio.run(main())""")
        process.terminate()
        self.assertEqual((process.communicate(timeout=PATIENCE)[0], process.returncode),
                         ("1\n", -signal.SIGTERM))

    def test_a_second_signal_ends_the_grace_under_a_handler_of_the_programs(self) -> None:
        process = self.start_program("""async def main():
    worker = timewheel.AsyncWorker(wheel, lambda event: asyncio.sleep(print() or 999), grace=999)
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, lambda: print(worker.stop()))
    await worker.run()
    print(wheel.read(60))
asyncio.run(main())""")
        process.terminate()
        self.assertEqual(process.stdout and process.stdout.readline(), "None\n")
        process.terminate()
        self.assertIn("'a', attempt 1", process.communicate(timeout=PATIENCE)[0])

    def test_signals_let_handlers_finish(self) -> None:
        blocking = "timewheel.Worker(wheel, lambda event: time.sleep(print() or 0.5)).run()"
        in_loop = ("asyncio.run(timewheel.AsyncWorker("
                   "wheel, lambda event: asyncio.sleep(print() or 0.5)).run())")
        for call, number, status in [(blocking, signal.SIGTERM, 0),
                                     (blocking, signal.SIGINT, -signal.SIGINT),
                                     (in_loop, signal.SIGTERM, 0),
                                     (in_loop, signal.SIGINT, -signal.SIGINT)]:
            process = self.start_program(f"try: {call}\nfinally: print(wheel.status().acked)")
            process.send_signal(number)
            self.assertEqual((process.communicate(timeout=PATIENCE)[0], process.returncode),
                             ("1\n", status))

    def test_a_second_signal_hands_back_at_once(self) -> None:
        process = self.start_program(
            "try: timewheel.Worker(wheel, lambda _: time.sleep(print() or 999), grace=999).run()\n"
            "finally: print(wheel.read(60))")
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGTERM)
        self.assertIn("'a', attempt 1", process.communicate(timeout=PATIENCE)[0])

    def test_a_signal_may_land_on_any_thread(self) -> None:
        def handler(event: timewheel.Event) -> None:
            time.sleep(0.1)
            signal.pthread_kill(threading.get_ident(), signal.SIGTERM)
            gate.wait(10)

        gate, wheel = threading.Event(), self.open("a", lease=600)
        self.addCleanup(gate.set)
        timewheel.Worker(wheel, handler, grace=0).run()
        self.assertEqual(wheel.status().acked, 0)
