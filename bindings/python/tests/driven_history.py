# SPDX-License-Identifier: MIT
"""The driver's readers of history, in both forms."""
import asyncio
import threading
from contextlib import suppress
from typing import Any

import timewheel


def shown(entry: timewheel.HistoryEntry) -> dict[str, Any]:
    late, ran = (None if span is None else int(span.total_seconds() * 1000)
                 for span in (entry.late, entry.ran))
    return {"time": int(entry.time.timestamp() * 1000), "key": entry.key, "outcome": entry.outcome,
            "attempt": entry.attempt, "late": late, "ran": ran, "error": entry.error}


def read_history(wheel: timewheel.Wheel, in_tasks: bool, **query: Any) -> list[dict[str, Any]]:
    async def collect() -> list[timewheel.HistoryEntry]:
        return [entry async for entry in wheel.history_async(**query)]

    return list(map(shown, asyncio.run(collect()) if in_tasks else wheel.history(**query)))


class Follower:
    def __init__(self, wheel: timewheel.Wheel, in_tasks: bool) -> None:
        self.wheel = wheel
        self.entries: list[dict[str, Any]] = []
        self.has_ended = False
        self.task: asyncio.Task[Any] | None = None
        threading.Thread(target=self.follow, args=[in_tasks], daemon=True).start()

    def follow(self, in_tasks: bool) -> None:
        if in_tasks:
            with suppress(asyncio.CancelledError):
                asyncio.run(self.follow_in_task())
        else:
            for entry in self.wheel.history(follow=True):
                self.entries.append(shown(entry))
        self.has_ended = True

    async def follow_in_task(self) -> None:
        self.task = asyncio.current_task()
        async for entry in self.wheel.history_async(follow=True):
            self.entries.append(shown(entry))

    def stop(self) -> None:
        if self.task:
            self.task.get_loop().call_soon_threadsafe(self.task.cancel)
        else:
            self.wheel.close()
