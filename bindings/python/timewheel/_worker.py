# SPDX-License-Identifier: MIT
"""Workers: a handler for each event, in threads or in asyncio's tasks."""
import asyncio
import inspect
import logging
import math
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from time import monotonic
from typing import Generic, TypeAlias, TypeVar

from ._core import ClosedError, Event, seconds
from ._records import Duration
from ._waiting import Bell, wait, wait_async
from ._wheel import Wheel

MOST_CONCURRENCY = 10_000
RENEWALS_PER_LEASE = 3

log = logging.getLogger("timewheel")
Result = TypeVar("Result")
Waits: TypeAlias = Iterator[tuple[list[int], float]]  # descriptors, and seconds


class _Worker(Generic[Result]):
    """The rules of both forms. Its generators yield what to wait for."""

    def __init__(self, wheel: Wheel, handler: Callable[[Event], Result], *, concurrency: int = 1,
                 time_limit: Duration = 3600, grace: Duration = 30) -> None:
        if not isinstance(wheel, Wheel) or not callable(handler):
            raise TypeError("a worker takes a wheel and a function")
        if not isinstance(concurrency, int):
            raise TypeError("concurrency must be int")
        if not 1 <= concurrency <= MOST_CONCURRENCY:
            raise ValueError(f"concurrency is 1 to {MOST_CONCURRENCY}")
        self._wheel, self._handler, self._concurrency = wheel, handler, concurrency
        self._time_limit, self._grace = seconds(time_limit), seconds(grace)
        if not self._time_limit:
            raise ValueError("time_limit cannot be zero")
        self._lease = wheel.status().lease.total_seconds()
        self._held: dict[Event, float] = {}  # with the end of each one's time
        self._last_renewal = -math.inf
        self._stopping = False
        self._running = threading.Lock()
        self._bell: Bell | None = None

    def stop(self) -> None:
        """Ends run() for good. For any thread, a handler or a signal handler."""
        self._stopping = True
        self._ring()

    def _ring(self) -> None:
        if bell := self._bell:
            bell.ring()

    @contextmanager
    def _shift(self) -> Iterator[tuple[Bell, int]]:
        if not self._running.acquire(blocking=False):
            raise RuntimeError("the worker is running already")
        try:
            with self._wheel._watch() as (self._bell, fd):
                yield self._bell, fd
        finally:
            for event in self._held.copy():
                self._answer(event, lambda: event.snooze(0))
            self._held.clear()
            self._running.release()

    def _answer(self, event: Event, request: Callable[[], None]) -> None:
        if not self._lease:
            return
        try:
            request()
        except OSError as error:
            log.warning("could not answer for %r: %s", event.key, error)

    def _finish(self, event: Event, error: BaseException | None) -> None:
        """If the handler has answered, or the event was handed back, the receipt is stale."""
        if error is None:
            self._answer(event, event.ack)
        else:
            self._answer(event, event.retry)
            log.error("%r failed at attempt %d", event.key, event.attempt, exc_info=error)
        self._held.pop(event, None)
        self._ring()

    def _renew(self) -> float:
        """Returns the seconds until it has to again."""
        now = monotonic()
        if not self._lease or not self._held or self._wheel.closed:
            return math.inf
        interval = self._lease / RENEWALS_PER_LEASE
        if now >= self._last_renewal + interval:
            for event, end in self._held.copy().items():
                if now < end:
                    self._answer(event, event.extend)
                elif self._last_renewal < end:
                    log.warning("%r has passed the time limit", event.key)
            self._last_renewal = now
        return self._last_renewal + interval - now

    def _take(self, bell: Bell, fd: int, start: Callable[[Event], None], until_idle: bool) -> Waits:
        with suppress(ClosedError):
            while not self._stopping and not self._wheel.closed:
                free = self._concurrency - len(self._held)
                events = self._wheel._take(free) if free else []
                if until_idle and not events and free == self._concurrency:
                    return
                self._held.update(dict.fromkeys(events, monotonic() + self._time_limit))
                for event in events:
                    start(event)
                yield [bell.fd, fd] if len(events) < free else [bell.fd], self._renew()
                bell.silence()

    def _let_finish(self, bell: Bell) -> Waits:
        began = monotonic()
        while self._held and (left := began + self._grace - monotonic()) > 0:
            yield [bell.fd], min(left, self._renew())
            bell.silence()


