# SPDX-License-Identifier: MIT
"""The two ways to run handlers: in threads, and in asyncio's tasks."""
import asyncio
import inspect
import sys
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Protocol

from ._core import NO_HANDLER, Event, match_prefix, raise_in_thread
from ._failures import NoHandler
from ._waiting import start_thread

Handler = Callable[[Event], object]
# Gets what the handler raised, or None.
Report = Callable[[Event, BaseException | None], None]


class Interrupted(BaseException):
    """Raised in a handler's thread to stop it, as CancelledError is in a task."""


class NotToBlame(Exception):
    """Reported for a handler that could not start, or whose event loop closed."""


class Handlers(Protocol):
    def start(self, event: Event) -> None: ...
    def tell_of_cancel(self, event: Event) -> None: ...
    def stop(self, event: Event) -> None: ...
    def close(self) -> None: ...


def by_prefix(handlers: Mapping[str, Handler]) -> Handler:
    prefixes, functions = tuple(handlers), tuple(handlers.values())
    if not prefixes:
        raise ValueError("the map of handlers is empty, so every job would fail")
    match_prefix(prefixes, "")  # refuses a bad prefix now

    def handle(event: Event) -> object:
        if (place := match_prefix(prefixes, event.key)) < 0:
            raise NoHandler(NO_HANDLER)
        return functions[place](event)

    return handle


def refuse_unfinished(result: object) -> None:
    if isinstance(result, Awaitable | Generator | AsyncGenerator | Future):
        if inspect.iscoroutine(result):
            result.close()
        raise TypeError(f"the handler returned a {type(result).__name__}, so its work has not run "
                        "to its end; a handler cannot yield, and only an AsyncWorker awaits it")


@dataclass
class _Call:
    event: Event
    thread: int = 0  # while it is in the handler
    is_stopped: bool = False


class Threads:
    """A thread starts whenever none is idle, so one that hangs takes no other's place."""

    def __init__(self, handler: Handler, report: Report) -> None:
        self._handler, self._report = handler, report
        self._queue: SimpleQueue[_Call | None] = SimpleQueue()
        self._calls: dict[Event, _Call] = {}
        self._lock = threading.RLock()
        self._started = self._idle = 0

    def start(self, event: Event) -> None:
        with self._lock:
            if self._idle:
                self._idle -= 1
            else:
                start_thread(self._serve, f"timewheel-{self._started}")
                self._started += 1
            call = self._calls[event] = _Call(event)
        self._queue.put(call)

    def tell_of_cancel(self, event: Event) -> None:
        """An exception at any point is too rough for that. The thread has event.lease_lost."""

    def stop(self, event: Event) -> None:
        with self._lock:
            if (call := self._calls.get(event)) and not call.is_stopped:
                call.is_stopped = True
                if call.thread:
                    raise_in_thread(call.thread, Interrupted)

    def close(self) -> None:
        for event in self._calls.copy():
            self.stop(event)
        for _ in range(self._started):
            self._queue.put(None)

    def _call(self, call: _Call) -> None:
        try:
            with self._lock:
                if call.is_stopped:
                    raise Interrupted
                call.thread = threading.get_ident()
            refuse_unfinished(self._handler(call.event))
        finally:
            with self._lock:
                call.thread = 0

    def _serve(self) -> None:
        """Interrupted may still be on its way after a stop, so the thread then takes no more."""
        with suppress(Interrupted):
            while call := self._queue.get():
                failure = None
                try:
                    self._call(call)
                except BaseException as error:
                    failure = error
                with self._lock:
                    del self._calls[call.event]
                    self._idle += not call.is_stopped
                self._report(call.event, failure)
                if call.is_stopped:
                    return


class Tasks:
    def __init__(self, handler: Handler, report: Report) -> None:
        self._handler, self._report = handler, report
        self._tasks: dict[Event, asyncio.Task[None]] = {}
        self._worker = asyncio.current_task()

    def start(self, event: Event) -> None:
        self._tasks[event] = asyncio.create_task(self._call(event))
        # For a task that is cancelled before it has begun.
        self._tasks[event].add_done_callback(lambda _: self._end(event, asyncio.CancelledError()))

    def stop(self, event: Event) -> None:
        if task := self._tasks.get(event):
            task.cancel()

    tell_of_cancel = stop

    def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def _call(self, event: Event) -> None:
        """It raises nothing, since SystemExit from a task would end the whole loop."""
        failure = None
        try:
            result = self._handler(event)
            refuse_unfinished(await result if inspect.isawaitable(result) else result)
        except BaseException as error:
            failure = error
        self._end(event, failure)

    def _is_loop_closing(self) -> bool:
        """If a SystemExit closes it, that may be from a task that the handler made."""
        return bool(self._worker and self._worker.cancelling()
                    and not isinstance(sys.exception(), SystemExit))

    def _end(self, event: Event, failure: BaseException | None) -> None:
        if self._tasks.pop(event, None):
            is_cut_short = isinstance(failure, asyncio.CancelledError | KeyboardInterrupt)
            self._report(event, NotToBlame() if is_cut_short and self._is_loop_closing()
                         else failure)
