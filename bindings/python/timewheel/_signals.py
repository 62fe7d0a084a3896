# SPDX-License-Identifier: MIT
"""SIGTERM and SIGINT, for the workers of the main thread."""
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from types import FrameType
from typing import Any

DEFAULTS: dict[int, Any] = {signal.SIGINT: signal.default_int_handler,
                            signal.SIGTERM: signal.SIG_DFL}

# Gets the signal's number, and whether the program has a handler of its own for it.
Listener = Callable[[int, bool], None]

_listeners: list[Listener] = []
_forking = threading.local()


@dataclass
class _Receiver:
    """Stands in for the program's handler. The program may keep it, and call it from a new one."""
    theirs: Any

    def __call__(self, number: int, frame: FrameType | None) -> None:
        is_handled = self.theirs not in (DEFAULTS[number], signal.SIG_DFL)
        current: object = signal.getsignal(number)
        if current is self:
            for listener in _listeners.copy():
                listener(number, is_handled)
        if callable(self.theirs) and (is_handled or not _listeners):
            self.theirs(number, frame)
        elif not _listeners and current is self:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)


def _take() -> None:
    with suppress(ValueError):  # a sub-interpreter gets no signals
        for number in DEFAULTS:
            theirs = signal.getsignal(number)
            if theirs not in (signal.SIG_IGN, None) and not isinstance(theirs, _Receiver):
                signal.signal(number, _Receiver(theirs))


def _restore() -> None:
    with suppress(ValueError):
        for number in DEFAULTS:
            if isinstance(receiver := signal.getsignal(number), _Receiver):
                signal.signal(number, receiver.theirs)


def is_anyone_listening() -> bool:
    return bool(_listeners)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """The program's own handlers still run. In any other thread this does nothing."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    _listeners.append(listener)
    try:
        _take()
        yield
    finally:
        with suppress(ValueError):  # in a child, the list has been emptied
            _listeners.remove(listener)
        if not _listeners:
            _restore()


# A child, such as one of a multiprocessing.Pool, has no worker and must die of SIGTERM as usual.
# One that comes before the child has its old handlers back would be lost, so it is blocked.
def _before_fork() -> None:
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, DEFAULTS) if _listeners else None


def _after_fork() -> None:
    if (mask := getattr(_forking, "mask", None)) is not None:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _after_fork_in_child() -> None:
    if _listeners:
        _listeners.clear()
        _restore()
        signal.set_wakeup_fd(-1)
    _after_fork()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork,
                    after_in_child=_after_fork_in_child)
