#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Usage: jobs.py WHEEL [RUNS]

One job in 5 minutes, and one every 24 hours from 09:00 today, with no library.
A period knows nothing of daylight saving; jobs.sh shows a calendar, which does.
"""
import asyncio
import os
import sys
from datetime import datetime

REMINDER, REPORT = 1, 2


def request(node: str, line: str) -> None:
    # Unbuffered, or a refused line is sent again; and without O_CREAT.
    with open(os.open(node, os.O_WRONLY), "wb", buffering=0) as wheel:
        wheel.write(f"{line}\n".encode())


async def next_event(fd: int) -> tuple[int, int]:
    """Returns an id and a count. Cancelling this loses no event."""
    loop = asyncio.get_running_loop()
    while True:
        try:
            timer, *fields = os.read(fd, 4096).decode().split()
            return int(timer), int(dict(field.split("=") for field in fields)["count"])
        except BlockingIOError:
            readable = asyncio.Event()
            loop.add_reader(fd, readable.set)
            try:
                await readable.wait()
            finally:
                loop.remove_reader(fd)


async def main(node: str, runs: int) -> None:
    nine = datetime.now().replace(hour=9, minute=0, second=0)
    try:
        request(node, f"set {REPORT} @{int(nine.timestamp())} every=1d new")
        request(node, f"set {REMINDER} 5m")
    except FileExistsError:
        pass

    fd = os.open(node, os.O_RDONLY | os.O_NONBLOCK)
    for _ in range(runs):
        timer, count = await next_event(fd)
        job = "reminder" if timer == REMINDER else f"daily report, for {count} day(s)"
        print(datetime.now().astimezone().isoformat(timespec="seconds"), job, flush=True)


if __name__ == "__main__":
    asyncio.run(main(f"/dev/timewheels/{sys.argv[1]}",
                     int(sys.argv[2]) if len(sys.argv) > 2 else sys.maxsize))
