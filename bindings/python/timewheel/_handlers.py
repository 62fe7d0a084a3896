# SPDX-License-Identifier: MIT
"""The two ways to run handlers: in threads, and in asyncio's tasks."""
import asyncio
import inspect
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Mapping
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Protocol

from ._core import NO_HANDLER, Event, NativeWorker, match_prefix
from ._failures import NoHandler, warn_of_answer
from ._waiting import start_thread

Handler = Callable[[Event], object]
# Gets what the handler raised, or None. Returns False if the handler had been left behind.
Report = Callable[[Event, BaseException | None], bool]
Task = asyncio.Task[BaseException | None]


class NotToBlame(Exception):
    """Reported for a handler that could not start, or whose event loop closed."""


class Handlers(Protocol):
    def start(self, event: Event) -> None: ...
    def tell_of_cancel(self, event: Event) -> None: ...
    def stop(self, event: Event) -> None: ...
    def leave_behind(self) -> None: ...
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
    if result is not None and isinstance(result, (Awaitable, Generator, AsyncGenerator, Future)):
        if inspect.iscoroutine(result):
            result.close()
        raise TypeError(f"the handler returned a {type(result).__name__}, so its work has not run "
                        "to its end; a handler cannot yield, and only an AsyncWorker awaits it")


class Threads:
    """There is one for each job in hand, and one that hangs takes no other's place.

    Only the worker's own thread calls the public methods.
    """

    def __init__(self, handler: Handler, report: Report, native: NativeWorker) -> None:
        self._handler = handler
        # Only Python code hands the GIL over, so a backlog for a built-in would keep it.
        if not inspect.isfunction(handler):
            self._handler = lambda event: handler(event)
        self._report, self._native = report, native
        self._queue: SimpleQueue[Event | None] = SimpleQueue()
        self._started = self._left_behind = 0

    def start(self, event: Event) -> None:
        if self._started - self._left_behind < len(self._native.events):
            start_thread(self._serve, f"timewheel-{self._started}")
            self._started += 1
        self._queue.put(event)

    def tell_of_cancel(self, event: Event) -> None:
        """An exception at any point is too rough for that. The thread has event.lease_lost."""

    def stop(self, event: Event) -> None:
        self._native.interrupt(event)

    def leave_behind(self) -> None:
        self._left_behind += 1

    def close(self) -> None:
        for event in self._native.events.copy().values():
            self.stop(event)
        for _ in range(self._started):
            self._queue.put(None)

    def _serve(self) -> None:
        while event := self._queue.get():
            unfinished = self._native.run(event, self._handler, refuse_unfinished, warn_of_answer)
            if unfinished and not self._report(*unfinished):
                return


class Tasks:
    def __init__(self, handler: Handler, report: Report, native: NativeWorker) -> None:
        self._handler, self._report = handler, report
        self._tasks: dict[Event, Task] = {}
        self._events: dict[Task, Event] = {}
        self._loop = asyncio.get_running_loop()
        self._worker = asyncio.current_task()

    def start(self, event: Event) -> None:
        task = self._tasks[event] = self._loop.create_task(self._call(event))
        self._events[task] = event
        task.add_done_callback(self._end_unreported)

    def stop(self, event: Event) -> None:
        if task := self._tasks.get(event):
            task.cancel()

    tell_of_cancel = stop

    def leave_behind(self) -> None:
        """Every job gets a new task, so none has to be replaced."""

    def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def _call(self, event: Event) -> BaseException | None:
        """It raises nothing, since SystemExit from a task would end the whole loop."""
        failure = None
        try:
            result = self._handler(event)
            refuse_unfinished(await result if inspect.isawaitable(result) else result)
        except BaseException as error:
            failure = error
        if event not in self._tasks:
            return failure
        self._end(event, failure)
        return None

    def _end_unreported(self, task: Task) -> None:
        """For one that was cancelled before it began, or that an eager factory ran to its end."""
        self._end(self._events[task],
                  asyncio.CancelledError() if task.cancelled() else task.result())

    def _is_loop_closing(self) -> bool:
        """If a SystemExit closes it, that may be from a task that the handler made."""
        return bool(self._worker and self._worker.cancelling()
                    and not isinstance(sys.exception(), SystemExit))

    def _end(self, event: Event, failure: BaseException | None) -> None:
        task = self._tasks.pop(event)
        del self._events[task]
        task.remove_done_callback(self._end_unreported)
        is_cut_short = isinstance(failure, (asyncio.CancelledError, KeyboardInterrupt))
        self._report(event, NotToBlame() if is_cut_short and self._is_loop_closing() else failure)
