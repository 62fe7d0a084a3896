#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Usage: tables.py FOLDER ROWS   Writes tables, as 1.csv and on, and prints their titles."""
import sys
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from pathlib import Path
from random import Random

RANDOM = Random(1)
DAY, MONTH = 86400, 30 * 86400
TODAY = datetime.now(timezone.utc).replace(microsecond=0)


def seconds() -> int:
    return DAY + RANDOM.randrange(MONTH)


def moment() -> datetime:
    return TODAY + timedelta(seconds=seconds(), microseconds=RANDOM.randrange(10**6))


TABLES: dict[str, tuple[str, Callable[[int], str]]] = {
    "`1000001,30m`": ("id,when", lambda n: f"{n},30m"),
    "`1000001,86417s`": ("id,when", lambda n: f"{n},{seconds()}s"),
    "`1000001,2027-01-31T09:00:00Z`": ("id,when", lambda n: f"{n},{moment():%FT%TZ}"),
    "`1000001,2027-01-31 09:00:00.123456+00`": ("id,when", lambda n: f"{n},{moment():%F %T.%f+00}"),
    '`"1000001","2027-01-31 09:00:00"`, a local time':
        ("id,when", lambda n: f'"{n}","{moment():%F %T}"'),
    "a random 64-bit id and a time":
        ("id,when", lambda n: f"{RANDOM.getrandbits(64)},{moment():%FT%TZ}"),
    "a 36-byte key, a time and a 100-byte payload":
        ("key,when,payload",
         lambda n: f"job-{RANDOM.randbytes(16).hex()},{moment():%FT%TZ},"
                   f"{RANDOM.randbytes(50).hex()}"),
}


def main() -> None:
    folder, count = Path(sys.argv[1]), int(sys.argv[2])
    for number, (title, (header, row)) in enumerate(TABLES.items(), 1):
        rows = [header, *(row(1000001 + n) for n in range(count))]
        (folder / f"{number}.csv").write_text("\n".join(rows) + "\n")
        print(title)


if __name__ == "__main__":
    main()
