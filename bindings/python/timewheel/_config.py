# SPDX-License-Identifier: MIT
"""The settings that can change while a wheel holds jobs."""
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, TypeAlias

from ._records import duration_of

Rate: TypeAlias = str | Literal[0]
UNITS_NS = {"d": 86400 * 10**9, "h": 3600 * 10**9, "m": 60 * 10**9, "s": 10**9,
            "ms": 10**6, "us": 10**3, "ns": 1}
RATE = re.compile(rf"([1-9][0-9]*)/([1-9][0-9]*)?({'|'.join(UNITS_NS)})")


@dataclass(frozen=True, slots=True)
class Config:
    lease: timedelta
    attempts: int
    backoff: timedelta
    backoff_max: timedelta
    max: int
    max_bytes: int
    rate: Rate  # 0 for no limit
    max_running: int  # the same
    history: timedelta
    history_rows: int


def numbers_of_rate(rate: Rate | None) -> dict[str, int]:
    if rate is None:
        return {}
    if rate == 0:
        return {"rate": 0}
    if not (parts := RATE.fullmatch(rate) if isinstance(rate, str) else None):
        raise ValueError(f"a rate is such as '10/s', '5/m' or '100/h', or 0 for none, not {rate!r}")
    return {"rate": int(parts[1]), "rate_ns": int(parts[2] or 1) * UNITS_NS[parts[3]]}


def rate_of(count: int, ns: int) -> Rate:
    unit, size = next((unit, size) for unit, size in UNITS_NS.items() if ns % size == 0)
    return f"{count}/{'' if ns == size else ns // size}{unit}" if count else 0


def config_of(numbers: Mapping[str, int]) -> Config:
    fields: dict[str, Any] = dict(numbers)
    fields["rate"] = rate_of(numbers["rate"], fields.pop("rate_ns"))
    for name in "lease", "backoff", "backoff_max", "history":
        fields[name] = duration_of(numbers[name])
    return Config(**fields)
