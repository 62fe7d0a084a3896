# SPDX-License-Identifier: MIT
"""The awaitable forms of the requests."""
from collections.abc import Callable, Iterable
from datetime import datetime, tzinfo
from functools import partial
from typing import Any, TypeAlias

from ._core import Event, Handle
from ._errands import Errands
from ._records import Duration
from ._waiting import Result

When: TypeAlias = Duration | datetime
Bytes: TypeAlias = bytes | bytearray | memoryview
NewJob: TypeAlias = tuple[str, When] | tuple[str, When, Bytes] | dict[str, Any]


class AwaitableRequests(Handle):
    """Each is as the method without "_async", but the loop goes on while the wheel answers."""

    def __init__(self) -> None:
        self._errands = Errands()

    async def _call(self, function: Callable[[], Result], key: str | None = None) -> Result:
        """For a call that is quick unless it waits for a server or a relay."""
        return await self._errands.run(function, key) if self._is_remote() else function()

    async def set_async(self, key: str, when: When | None = None, payload: Bytes = b"", *,
                        every: Duration | None = None, data: int = 0, cron: str | None = None,
                        zone: str | tzinfo | None = None, new: bool = False,
                        existing: bool = False) -> None:
        await self._call(partial(self.set, key, when, payload, every=every, data=data, cron=cron,
                                 zone=zone, new=new, existing=existing), key)

    async def cancel_async(self, key: str, *, existing: bool = False) -> None:
        await self._call(partial(self.cancel, key, existing=existing), key)

    async def revive_async(self, key: str, *, existing: bool = False) -> None:
        await self._call(partial(self.revive, key, existing=existing), key)

    async def move_async(self, key: str, when: When, *, existing: bool = False) -> None:
        await self._call(partial(self.move, key, when, existing=existing), key)

    async def run_now_async(self, key: str, *, existing: bool = False) -> None:
        await self._call(partial(self.run_now, key, existing=existing), key)

    # An iterable is read here, since it may belong to this thread, as a database's cursor does.
    async def set_many_async(self, jobs: Iterable[NewJob], /) -> None:
        await self._call(partial(self.set_many, tuple(jobs)))

    async def cancel_many_async(self, keys: Iterable[str], /) -> None:
        await self._call(partial(self.cancel_many, keys if isinstance(keys, str) else tuple(keys)))

    async def ack_many_async(self, events: Iterable[Event], /) -> None:
        await self._call(partial(self.ack_many, tuple(events)))

    async def pause_async(self) -> None:
        await self._call(self.pause)

    async def resume_async(self) -> None:
        await self._call(self.resume)

    async def clear_async(self) -> None:
        await self._call(self.clear)

    async def _answer_async(self, event: Event, name: str, arguments: tuple[Any, ...],
                            keywords: dict[str, Any] | None) -> None:
        await self._call(partial(getattr(event, name), *arguments, **keywords or {}), event.key)