class Worker(_Worker[object]):
    """Calls handler(event) in up to `concurrency` threads.

    A return acknowledges the event, and an exception retries it. Its lease is renewed for up to
    `time_limit`. On shutdown, handlers have `grace` to finish; then their events are handed back.
    """

    def run(self) -> None:
        """Works until stop(), a close of the wheel, SIGTERM or Ctrl-C."""
        self._work(until_idle=False)

    def drain(self) -> None:
        """Works until nothing is due and no handler runs."""
        self._work(until_idle=True)

    def _serve(self, queue: SimpleQueue[Event | None]) -> None:
        while event := queue.get():
            try:
                if inspect.isawaitable(self._handler(event)):
                    raise TypeError("the handler is asynchronous, and needs an AsyncWorker")
            except BaseException as error:
                self._finish(event, error)
            else:
                self._finish(event, None)

    @contextmanager
    def _threads(self) -> Iterator[Callable[[Event], None]]:
        """They are daemons, so that a handler that hangs does not keep the process."""
        queue: SimpleQueue[Event | None] = SimpleQueue()
        try:
            for number in range(self._concurrency):
                threading.Thread(target=self._serve, args=[queue], name=f"timewheel-{number}",
                                 daemon=True).start()
            yield queue.put
        finally:
            for _ in range(self._concurrency):
                queue.put(None)

    @contextmanager
    def _stopped_by_signals(self) -> Iterator[None]:
        """Takes those that the program has left alone. KeyboardInterrupt waits for the end."""
        received: list[int] = []

        def receive(number: int, frame: object) -> None:
            received.append(number)
            if len(received) > 1:
                self._grace = 0
            self.stop()

        defaults: dict[int, signal.Handlers | Callable[..., object]] = {
            signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
        taken = [number for number in defaults if signal.getsignal(number) is defaults[number]
                 and threading.current_thread() is threading.main_thread()]
        for number in taken:
            signal.signal(number, receive)
        try:
            yield
        finally:
            for number in taken:
                signal.signal(number, defaults[number])
        if signal.SIGINT in received:
            raise KeyboardInterrupt

    def _work(self, until_idle: bool) -> None:
        if inspect.iscoroutinefunction(self._handler):
            raise TypeError("the handler is asynchronous, and needs an AsyncWorker")
        with self._stopped_by_signals(), self._shift() as (bell, fd), \
                bell.rung_by_signals(), self._threads() as start:
            try:
                for awaited in self._take(bell, fd, start, until_idle):
                    wait(*awaited)
            finally:
                for awaited in self._let_finish(bell):
                    wait(*awaited)


class AsyncWorker(_Worker[Awaitable[object]]):
    """As Worker, with a task for each event. One that passes `time_limit` is cancelled."""

    async def run(self) -> None:
        """Works until stop(), a close of the wheel, or its own cancellation."""
        await self._work(until_idle=False)

    async def drain(self) -> None:
        """Works until nothing is due and no handler runs."""
        await self._work(until_idle=True)

    async def _serve(self, event: Event) -> None:
        try:
            async with asyncio.timeout(self._time_limit):
                result = self._handler(event)
                if inspect.isawaitable(result):
                    await result
        except (Exception, asyncio.CancelledError) as error:
            if event in self._held:
                self._finish(event, error)
        else:
            self._finish(event, None)

    async def _work(self, until_idle: bool) -> None:
        tasks: set[asyncio.Task[None]] = set()

        def start(event: Event) -> None:
            task = asyncio.create_task(self._serve(event))
            tasks.add(task)
            task.add_done_callback(tasks.discard)

        try:
            with self._shift() as (bell, fd):
                try:
                    for awaited in self._take(bell, fd, start, until_idle):
                        await wait_async(*awaited)
                finally:
                    for awaited in self._let_finish(bell):
                        await wait_async(*awaited)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
