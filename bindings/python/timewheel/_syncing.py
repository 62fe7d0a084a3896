# SPDX-License-Identifier: MIT
"""Syncs for event loops. One holds a thread and cannot be called off, so one runs at a time."""
import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future

from ._waiting import start_thread


class Syncs:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._asking: set[Future[None]] = set()
        self._thread_is_in = 0  # a process id, since a child of fork() does not have the thread

    async def wait_for(self, sync: Callable[[], None]) -> None:
        future: Future[None] = Future()
        with self._lock:
            if self._thread_is_in != os.getpid():
                start_thread(lambda: self._serve(sync), "timewheel-sync")
                self._thread_is_in = os.getpid()
            self._asking.add(future)
        try:
            await asyncio.wrap_future(future)
        finally:
            with self._lock:
                self._asking.discard(future)

    def _next_round(self) -> set[Future[None]]:
        with self._lock:
            asking, self._asking = self._asking, set()
            if not asking:
                self._thread_is_in = 0
            return asking

    def _serve(self, sync: Callable[[], None]) -> None:
        """Each sync is for all who asked before it began."""
        while asking := self._next_round():
            failure = None
            try:
                sync()
            except Exception as error:
                failure = error
            for future in filter(Future.set_running_or_notify_cancel, asking):
                if failure:
                    future.set_exception(failure)
                else:
                    future.set_result(None)
