# SPDX-License-Identifier: MIT
"""Waiting for descriptors, in a thread or in an event loop. Any wait may end early."""
import asyncio
import math
import os
import select
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar

LONGEST_WAIT = 86400.0  # poll() counts milliseconds in an int

Result = TypeVar("Result")


class Bell:
    """Wakes a wait from another thread or a signal handler, and does nothing once closed."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self.fd, self.write_fd = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)

    def ring(self) -> None:
        with self._lock, suppress(BlockingIOError):
            if self.write_fd >= 0:
                os.write(self.write_fd, b"!")

    def silence(self) -> None:
        with suppress(BlockingIOError):
            os.read(self.fd, 256)

    @contextmanager
    def rung_by_signals(self) -> Iterator[None]:
        """A signal may land on any thread, but Python handles it only when the main one wakes."""
        with ExitStack() as stack:
            with suppress(ValueError):  # only the main thread of the main interpreter gets them
                previous = signal.set_wakeup_fd(self.write_fd, warn_on_full_buffer=False)
                stack.callback(signal.set_wakeup_fd, previous)
                if previous >= 0:  # an event loop's, which learns of signals only through it
                    signal.set_wakeup_fd(previous)
            yield

    def close(self) -> None:
        with self._lock:
            write_fd, self.write_fd = self.write_fd, -1
        os.close(write_fd)
        os.close(self.fd)


def start_thread(function: Callable[[], None], name: str) -> None:
    """As a daemon, so that one that hangs does not keep the process."""
    thread = threading.Thread(target=function, name=name)
    with suppress(RuntimeError):  # a sub-interpreter may not have daemons
        thread.daemon = True
    thread.start()


def fulfil(future: Future[Result], function: Callable[[], Result]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)


async def in_thread(function: Callable[[], Result], name: str) -> Result:
    """Not in the loop's executor, whose threads the end of the loop would wait for."""
    future: Future[Result] = Future()
    start_thread(lambda: fulfil(future, function), name)
    return await asyncio.wrap_future(future)


def wait(descriptors: Sequence[int], seconds: float = math.inf) -> None:
    poll = select.poll()
    for fd in descriptors:
        poll.register(fd, select.POLLIN)
    poll.poll(1000 * max(0, min(seconds, LONGEST_WAIT)))


async def wait_async(descriptors: Sequence[int], seconds: float = math.inf) -> None:
    loop, woken = asyncio.get_running_loop(), asyncio.Event()
    timer = loop.call_later(min(seconds, LONGEST_WAIT), woken.set)
    try:
        for fd in descriptors:
            loop.add_reader(fd, woken.set)
        await woken.wait()
    finally:
        timer.cancel()
        for fd in descriptors:
            loop.remove_reader(fd)


def repeated_wait(bell: Bell, fd: int) -> Callable[[], None]:
    """For many waits on the same two, each of which silences the bell."""
    def wait_again() -> None:
        if (bell.fd, select.POLLIN) in poll.poll():
            bell.silence()

    poll = select.poll()
    poll.register(bell.fd, select.POLLIN)
    poll.register(fd, select.POLLIN)
    return wait_again


@contextmanager
def repeated_wait_async(bell: Bell, fd: int) -> Iterator[Callable[[], Awaitable[None]]]:
    """The same in an event loop, which keeps the descriptors meanwhile."""
    loop = asyncio.get_running_loop()
    woken: asyncio.Future[None] = loop.create_future()

    def wait_again() -> Awaitable[None]:
        nonlocal woken
        woken = loop.create_future()
        return woken

    def wake() -> None:
        if not woken.done():
            woken.set_result(None)

    def hear_bell() -> None:
        bell.silence()
        wake()

    try:
        loop.add_reader(bell.fd, hear_bell)
        loop.add_reader(fd, wake)
        yield wait_again
    finally:
        loop.remove_reader(bell.fd)
        loop.remove_reader(fd)
