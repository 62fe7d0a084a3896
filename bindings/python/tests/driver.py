# SPDX-License-Identifier: MIT
"""Answers the requests of bindings/tests/scenarios.py."""
import asyncio
import errno
import json
import sys
import threading
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from functools import partial
from queue import SimpleQueue
from typing import Any

import timewheel
from driven_history import Follower, read_history
from driven_worker import work

Fields = dict[str, Any]
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
IN_TASKS = sys.argv[1:] == ["asyncio"]
OF_A_JOB = "state cron zone error failing"


def converted(name: str, value: Any) -> tuple[str, Any]:
    if name in ("delay", "every", "lease", "backoff", "timeout", "by", "time_limit", "grace",
                "backoff_max", "history"):
        return name, timedelta(milliseconds=value)
    if name in ("at", "since"):
        return name, EPOCH + timedelta(milliseconds=value)
    if name == "jobs":
        return name, [for_set(arguments_of(job)) for job in value]
    if name == "changes":
        return name, arguments_of(value)
    if name == "payload":
        return name, b64decode(value)
    return name, int(value) if name == "data" else value


def arguments_of(request: Fields) -> Fields:
    return dict(converted(name, value) for name, value in request.items())


def for_set(arguments: Fields) -> Fields:
    return {"when" if name in ("delay", "at") else name: value for name, value in arguments.items()}


def shown(item: timewheel.Event | timewheel.Job, names: str) -> Fields:
    return {"payload": b64encode(item.payload).decode(), "data": str(item.data),
            **{name: getattr(item, name) for name in f"key attempt {names}".split()}}


def in_milliseconds(record: timewheel.Status | timewheel.Config) -> Fields:
    return {name: value // timedelta(milliseconds=1) if isinstance(value, timedelta) else value
            for name, value in asdict(record).items()}


def open_wheel(kind: str, name: str | None = None, manual: bool = False, realtime: bool = False,
               **settings: Any) -> timewheel.Wheel:
    if kind in ("user", "named"):
        return timewheel.open(name)
    settings["clock"] = "_".join(["manual"] * manual + ["realtime"] * realtime) or "monotonic"
    return timewheel.private(**settings) if kind == "private" else timewheel.in_process(**settings)


def call(target: object, name: str, /, *arguments: Any, **keywords: Any) -> Any:
    if IN_TASKS and name not in ("advance", "set_wall_time", "close"):
        return asyncio.run(getattr(target, f"{name}_async")(*arguments, **keywords))
    return getattr(target, name)(*arguments, **keywords)


class Driver:
    def __init__(self) -> None:
        self.wheel = timewheel.Wheel()
        self.latest: dict[str, timewheel.Event] = {}
        # Only there does a worker get signals.
        self.for_main_thread: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    def read(self, timeout: timedelta) -> list[Fields]:
        events = call(self.wheel, "read", timeout)
        while more := events and call(self.wheel, "read", 0):
            events += more
        self.latest.update((event.key, event) for event in events)
        return [shown(event, "count") for event in events]

    async def list_jobs(self, **selection: Any) -> list[timewheel.Job]:
        return [job async for job in self.wheel.jobs_async(**selection)]

    async def set_and_cancel(self, keys: list[str]) -> None:
        await asyncio.gather(*(each for key in keys for each in (
            self.wheel.set_async(key, 3600, new=True),
            self.wheel.cancel_async(key, existing=True))))

    def perform(self, op: str, **arguments: Any) -> Any:
        match op:
            case "open":
                self.wheel = open_wheel(**arguments)
            case "set" | "move":
                call(self.wheel, op, **for_set(arguments))
            case "set_many" | "advance" | "set_wall_time":
                call(self.wheel, op, *arguments.values())
            case "read":
                return self.read(**arguments)
            case "ack" | "bury" | "retry" | "extend" | "snooze":
                call(self.latest[arguments.pop("key")], op, **arguments)
            case "work":
                self.for_main_thread.put(partial(work, self.wheel, IN_TASKS, **arguments))
            case "status":
                return in_milliseconds(call(self.wheel, "status"))
            case "config":
                return in_milliseconds(call(self.wheel, "config", **arguments["changes"]))
            case "history":
                return read_history(self.wheel, IN_TASKS, **arguments)
            case "follow":
                self.follower = Follower(self.wheel, IN_TASKS)
            case "followed":
                return {"entries": self.follower.entries[:], "ended": self.follower.has_ended}
            case "unfollow":
                self.follower.stop()
            case "get":
                job = call(self.wheel, "get", **arguments)
                return job and shown(job, OF_A_JOB)
            case "list":
                jobs = (asyncio.run(self.list_jobs(**arguments)) if IN_TASKS else
                        self.wheel.jobs(**arguments))
                return [shown(job, OF_A_JOB) for job in jobs]
            case "set_and_cancel":
                asyncio.run(self.set_and_cancel(**arguments))
            case _:
                return call(self.wheel, op, **arguments)

    def answer(self, request: Fields) -> Fields:
        try:
            return {"ok": self.perform(**arguments_of(request))}
        except timewheel.ClosedError:
            return {"error": "closed"}
        except OSError as error:
            return {"error": errno.errorcode[error.errno].replace("EDEADLOCK", "EDEADLK")}
        except (TypeError, ValueError, OverflowError):
            return {"error": "invalid"}

    def serve(self) -> None:
        try:
            for line in sys.stdin:
                print(json.dumps(self.answer(json.loads(line))), flush=True)
        finally:
            self.for_main_thread.put(None)


if __name__ == "__main__":
    driver = Driver()
    threading.Thread(target=driver.serve).start()
    while task := driver.for_main_thread.get():
        task()
