# SPDX-License-Identifier: MIT
"""Workers. The C library has the rules and renews the leases; this does what its steps say."""
import asyncio
import inspect
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import Generic, TypeVar

from . import _signals
from ._core import Event, NativeWorker, seconds
from ._failures import NoHandler, describe, log, warn_of_answer
from ._handlers import Handler, Handlers, NotToBlame, Report, Tasks, Threads, by_prefix
from ._records import Duration
from ._waiting import Bell, repeated_wait, repeated_wait_async
from ._wheel import Wheel

MOST_CONCURRENCY = 10_000
# The first exception that ends a wait stops the worker, the next its grace, and the last all waits.
MOST_INTERRUPTIONS = 3
# What a loop has, after its worker has stopped for SIGTERM, before that ends the process after all.
SECONDS_TO_EXIT = 1

# The steps and outcomes of <timewheel.h>, which never change.
RUN, CANCELLED, LOST, TIME_LIMIT, SHUTDOWN, GIVE_UP = range(1, 7)
DONE, FAILED, HANDED_BACK, WAS_ANSWERED, WAS_LOST = range(1, 6)
WARNINGS = {
    CANCELLED: "lost the lease on %r, which was cancelled",
    LOST: "lost the lease on %r, which ran out",
    TIME_LIMIT: "%r has passed the time limit",
    SHUTDOWN: "%r has outlasted the grace, and is handed back",
    GIVE_UP: "the handler of %r does not stop, and is left behind",
}

Form = Callable[[Handler, Report, NativeWorker], Handlers]
Result = TypeVar("Result")


class _Shift:
    """One run of a worker."""

    def __init__(self, wheel: Wheel, native: NativeWorker, bell: Bell, form: Form,
                 handler: Handler) -> None:
        self.wheel, self.native, self.bell = wheel, native, bell
        self.handlers = form(handler, self._finish, native)
        self._events = native.events
        self._raised: list[BaseException] = []

    def _finish(self, event: Event, error: BaseException | None) -> bool:
        """It logs first, since the worker may end as soon as it has answered."""
        is_blameless = isinstance(error, NotToBlame)
        if self._events.pop(event.receipt, None) is None:
            return False
        text = None if error is None or is_blameless else describe(error)
        if isinstance(error, NoHandler):
            log.error("%r failed at attempt %d: %s", event.key, event.attempt, text)
        elif text is not None and not event._is_told:
            log.error("%r failed at attempt %d", event.key, event.attempt, exc_info=error)
        outcome = DONE if error is None else HANDED_BACK if is_blameless else FAILED
        try:
            if self.native.finish(event.receipt, outcome, text) == WAS_LOST:
                warn_of_answer(event, None)
        except OSError as refusal:
            warn_of_answer(event, refusal)
        return True

    def _start(self, event: Event) -> None:
        try:
            self.handlers.start(event)
        except BaseException:
            self.handlers.stop(event)
            self._finish(event, NotToBlame())
            raise

    def _tell(self, kind: int, event: Event) -> None:
        event._is_told = True
        event.lease_lost |= kind in (CANCELLED, LOST)
        log.warning(WARNINGS[kind], event.key)
        if kind == CANCELLED:
            self.handlers.tell_of_cancel(event)
        elif kind != GIVE_UP:
            self.handlers.stop(event)

    def _take_step(self, kind: int, receipt: int, event: Event | None) -> None:
        if event:
            self._start(event)
        elif event := self._events.get(receipt):
            self._tell(kind, event)
        if kind == GIVE_UP:
            if self._events.pop(receipt, None):
                self.handlers.leave_behind()
            self.native.finish(receipt, FAILED)

    def waits(self) -> Iterator[None]:
        """Works until the end, and yields to wait for the bell or the native worker."""
        while True:
            if self.wheel.closed:
                self.native.stop(False)
            step = self.native.next()
            if not step:
                return
            if isinstance(step, tuple):
                self._take_step(*step)
            else:
                yield

    def interrupt(self, error: BaseException) -> None:
        self._raised.append(error)
        self.native.stop(len(self._raised) > 1)

    def raise_interruption(self) -> None:
        if self._raised:
            raise self._raised[0]


