# SPDX-License-Identifier: MIT
"""Wheels, and the ways to open one."""
import asyncio
import math
from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice, starmap
from time import monotonic, sleep
from typing import Literal, NoReturn

from ._config import Config, Rate, config_of, numbers_of_rate
from ._core import ClosedError, Event, seconds
from ._records import (CLOCKS, EPOCH, STATES, Clock, Duration, HistoryEntry, Job, State, Status,
                       duration_of, entry_of, job_of, status_of)
from ._requests import AwaitableRequests
from ._syncing import Syncs
from ._waiting import Bell, in_thread, wait, wait_async

SECONDS_BETWEEN_LOOKS = 0.25  # at a history that is followed
JOBS_PER_ERRAND = 256


def _limit(timeout: Duration | None) -> float:
    return math.inf if timeout is None else seconds(timeout)


def _states(state: State | None) -> int:
    """As TIMEWHEEL_IN_STATE(), and 0 for any."""
    if state is not None and state not in STATES:
        raise ValueError(f"state is one of {', '.join(STATES)}, not {state!r}")
    return 0 if state is None else 2 << STATES.index(state)


class Wheel(AwaitableRequests):
    """Made by open(), private() or in_process(). Any threads and tasks may share it."""

    def __init__(self) -> None:
        super().__init__()
        self._bells: set[Bell] = set()
        self._syncs = Syncs()

    def __enter__(self) -> "Wheel":
        self.fileno()  # refuses a closed wheel
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> "Wheel":
        return self.__enter__()

    async def __aexit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a wheel cannot be pickled or copied; open it again")

    def close(self) -> None:
        """Ends every loop over the wheel. A read that is waiting raises ClosedError."""
        self._close()
        for bell in self._bells.copy():
            bell.ring()

    @contextmanager
    def _bell(self) -> Iterator[Bell]:
        """One that a close rings."""
        with closing(Bell()) as bell:
            self._bells.add(bell)
            try:
                yield bell
            finally:
                self._bells.discard(bell)

    def read(self, timeout: Duration | None = None, most: int = 256) -> list[Event]:
        """Takes some of the events that are due, waiting for the first. [] is a timeout."""
        limit = _limit(timeout)
        events = self._take(most)
        if events or not limit:
            return events
        end = monotonic() + limit
        with self._bell() as bell, closing(self._waiter()) as waiter:
            while not events and (left := end - monotonic()) > 0:
                wait((bell.fd, waiter.arm()), left)
                bell.silence()
                events = self._take(most)
        return events

    async def read_async(self, timeout: Duration | None = None, most: int = 256) -> list[Event]:
        """As read(). If it is cancelled, it has taken nothing."""
        limit = _limit(timeout)
        await asyncio.sleep(0)  # so that a backlog does not starve other tasks
        events = self._take(most)
        if events or not limit:
            return events
        end = monotonic() + limit
        with self._bell() as bell, closing(self._waiter()) as waiter:
            while not events and (left := end - monotonic()) > 0:
                await wait_async((bell.fd, waiter.arm()), left)
                bell.silence()
                events = self._take(most)
        return events

    def __iter__(self) -> Iterator[Event]:
        """Takes one event at a time, so that leaving the loop loses none."""
        self.fileno()
        with suppress(ClosedError):
            while True:
                yield (self._take(1) or self.read(most=1))[0]

    def __aiter__(self) -> AsyncIterator[Event]:
        self.fileno()
        return self

    async def __anext__(self) -> Event:
        try:
            return (await self.read_async(most=1))[0]
        except ClosedError:
            raise StopAsyncIteration from None

    async def sync_async(self) -> None:
        """As sync(). It takes no thread from the loop's executor."""
        await self._syncs.wait_for(self.sync)

    def now(self) -> datetime:
        """The wall time as the wheel has it, which on a manual clock is not the system's."""
        return EPOCH + duration_of(self._wall_time_ns())

    def status(self) -> Status:
        return status_of(self._status())

    async def status_async(self) -> Status:
        return await self._call(self.status)

    def _wall_offset_ns(self) -> int:
        if CLOCKS[self._clock()] == "realtime":
            return 0
        return -self.time_ns() + self._wall_time_ns()

    def get(self, key: str) -> Job | None:
        found = self._get(key)
        return job_of(found[0], self._wall_offset_ns()) if found else None

    async def get_async(self, key: str) -> Job | None:
        return await self._call(partial(self.get, key), key)

    def jobs(self, state: State | None = None, *, prefix: str = "") -> Iterator[Job]:
        """Each job once, in no order. One that is set or removed meanwhile may be missed."""
        return self._walk(prefix, _states(state), self._wall_offset_ns())

    async def jobs_async(self, state: State | None = None, *,
                         prefix: str = "") -> AsyncIterator[Job]:
        jobs = await self._call(partial(self.jobs, state, prefix=prefix))
        while some := await self._errands.run(lambda: list(islice(jobs, JOBS_PER_ERRAND))):
            for job in some:
                yield job

    def _walk(self, prefix: str, states: int, wall_offset_ns: int) -> Iterator[Job]:
        seen: set[str] = set()
        page, cursor = self._list(prefix, states, 0)
        while page:
            for fields in page:
                if fields["key"] not in seen:
                    seen.add(fields["key"])
                    yield job_of(fields, wall_offset_ns)
            page, cursor = self._list(prefix, states, cursor)

    def count(self, *, prefix: str = "", state: State | None = None) -> int:
        """How many jobs cancel_all() would cancel; with state="dead", revive_all() revive."""
        return self._count(prefix, _states(state))

    def cancel_all(self, *, prefix: str = "", state: State | None = None) -> int:
        """Cancels the jobs that fit when their turn comes, and returns how many."""
        return self._cancel_all(prefix, _states(state))

    def revive_all(self, *, prefix: str = "", state: State | None = None) -> int:
        """Revives the dead jobs, oldest first, and returns how many."""
        return self._revive_all(prefix, _states(state))

    # On many jobs these take long on any wheel.
    async def count_async(self, *, prefix: str = "", state: State | None = None) -> int:
        return await self._errands.run(partial(self.count, prefix=prefix, state=state))

    async def cancel_all_async(self, *, prefix: str = "", state: State | None = None) -> int:
        return await self._errands.run(partial(self.cancel_all, prefix=prefix, state=state))

    async def revive_all_async(self, *, prefix: str = "", state: State | None = None) -> int:
        return await self._errands.run(partial(self.revive_all, prefix=prefix, state=state))

    def config(self, *, lease: Duration | None = None, attempts: int | None = None,
               backoff: Duration | None = None, backoff_max: Duration | None = None,
               max: int | None = None, max_bytes: int | None = None, rate: Rate | None = None,
               max_running: int | None = None, history: Duration | None = None,
               history_rows: int | None = None) -> Config:
        """Changes all the settings that are given, or none, and returns them all."""
        return config_of(self._tune(dict(
            numbers_of_rate(rate), lease=lease, attempts=attempts, backoff=backoff,
            backoff_max=backoff_max, max=max, max_bytes=max_bytes, max_running=max_running,
            history=history, history_rows=history_rows)))

    async def config_async(self, *, lease: Duration | None = None, attempts: int | None = None,
                           backoff: Duration | None = None, backoff_max: Duration | None = None,
                           max: int | None = None, max_bytes: int | None = None,
                           rate: Rate | None = None, max_running: int | None = None,
                           history: Duration | None = None,
                           history_rows: int | None = None) -> Config:
        return await self._call(partial(
            self.config, lease=lease, attempts=attempts, backoff=backoff, backoff_max=backoff_max,
            max=max, max_bytes=max_bytes, rate=rate, max_running=max_running, history=history,
            history_rows=history_rows))

    def _start_of(self, since: datetime | timedelta | None) -> datetime | None:
        if self.closed:
            self.fileno()  # refuses it
        if not isinstance(since, timedelta):
            return since
        now = datetime.now(UTC)
        return now - since if seconds(since) < now.timestamp() else None

    def history(self, key: str | None = None, since: datetime | timedelta | None = None,
                follow: bool = False) -> Generator[HistoryEntry, None, None]:
        """What became of jobs, oldest first, since a time or so long ago.

        Following waits for more until the wheel is closed, also while its keeper is away.
        """
        since, cursor = self._start_of(since), 0
        with suppress(ClosedError) if follow else nullcontext():
            while True:
                page, cursor = self._history(key, since, follow, cursor)
                yield from starmap(entry_of, page)
                if not page and not follow:
                    return
                if not page:
                    sleep(SECONDS_BETWEEN_LOOKS)

    async def history_async(self, key: str | None = None,
                            since: datetime | timedelta | None = None,
                            follow: bool = False) -> AsyncGenerator[HistoryEntry, None]:
        """As history(). The loop goes on, even if the keeper does not answer."""
        since, cursor = self._start_of(since), 0
        with suppress(ClosedError) if follow else nullcontext():
            while True:
                page, cursor = await in_thread(partial(self._history, key, since, follow, cursor),
                                               "timewheel-history")
                for entry in starmap(entry_of, page):
                    yield entry
                if not page and not follow:
                    return
                if not page:
                    await asyncio.sleep(SECONDS_BETWEEN_LOOKS)


