# SPDX-License-Identifier: MIT
"""Looking into and destroying a named wheel by ioctl: it starts no process, which is slow."""
import ctypes
import fcntl
import struct
from typing import NamedTuple

PENDING, DUE, LEASED, DEAD = 1, 2, 3, 4
RECORD = struct.Struct("IIHHIQQqqQQQ24x")
IOC_WALK, IOC_DESTROY = 0xC040D70B, 0x4040D711


class Job(NamedTuple):
    state: int
    attempt: int
    data: int
    deadline_ns: int
    due_ns: int
    period_ns: int
    payload: bytes


def jobs_in(name: str) -> dict[str, Job]:
    """For a wheel whose records fit in a megabyte."""
    buffer = ctypes.create_string_buffer(1 << 20)
    fetch = bytearray(struct.pack("QII48x", ctypes.addressof(buffer), len(buffer), 1 << 20))
    with open(f"/dev/timewheels/{name}", "rb", buffering=0) as node:
        count = fcntl.ioctl(node, IOC_WALK, fetch)
    jobs, records, at = {}, buffer.raw, 0
    for _ in range(count):
        size, payload_size, key_size, state, attempt, number, data, deadline, due, period, *_ = \
            RECORD.unpack_from(records, at)
        rest = records[at + RECORD.size:at + size]
        jobs[rest[:key_size].decode() or str(number)] = Job(
            state, attempt, data, deadline, due, period, rest[key_size + 1:][:payload_size])
        at += size
    return jobs


def destroy(name: str) -> None:
    with open("/dev/timewheel", "r+b", buffering=0) as device:
        fcntl.ioctl(device, IOC_DESTROY, struct.pack("40sII16x", name.encode(), 0, 1))
