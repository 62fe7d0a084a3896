# SPDX-License-Identifier: MIT
"""A wheel and a worker of any form, for the scenarios of contract.py.

A driver's op "work" starts a worker, with concurrency, time_limit, grace and folder. SIGTERM
stops it. Its handler does what the job's payload says:

    ok          nothing
    fail        fails in the language's usual way
    crash       ends as abruptly as a handler can: sys.exit, a panic, a fatal signal
    garbled     fails with "a", NUL, "b", what is no UTF-8, "c" and 5,000 of "é"
    unprintable fails with something whose conversion to text fails with itself
    unfinished  returns a generator, where there are any
    block       holds the event loop or the GIL for 400 ms, and then waits for a moment
    wait        waits for the file "gate". If it is told to stop, it notes "told KEY" and succeeds
    deaf        waits for that file, whatever it is told
    bury        buries its event, and then does as "wait"
    again       sets its own key again as "ok", notes "set KEY", and then does as "wait"
    other       sets the key "other" as "ok", in the form that can be awaited, and notes "set KEY"

Notes are lines of the file "notes". Each handler begins with "start KEY ATTEMPT", and the driver
adds "ended" or "refused MESSAGE" when the worker returns. With the option prefixes, the worker
has a handler for each, which first notes "by PREFIX KEY".
"""
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from drivers import Drivers, Mismatch, matches
from scenarios import Step, do, due, encoded
from wheels import PATIENCE, Home, named_wheel

WHEEL = "work"


class Rig:
    """For a package. Its wheel is in the driver, or else a named one, which a server keeps."""
    is_told_of_a_cancel = True

    def __init__(self, drivers: Drivers, form: str, home: Home, stack: ExitStack) -> None:
        self.drivers, self.form, self.home, self.stack = drivers, form, home, stack
        self.driver = drivers.get("python" if form == "watch" else form)
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (self.folder / "notes").touch()
        self.earlier_log = len(self.driver.logged())
        self.workers: list[subprocess.Popen[str]] = []
        self.keepers: list[subprocess.Popen[bytes]] = []
        self.name = ""

    def take(self, step: Step) -> None:
        self.driver.take(step)

    def open(self, lease: int = 60_000, attempts: int = 0, backoff: int = 0) -> None:
        if self.home is Home.PROCESS:
            self.take(do("open", kind="in_process", lease=lease, attempts=attempts,
                         backoff=backoff))
            return
        self.name = WHEEL
        self.stack.enter_context(named_wheel(self.home, WHEEL, self.home is Home.SERVER, lease,
                                             attempts, backoff))
        self.take(do("open", kind="named", name=WHEEL))

    def set(self, **jobs: str) -> None:
        for key, behaviour in jobs.items():
            self.take(due(key, payload=encoded(behaviour.encode())))

    def work(self, **options: Any) -> None:
        """Times are milliseconds. A second worker needs a named wheel."""
        driver = self.drivers.get(self.form, len(self.workers))
        if self.workers:
            driver.take(do("open", kind="named", name=WHEEL))
        driver.take(do("work", None, folder=str(self.folder), **options))
        self.workers.append(driver.process)

    def signal(self, number: int = signal.SIGTERM) -> None:
        for worker in self.workers:
            worker.send_signal(number)

    def has_ended(self) -> bool:
        return self.notes().count("ended") == len(self.workers)

    def stop(self) -> None:
        self.signal()
        self.until(self.has_ended, "the worker has ended")

    def end_keepers(self) -> None:
        for keeper in self.keepers:
            keeper.kill()
            keeper.wait()

    def open_gate(self) -> None:
        (self.folder / "gate").touch()

    def notes(self) -> list[str]:
        return (self.folder / "notes").read_text().splitlines()

    def log(self) -> str:
        return self.driver.logged()[self.earlier_log:]

    def expect(self, holds: object, what: str) -> None:
        if not holds:
            raise Mismatch(f"not so: {what}; notes {self.notes()}; log {self.log()[-1500:]!r}; "
                           f"jobs {self.driver.ask({'op': 'list'})!s:.1000}")

    def until(self, condition: Callable[[], object], what: str) -> None:
        end = time.monotonic() + PATIENCE
        while not condition():
            self.expect(time.monotonic() < end, what)
            time.sleep(0.05)

    def await_notes(self, *notes: str) -> None:
        self.until(lambda: {*notes} <= {*self.notes()}, f"noted {notes}")

    def await_answer(self, step: Step) -> None:
        self.until(lambda: matches(self.driver.ask(step.request), {"ok": step.expected}), f"{step}")

    def await_job(self, key: str, **fields: Any) -> None:
        self.await_answer(do("get", key).gives(fields))


class WatchRig(Rig):
    """The Python driver makes the requests, and ./handler is the program."""
    is_told_of_a_cancel = False  # the program may have cancelled the job itself
    OPTIONS = {"concurrency": "--jobs={}", "time_limit": "--timeout={}ms", "grace": "--grace={}ms"}
    HANDLER = Path(__file__).resolve().with_name("handler")

    def program_for(self, prefix: str) -> Path:
        program = self.folder / f"by-{prefix}"
        program.write_text(f'#!/bin/sh\necho by {shlex.quote(prefix)} "$TIMEWHEEL_KEY" >>notes\n'
                           f"exec {shlex.quote(str(self.HANDLER))}\n")
        program.chmod(0o700)
        return program

    def work(self, **options: Any) -> None:
        handlers = [f"--handler={prefix}={self.program_for(prefix)}"
                    for prefix in options.pop("prefixes", [])]
        words = [self.OPTIONS[name].format(value) for name, value in options.items()]
        watch = subprocess.Popen(
            ["timewheel", "-w", self.name, "watch", *words,
             *(handlers or ["--", f"{self.HANDLER}"])],
            cwd=self.folder, stderr=self.driver.log, text=True)
        self.stack.callback(watch.wait)
        self.stack.callback(watch.kill)
        self.workers.append(watch)

    def has_ended(self) -> bool:
        return all(watch.poll() == 0 for watch in self.workers)
