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
Outcome: TypeAlias = Literal["done", "failed", "dead", "cancelled", "gap"]
OUTCOMES: dict[int, Outcome] = {1: "done", 2: "failed", 3: "dead", 4: "cancelled"}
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
    error: str | None = None  # why its last attempt failed; empty if nobody said

    @property
    def failing(self) -> bool:
        """Whether it repeats, and its last attempt failed."""
        return self.error is not None and bool(self.every or self.cron)


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    """What became of an attempt or a job. A gap, where entries may be missing, has only a time."""
    time: datetime
    key: str | None
    outcome: Outcome
    attempt: int | None
    late: timedelta | None
    ran: timedelta | None
    error: str | None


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
    oldest_running: timedelta
    failing: int
    throttled: bool
    relayed: bool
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


def text_of(raw: bytes | None) -> str | None:
    return None if raw is None else raw.decode(errors="replace")


def entry_of(time_ns: int, key: bytes | None, outcome: int, attempt: int, late_ns: int,
             ran_ns: int, error: bytes | None) -> HistoryEntry:
    late, ran = (None if ns < 0 else duration_of(ns) for ns in (late_ns, ran_ns))
    return HistoryEntry(EPOCH + duration_of(time_ns), text_of(key), OUTCOMES.get(outcome, "gap"),
                        attempt or None, late, ran, text_of(error))


def job_of(fields: dict[str, Any], wall_offset_ns: int) -> Job:
    fields["state"] = STATES[fields["state"] - 1]
    fields["deadline"] = EPOCH + duration_of(fields["deadline"] + wall_offset_ns)
    fields["every"] = duration_of(fields["every"]) or None
    for name in "cron", "zone", "error":
        fields[name] = text_of(fields[name])
    return Job(**fields)


def status_of(numbers: Mapping[str, int]) -> Status:
    fields: dict[str, Any] = dict(numbers, paused=bool(numbers["paused"]),
                                  throttled=bool(numbers["throttled"]),
                                  relayed=bool(numbers["relayed"]))
    fields.update(clock=CLOCKS[numbers["clock"]], keeper=KEEPERS[numbers["keeper"]])
    for name in "oldest_due", "oldest_running", "lease", "backoff", "backoff_max", "tick":
        fields[name] = duration_of(numbers[name])
    return Status(**fields)
