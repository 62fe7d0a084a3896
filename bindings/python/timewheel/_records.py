# SPDX-License-Identifier: MIT
"""What queries return."""
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, TypeAlias, get_args

Duration: TypeAlias = float | timedelta
# In the order of their numbers in <linux/timewheel.h>.
Clock: TypeAlias = Literal["monotonic", "boottime", "realtime"]
State: TypeAlias = Literal["pending", "due", "leased", "dead"]
Keeper: TypeAlias = Literal["none", "current", "catching_up", "restoring", "failing", "gone",
                            "half_restored"]
CLOCKS, STATES, KEEPERS = get_args(Clock), get_args(State), get_args(Keeper)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Job:
    key: str
    payload: bytes
    data: int
    state: State
    attempt: int
    deadline: datetime
    every: timedelta | None
    cron: str | None
    zone: str | None


@dataclass(frozen=True, slots=True)
class Status:
    instance: int
    pending: int
    due: int
    leased: int
    dead: int
    paused: bool
    stored_bytes: int
    oldest_due: timedelta
    keeper: Keeper
    # Totals
    set: int
    replaced: int
    cancelled: int
    delivered: int
    redelivered: int
    acked: int
    retried: int
    abandoned: int
    # Settings
    lease: timedelta
    attempts: int
    backoff: timedelta
    backoff_max: timedelta
    tick: timedelta
    max: int
    max_bytes: int
    clock: Clock


def duration_of(ns: int) -> timedelta:
    return timedelta(microseconds=ns // 1000)


def job_of(fields: dict[str, Any], wall_offset_ns: int) -> Job:
    fields["state"] = STATES[fields["state"] - 1]
    fields["deadline"] = EPOCH + duration_of(fields["deadline"] + wall_offset_ns)
    fields["every"] = duration_of(fields["every"]) or None
    for name in "cron", "zone":
        if fields[name] is not None:
            fields[name] = fields[name].decode(errors="replace")
    return Job(**fields)


def status_of(numbers: Mapping[str, int]) -> Status:
    fields: dict[str, Any] = dict(numbers, paused=bool(numbers["paused"]))
    fields.update(clock=CLOCKS[numbers["clock"]], keeper=KEEPERS[numbers["keeper"]])
    for name in "oldest_due", "lease", "backoff", "backoff_max", "tick":
        fields[name] = duration_of(numbers[name])
    return Status(**fields)