def open(name: str | None = None) -> Wheel:
    """The named wheel, or with no name this user's. Its jobs outlast the process."""
    wheel = Wheel()
    wheel._open_shared(name)
    return wheel


def _open_own(in_process: bool, manual: bool, clock: str, rate: Rate | None,
              max_running: int | None, **settings: Duration | None) -> Wheel:
    if clock not in CLOCKS:
        raise ValueError(f"clock is one of {', '.join(CLOCKS)}, or in the process manual or "
                         f"manual_realtime, not {clock!r}")
    wheel = Wheel()
    wheel._open_own(in_process, manual, CLOCKS.index(clock),
                    **{name: value for name, value in settings.items() if value is not None})
    if rate is not None or max_running is not None:
        wheel.config(rate=rate, max_running=max_running)
    return wheel


def private(*, lease: Duration | None = None, attempts: int | None = None,
            backoff: Duration | None = None, backoff_max: Duration | None = None,
            tick: Duration | None = None, slots: int | None = None, max: int | None = None,
            max_bytes: int | None = None, rate: Rate | None = None, max_running: int | None = None,
            clock: Clock = "monotonic") -> Wheel:
    """A new wheel in the kernel, which lasts until it is closed."""
    return _open_own(False, False, clock, rate, max_running, lease=lease, attempts=attempts,
                     backoff=backoff, backoff_max=backoff_max, tick=tick, slots=slots, max=max,
                     max_bytes=max_bytes)


def in_process(*, lease: Duration | None = None, attempts: int | None = None,
               backoff: Duration | None = None, backoff_max: Duration | None = None,
               tick: Duration | None = None, slots: int | None = None, max: int | None = None,
               max_bytes: int | None = None, rate: Rate | None = None,
               max_running: int | None = None,
               clock: Clock | Literal["manual", "manual_realtime"] = "monotonic") -> Wheel:
    """As private(), but with no module. Only advance() moves a manual clock."""
    manual = {"manual": "monotonic", "manual_realtime": "realtime"}
    return _open_own(True, clock in manual, manual.get(clock, clock), rate, max_running,
                     lease=lease, attempts=attempts, backoff=backoff, backoff_max=backoff_max,
                     tick=tick, slots=slots, max=max, max_bytes=max_bytes)
