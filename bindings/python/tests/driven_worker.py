# SPDX-License-Identifier: MIT
"""The driver's workers. bindings/tests/rig.py says what their handlers do."""
import asyncio
import ctypes
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import timewheel

# Kept, or a task that was left behind would complain in a later scenario's log.
LOOPS: list[asyncio.AbstractEventLoop] = []


class Unprintable(Exception):
    def __str__(self) -> str:
        raise self


class Handlers:
    def __init__(self, wheel: timewheel.Wheel, folder: str) -> None:
        self.wheel, self.folder = wheel, Path(folder)

    def note(self, line: str) -> None:
        # A handler that was left behind may outlast its scenario.
        with suppress(FileNotFoundError), open(self.folder / "notes", "a") as notes:
            notes.write(line + "\n")

    def by_prefix(self, handler: Callable[[timewheel.Event], Any],
                  prefixes: list[str] | None) -> Any:
        def handle(prefix: str, event: timewheel.Event) -> Any:
            self.note(f"by {prefix} {event.key}")
            return handler(event)

        return handler if prefixes is None else {each: partial(handle, each) for each in prefixes}

    def is_shut(self) -> bool:
        return self.folder.exists() and not (self.folder / "gate").exists()

    def pauses(self, event: timewheel.Event) -> Iterator[None]:
        """What both forms do. It yields where the handler waits."""
        self.note(f"start {event.key} {event.attempt}")
        match event.payload:
            case b"fail":
                raise KeyError(event.key)
            case b"garbled":
                raise ValueError("a\0b\udc80c" + "é" * 5000)
            case b"unprintable":
                raise Unprintable
            case b"crash":
                sys.exit()
            case b"block":
                ctypes.PyDLL(None).usleep(400_000)  # keeps the GIL
                yield
            case b"bury":
                event.bury()
            case b"again":
                self.wheel.set(event.key, 0, b"ok")
                self.note(f"set {event.key}")
        while event.payload in (b"wait", b"deaf", b"bury", b"again") and self.is_shut():
            yield

    def in_thread(self, event: timewheel.Event) -> object:
        if event.payload == b"other":
            self.sleep_through(event)
            self.wheel.set("other", 0, b"ok")
            self.note(f"set {event.key}")
            return None
        is_deaf = event.payload == b"deaf"
        while is_deaf and self.is_shut():
            with suppress(timewheel.Interrupted):
                self.sleep_through(event)
        try:
            if not is_deaf:
                self.sleep_through(event)
        except timewheel.Interrupted:
            self.note(f"told {event.key}")
        return self.pauses(event) if event.payload == b"unfinished" else None

    def sleep_through(self, event: timewheel.Event) -> None:
        for _ in self.pauses(event):
            if event.lease_lost:
                raise timewheel.Interrupted
            time.sleep(0.05)

    async def in_task(self, event: timewheel.Event) -> object:
        for _ in self.pauses(event):
            try:
                await asyncio.sleep(0.05)
            except asyncio.CancelledError:
                if event.payload != b"deaf":
                    self.note(f"told {event.key}")
                    break
        if event.payload == b"other":
            await self.wheel.set_async("other", 0, b"ok")
            self.note(f"set {event.key}")
        return self.pauses(event) if event.payload == b"unfinished" else None


def work(wheel: timewheel.Wheel, in_tasks: bool, folder: str, prefixes: list[str] | None = None,
         **options: Any) -> None:
    """For the main thread."""
    handlers = Handlers(wheel, folder)
    handler = handlers.by_prefix(handlers.in_task if in_tasks else handlers.in_thread, prefixes)

    async def run_tasks() -> None:
        await timewheel.AsyncWorker(wheel, handler, **options).run()

    try:
        if in_tasks:
            loop = asyncio.new_event_loop()  # asyncio.run() would wait for a deaf handler
            loop.run_until_complete(run_tasks())
            LOOPS.append(loop)
        else:
            timewheel.Worker(wheel, handler, **options).run()
    except (OSError, ValueError) as error:
        handlers.note(f"refused {error}")
    else:
        handlers.note("ended")
