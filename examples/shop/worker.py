#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""The shop's worker: it cancels each order that was not paid, until Ctrl-C or SIGTERM."""
import timewheel


def cancel_order(event: timewheel.Event) -> None:
    print(f"cancelled {event.key} {event.payload.decode()}\n", end="", flush=True)


with timewheel.open("orders") as wheel:
    timewheel.Worker(wheel, cancel_order, concurrency=4).run()
