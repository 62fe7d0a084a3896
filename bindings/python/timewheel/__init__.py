# SPDX-License-Identifier: MIT
"""A delay queue in the Linux kernel, or in this process.

    with timewheel.open("orders") as wheel:
        wheel.set("order:1001", timedelta(minutes=30), payload=b"...")
        timewheel.Worker(wheel, cancel_order, concurrency=8).run()
"""
from ._config import Config
from ._core import ClosedError, Event, Interrupted
from ._records import HistoryEntry, Job, Status
from ._wheel import Wheel, in_process, open, private
from ._worker import AsyncWorker, Worker

__all__ = ["AsyncWorker", "ClosedError", "Config", "Event", "HistoryEntry", "Interrupted", "Job",
           "Status", "Wheel", "Worker", "in_process", "open", "private"]
