# SPDX-License-Identifier: MIT
"""What was set, what the workers took and which faults there were; and the verdict on it.

Times are this machine's, and so the database's. No guest's clock is trusted.
"""
import contextlib
import math
import socket
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum

LEASE = 5
ATTEMPTS = 6
Fate = Enum("Fate", "MUST_COME MAY_COME MUST_NOT_COME")


@dataclass
class Delivery:
    host: str
    at: float
    attempt: int
    answer: str = ""
    until: float = 0  # when its worker was last told what to do with it


@dataclass
class Job:
    """One set, in SQL or by the command. Its payload is its place in the ledger."""
    key: str
    due: float
    answers: list[str]  # for its first deliveries; then ack
    fate: Fate = Fate.MAY_COME
    deliveries: list[Delivery] = field(default_factory=list)
    by: str = ""  # the host whose command set it
    replaces: "Job | None" = field(default=None, repr=False)

    def handled(self) -> bool:
        return any(delivery.answer == "ack" for delivery in self.deliveries)


@dataclass
class Fault:
    hosts: set[str]
    start: float
    end: float = math.inf


@dataclass
class Failure:
    """Of the command."""
    host: str
    start: float
    end: float
    message: str


class Ledger:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.jobs: list[Job] = []
        self.faults: list[Fault] = []
        self.stalls: list[Fault] = []  # of whole machines, by this machine's load
        self.failures: list[Failure] = []
        self.strangers: list[str] = []
        self.slow_hosts: set[str] = set()  # whose workers keep extending what they take
        self.in_hand: dict[socket.socket, tuple[str, Job]] = {}

    def enter(self, job: Job) -> str:
        with self.lock:
            self.jobs.append(job)
            return str(len(self.jobs) - 1)

    def held_by(self, host: str) -> list[Job]:
        return [job for holder, job in list(self.in_hand.values()) if holder == host]

    @contextlib.contextmanager
    def fault(self, *hosts: str) -> Iterator[Fault]:
        self.faults.append(fault := Fault(set(hosts), time.time()))
        yield fault
        fault.end = time.time()

    def serve(self, worker: socket.socket) -> None:
        """The other end of ./text-worker and ./library-worker."""
        with worker, worker.makefile() as lines, contextlib.suppress(OSError):
            host = lines.readline().strip()
            for event in lines:
                if event.endswith("\n"):
                    self.dictate(worker, host, event, time.time())
        self.in_hand.pop(worker, None)

    def dictate(self, worker: socket.socket, host: str, event: str, now: float) -> None:
        key, *words = event.split()
        fields = dict(word.split("=", 1) for word in words)
        place, receipt = fields.get("payload", ""), f"{key} receipt={fields['receipt']}\n"
        if not (place.isdigit() and int(place) < len(self.jobs)
                and (job := self.jobs[int(place)]).key == key):
            self.strangers.append(event)
            worker.sendall(f"ack {receipt}".encode())
            return
        job.deliveries.append(delivery := Delivery(host, now, int(fields["attempt"])))
        self.in_hand[worker] = host, job
        while host in self.slow_hosts:
            delivery.until = time.time()
            worker.sendall(f"extend {receipt}".encode())
            time.sleep(0.5)
        answer = job.answers.pop(0) if job.answers else "ack"
        worker.sendall(f"{answer} {receipt}".encode())
        delivery.answer = answer
        del self.in_hand[worker]

    def stalled(self, start: float, end: float) -> float:
        """How much of that time some machine stood still."""
        total = 0.0
        for stall in sorted(self.stalls, key=lambda stall: stall.start):
            total += max(0, min(stall.end, end) - max(stall.start, start))
            start = max(start, stall.end)
        return total

    def repeats(self) -> Iterator[tuple[Job, Delivery, Delivery]]:
        """Deliveries that no worker asked for."""
        for job in self.jobs:
            for first, second in zip(job.deliveries, job.deliveries[1:]):
                if first.answer not in ("retry", "bury"):
                    yield job, first, second

    def overlaps(self) -> Iterator[tuple[Job, Delivery, Delivery]]:
        """Deliveries of a job while a worker was still at the one that it had replaced."""
        for job in self.jobs:
            if old := job.replaces:
                yield from ((old, first, second) for first in old.deliveries
                            for second in job.deliveries if first.at < second.at < first.until)

    def excused(self, job: Job, first: Delivery, second: Delivery) -> bool:
        """Only a fault of one of the two hosts, while this job was due, excuses a repeat."""
        return self.stalled(job.due, second.at) > LEASE / 2 or any(
            fault.hosts & {first.host, second.host} and fault.start <= second.at
            and job.due <= fault.end for fault in self.faults)

    def explained(self, failure: Failure) -> bool:
        """A relay may take a few seconds to connect again."""
        return self.stalled(failure.start - LEASE, failure.end) > LEASE / 2 or any(
            failure.host in fault.hosts and fault.start <= failure.end
            and failure.start <= fault.end + LEASE for fault in self.faults)

    def awaited(self) -> list[Job]:
        return [job for job in self.jobs if job.fate == Fate.MUST_COME and not job.handled()]

    def breaches(self) -> list[str]:
        """To be asked once the table is empty."""
        return [
            *(f"never set: {event}" for event in self.strangers),
            *(f"failed: {failure}" for failure in self.failures if not self.explained(failure)),
            *(f"lost: {job}" for job in self.awaited()),
            *(f"early: {job}" for job in self.jobs
              if any(delivery.at < job.due for delivery in job.deliveries)),
            *(f"withdrawn but delivered: {job}" for job in self.jobs
              if job.fate == Fate.MUST_NOT_COME and job.deliveries),
            *(f"twice: {repeat[0]}" for repeat in self.repeats() if not self.excused(*repeat)),
            *(f"overlap: {pair[0]} and {pair[2]}" for pair in self.overlaps()
              if not self.excused(*pair))]

    def summary(self) -> str:
        withdrawn = sum(job.fate == Fate.MUST_NOT_COME for job in self.jobs)
        by_hosts = sum(bool(job.by) for job in self.jobs)
        return (f"{len(self.jobs)} jobs ({by_hosts} by the command), {withdrawn} withdrawn, "
                f"{sum(map(Job.handled, self.jobs))} handled, {len(list(self.repeats()))} repeats, "
                f"{len(self.failures)} commands failed, "
                f"machines stalled for {self.stalled(0, math.inf):.1f} s")
