# SPDX-License-Identifier: MIT
"""Calls that would hold up an event loop. A few threads make them, in order for each key."""
import asyncio
import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from ._waiting import Result, fulfil, start_thread

MOST_THREADS = 16  # the library keeps as many connections to a server


class Errand(NamedTuple):
    function: Callable[[], Any]
    future: Future[Any]
    line: object


class Errands:
    def __init__(self) -> None:
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._threads = 0
        self._ready: deque[Errand] = deque()
        # For each errand that is ready or running, those that wait for it.
        self._lines: dict[object, deque[Errand]] = {}

    async def run(self, function: Callable[[], Result], key: object = None) -> Result:
        """If this is cancelled, a call that has begun goes on, and still holds its key's line."""
        future: Future[Result] = Future()
        if self._process != os.getpid():  # a child of fork() has none of the threads
            self._start_afresh()
        self._add(Errand(function, future, key if isinstance(key, str) else future))
        return await asyncio.wrap_future(future)

    def _add(self, errand: Errand) -> None:
        with self._lock:
            if errand.line in self._lines:
                self._lines[errand.line].append(errand)
                return
            if self._threads < MOST_THREADS:
                start_thread(self._serve, "timewheel-errand")
                self._threads += 1
            self._lines[errand.line] = deque()
            self._ready.append(errand)

    def _next(self, done: Errand | None) -> Errand | None:
        with self._lock:
            if done and self._lines[done.line]:
                self._ready.append(self._lines[done.line].popleft())
            elif done:
                del self._lines[done.line]
            if self._ready:
                return self._ready.popleft()
            self._threads -= 1
            return None

    def _serve(self) -> None:
        errand = None
        while errand := self._next(errand):
            fulfil(errand.future, errand.function)
