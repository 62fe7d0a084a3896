# SPDX-License-Identifier: MIT
"""SIGTERM and SIGINT, for the workers of the main thread."""
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

DEFAULTS: dict[int, Any] = {signal.SIGINT: signal.default_int_handler,
                            signal.SIGTERM: signal.SIG_DFL}

# Gets the signal's number, and whether the program has a handler of its own for it.
Listener = Callable[[int, bool], None]

_listeners: list[Listener] = []
_replaced: dict[int, Any] = {}
_forking = threading.local()


def _receive(number: int, frame: FrameType | None) -> None:
    theirs = _replaced.get(number, DEFAULTS[number])
    is_handled = theirs not in (DEFAULTS[number], signal.SIG_DFL)
    for listener in _listeners.copy():
        listener(number, is_handled)
    if is_handled:
        theirs(number, frame)


def _take() -> None:
    with suppress(ValueError):  # a sub-interpreter gets no signals
        for number in DEFAULTS:
            if (theirs := signal.getsignal(number)) not in (signal.SIG_IGN, None, _receive):
                _replaced[number] = theirs
                signal.signal(number, _receive)


def _restore() -> None:
    with suppress(ValueError):
        for number, theirs in _replaced.items():
            if signal.getsignal(number) is _receive:
                signal.signal(number, theirs)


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