class _Worker(Generic[Result]):
    def __init__(self, wheel: Wheel,
                 handler: Callable[[Event], Result] | Mapping[str, Callable[[Event], Result]], *,
                 concurrency: int = 1, time_limit: Duration = 3600, grace: Duration = 30) -> None:
        self._functions = list(handler.values()) if isinstance(handler, Mapping) else [handler]
        if not isinstance(wheel, Wheel) or not all(map(callable, self._functions)):
            raise TypeError("a worker takes a wheel, and a function or a map of prefixes to them")
        if not isinstance(concurrency, int):
            raise TypeError("concurrency must be int")
        if not 1 <= concurrency <= MOST_CONCURRENCY:
            raise ValueError(f"concurrency is 1 to {MOST_CONCURRENCY}")
        if not seconds(time_limit):
            raise ValueError("time_limit cannot be zero")
        self._wheel = wheel
        self._handler = by_prefix(handler) if isinstance(handler, Mapping) else handler
        self._settings = concurrency, seconds(time_limit), seconds(grace)
        self._stopping = False
        self._running = threading.Lock()
        self._native: NativeWorker | None = None
        self._signal_count = 0
        self._put_off: set[int] = set()  # signals that would have ended the program

    def stop(self) -> None:
        """Ends run() for good. For any thread, a handler or a signal handler."""
        self._stopping = True
        if native := self._native:
            native.stop(False)

    def _hear_signal(self, number: int, is_handled: bool) -> None:
        self._signal_count += 1
        if self._stopping and self._signal_count > 1 and self._native:
            self._native.stop(True)
        if not is_handled:
            self._put_off.add(number)
            self.stop()

    @contextmanager
    def _shift(self, form: Form, until_idle: bool) -> Iterator[_Shift]:
        if any(inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
               for function in self._functions):
            raise TypeError("the handler is a generator, so calling it would not run it")
        if not self._running.acquire(blocking=False):
            raise RuntimeError("the worker is running already")
        with ExitStack() as stack:
            stack.callback(self._running.release)
            self._signal_count, self._put_off = 0, set()
            stack.enter_context(_signals.listening(self._hear_signal))
            bell = stack.enter_context(self._wheel._bell())
            self._native = self._wheel._worker(*self._settings, until_idle)
            stack.enter_context(closing(self._native))
            if self._stopping:
                self.stop()
            shift = _Shift(self._wheel, self._native, bell, form, self._handler)
            stack.enter_context(closing(shift.handlers))
            yield shift
        shift.raise_interruption()
        if signal.SIGINT in self._put_off:
            raise KeyboardInterrupt


class Worker(_Worker[object]):
    """Calls handler(event) in up to `concurrency` threads.

    In a map of handlers, that of the longest prefix of the key is called.
    A return acknowledges the event, and any other end retries it. Its lease is renewed meanwhile.
    A handler is stopped after `time_limit`, or `grace` after a shutdown has begun.
    """

    def run(self) -> None:
        """Works until stop(), a close of the wheel, SIGTERM or Ctrl-C."""
        self._work(until_idle=False)

    def drain(self) -> None:
        """Works until nothing is due and no handler runs."""
        self._work(until_idle=True)

    def _work(self, until_idle: bool) -> None:
        if any(map(inspect.iscoroutinefunction, self._functions)):
            raise TypeError("the handler is asynchronous, and needs an AsyncWorker")
        with self._shift(Threads, until_idle) as shift, shift.bell.rung_by_signals():
            wait = repeated_wait(shift.bell, shift.native.fd)
            for _ in range(MOST_INTERRUPTIONS):
                try:
                    for _ in shift.waits():
                        wait()
                    break
                except BaseException as error:
                    shift.interrupt(error)


class AsyncWorker(_Worker[Awaitable[object]]):
    """As Worker, with a task for each event."""

    async def run(self) -> None:
        """Works until stop(), a close of the wheel, SIGTERM, or its own cancellation."""
        await self._work(until_idle=False)

    async def drain(self) -> None:
        """Works until nothing is due and no handler runs."""
        await self._work(until_idle=True)

    async def _work(self, until_idle: bool) -> None:
        with (self._shift(Tasks, until_idle) as shift,
              repeated_wait_async(shift.bell, shift.native.fd) as wait):
            for _ in range(MOST_INTERRUPTIONS):
                try:
                    for _ in shift.waits():
                        await wait()
                    break
                except (Exception, asyncio.CancelledError) as error:
                    shift.interrupt(error)
        if signal.SIGTERM in self._put_off and not _signals.is_anyone_listening():
            asyncio.get_running_loop().call_later(SECONDS_TO_EXIT, signal.raise_signal,
                                                  signal.SIGTERM)
