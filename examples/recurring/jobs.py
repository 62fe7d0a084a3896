#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Usage: jobs.py [RUNS]

One job in 5 minutes, and one every day. The timers are in your user wheel, so
they wait while this is not running, and a restart keeps the daily schedule.
"""
import asyncio
import os
import sys
from datetime import datetime, timezone

DEVICE = "/dev/timewheel"
REMINDER, REPORT = 1, 2


def request(line: str) -> None:
    # Unbuffered, or a refused line is sent again; and without O_CREAT.
    with open(os.open(DEVICE, os.O_WRONLY), "wb", buffering=0) as wheel:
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


async def main(runs: int) -> None:
    try:
        request(f"set {REPORT} 1d every=1d new")
        request(f"set {REMINDER} 5m")
    except FileExistsError:
        pass

    fd = os.open(DEVICE, os.O_RDONLY | os.O_NONBLOCK)
    for _ in range(runs):
        timer, count = await next_event(fd)
        job = "reminder" if timer == REMINDER else f"daily report, for {count} day(s)"
        print(datetime.now(timezone.utc).strftime("%FT%T.%f")[:-3] + "Z", job, flush=True)


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if len(sys.argv) > 1 else sys.maxsize))
