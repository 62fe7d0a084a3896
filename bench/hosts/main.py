#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Measures relays beside a poller, pg-boss and graphile-worker, and prints Markdown tables."""
import argparse
import contextlib
import os
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/hosts"))
from contenders import CONTENDERS, POLLED, RELAY, SINGLE_SETS, WORKER, Contender  # noqa: E402
from server import TOP, Server, program  # noqa: E402

TICKS = os.sysconf("SC_CLK_TCK")
HOSTS = 1, 3
CLIENTS = 16
DELAYS = 50, 3600  # seconds; only the first is announced to the relays
LOOKS = "status", "metrics", "doctor", "get job:100000001", "list --state dead -n 20"
# Straight into the table, which is several times quicker than set().
MANY = """
SET session_replication_role = replica;
INSERT INTO timewheel.jobs (queue, key, due_at, ready_at)
SELECT 'bench', 'job:' || 100000000 + n, due_at, CASE WHEN n % 100 > 0 THEN due_at END
FROM generate_series(1, :rows) n,
     LATERAL (SELECT now() + (n - :rows / 5) * interval '1 s') j(due_at);
SELECT timewheel.recount_all();
"""


def cpu_seconds(pid: int) -> float:
    """Of a process and its children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    total = float(sum(map(int, fields[11:15])) / TICKS)
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        with contextlib.suppress(OSError):
            total += cpu_seconds(int(child))
    return total


def wait_until(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"it never came about that {what}")
        time.sleep(0.05)


class Hosts(contextlib.ExitStack):
    """A contender's workers, each with its relay if it has one, on tables that are empty."""

    def __init__(self, server: Server, contender: Contender, count: int) -> None:
        super().__init__()
        self.server, self.contender = server, contender
        self.batches: list[tuple[float, bytes]] = []
        self.processes: list[subprocess.Popen[bytes]] = []
        self.environment = server.environment
        server.sql(f"TRUNCATE {contender.table}, timewheel.queues, timewheel.notes, "
                   "timewheel.fates")
        for _ in range(count):
            self.add_host()

    def start(self, command: Sequence[str]) -> subprocess.Popen[bytes]:
        process = self.enter_context(subprocess.Popen(
            command, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
        self.callback(process.kill)
        self.processes.append(process)
        return process

    def add_host(self) -> None:
        self.environment = self.environment | {
            "TIMEWHEEL_DIR": self.enter_context(tempfile.TemporaryDirectory())}
        if self.contender.history:
            self.start(RELAY)
            wait_until("the relay answered", lambda: not subprocess.call(
                [TOP / "build/timewheel", "-w", "bench", "config", "--history",
                 self.contender.history], env=self.environment, stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL))
        reports = self.start(self.contender.worker).stdout
        if not reports or not reports.readline():
            raise SystemExit(f"{self.contender.label} did not start")
        threading.Thread(target=self.receive, args=[reports], daemon=True).start()

    def receive(self, reports: Iterable[bytes]) -> None:
        with contextlib.suppress(ValueError):
            for line in reports:
                self.batches.append((time.time(), line))

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        for process in self.processes:
            process.send_signal(signal.SIGSTOP)
        yield
        for process in self.processes:
            process.send_signal(signal.SIGCONT)

    def cpu_used(self) -> list[float]:
        assert self.server.process
        return [cpu_seconds(self.server.process.pid),
                sum(cpu_seconds(process.pid) for process in self.processes)]

    def await_jobs(self, count: int) -> None:
        seen = handled = 0

        def are_handled() -> bool:
            nonlocal seen, handled
            news = self.batches[seen:]
            seen += len(news)
            handled += sum(line.count(b" ") + 1 for _, line in news)
            return handled >= count

        wait_until("every job was handled", are_handled)

    def times(self, count: int) -> dict[str, float]:
        """When each job was handled. A run that loses or repeats one gives no figure."""
        wait_until("every job was finished", lambda: not self.server.sql(
            f"SELECT 1 FROM {self.contender.table} WHERE {self.contender.unfinished} LIMIT 1"))
        handled = [(key, at) for at, line in self.batches for key in line.decode().split()]
        assert len(dict(handled)) == len(handled) == count
        return dict(handled)


def backlog(server: Server, contender: Contender, count: int, jobs: int) -> list[float]:
    """Jobs a second, and the microseconds of each kind of CPU for one job."""
    with Hosts(server, contender, count) as hosts:
        time.sleep(0.2)
        with hosts.stopped():
            start = time.time() - jobs / 1000
            contender.fill(server, {f"job:{n}": start + n / 1000 for n in range(jobs)})
            server.sql(f"ANALYZE {contender.table}; CHECKPOINT")
            before = hosts.cpu_used()
        hosts.await_jobs(jobs)
        cpu = [1e6 * (end - start) / jobs for start, end in zip(before, hosts.cpu_used())]
        times = hosts.times(jobs).values()
    return [(jobs - len(hosts.batches[0][1].split())) / (max(times) - min(times)), *cpu]


def light_load(server: Server, contender: Contender, count: int, jobs: int) -> list[str]:
    """Lateness in milliseconds, with twenty jobs a second at random times."""
    dice = random.Random(1)
    with Hosts(server, contender, count) as hosts:
        start = time.time() + 3
        due = {f"job:{n}": round(start + dice.uniform(0, jobs / 20), 3) for n in range(jobs)}
        contender.fill(server, due)
        hosts.await_jobs(jobs)
        late = [1000 * (at - due[key]) for key, at in hosts.times(jobs).items()]
    assert min(late) >= 0
    percentiles = statistics.quantiles(late, n=100, method="inclusive")
    return [f"{percentiles[49]:.1f}", f"{percentiles[98]:.1f}"]


def sets_in_sql(server: Server, statement: str, delay: int, seconds: int) -> float:
    with Hosts(server, CONTENDERS[0], 1):
        report = subprocess.check_output(
            [program("pgbench"), "-n", "-Mprepared", f"-c{CLIENTS}", f"-T{seconds}", "-f-"],
            input=statement.format(f"now() + interval '{delay} s'"), env=server.environment,
            text=True)
    return float(re.findall(r"tps = ([\d.]+)", report)[0])


def sets_by_library(server: Server, delay: int, seconds: int) -> float:
    with Hosts(server, CONTENDERS[0], 1) as hosts:
        for _ in range(CLIENTS):
            hosts.start([WORKER, "set", "bench", str(delay)])
        time.sleep(seconds)
        count = int(server.sql("SELECT count(*) FROM timewheel.jobs"))
    return count / seconds


def look_at_many(server: Server, rows: int) -> None:
    """A fifth of the jobs are overdue, and a hundredth are dead."""
    with Hosts(server, CONTENDERS[0], 1) as hosts:
        def command(*words: str) -> None:
            subprocess.run([TOP / "build/timewheel", *words], stdout=subprocess.DEVNULL, check=True,
                           env=hosts.environment | {"TIMEWHEEL_WHEEL": "bench"})

        def milliseconds(*words: str) -> float:
            start = time.monotonic()
            command(*words)
            return 1000 * (time.monotonic() - start)

        command("pause")
        server.sql(MANY, rows=rows)
        heading(f"with {rows:,} jobs", "ms")
        for words in LOOKS:
            row(f"`{words}`", statistics.median(milliseconds(*words.split()) for _ in range(5)))


def row(*cells: object) -> None:
    print("| " + " | ".join(f"{cell:,.0f}" if isinstance(cell, float) else str(cell)
                            for cell in cells) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row("---", *["--:"] * (len(cells) - 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backlog", type=int, default=50000, help="jobs in a backlog")
    parser.add_argument("--rounds", type=int, default=3, help="backlogs for each median")
    parser.add_argument("--light", type=int, default=200, help="jobs at light load; 0 for none")
    parser.add_argument("--seconds", type=int, default=5, help="of setting; 0 for none")
    parser.add_argument("--rows", type=int, default=10_000_000, help="to look at; 0 for none")
    parser.add_argument("--only", default="", help="a pattern for the contenders")
    arguments = parser.parse_args()
    contenders = [each for each in CONTENDERS if re.search(arguments.only, each.label)]

    with Server(fsync="on", autovacuum="off", max_wal_size="4GB") as server:
        subprocess.run([RELAY[0], "install"], env=server.environment, check=True,
                       stdout=subprocess.DEVNULL)
        server.sql(POLLED)
        for contender in contenders:
            contender.fill(server, {})
        heading("backlog", "hosts", "jobs a second", "database's CPU a job, us", "hosts'")
        for count in HOSTS:
            rounds = [[backlog(server, contender, count, arguments.backlog)
                       for contender in contenders] for _ in range(arguments.rounds)]
            for contender, runs in zip(contenders, zip(*rounds)):
                row(contender.label, count, *map(statistics.median, zip(*runs)))
        if arguments.light:
            heading("light load", "hosts", "median lateness, ms", "99th percentile")
            for count in HOSTS:
                for contender in contenders:
                    if contender.history != "0":
                        row(contender.label, count,
                            *light_load(server, contender, count, arguments.light))
        if seconds := arguments.seconds:
            heading(f"sets a second from {CLIENTS} clients", "due in 50 s", "in an hour")
            row("the library, through one relay",
                *(sets_by_library(server, delay, seconds) for delay in DELAYS))
            for label, statement in SINGLE_SETS.items():
                row(label, *(sets_in_sql(server, statement, delay, seconds) for delay in DELAYS))
        if arguments.rows:
            look_at_many(server, arguments.rows)
    print(f"\nThe load average was {os.getloadavg()[1]:.1f}, on {os.cpu_count()} CPUs.")


if __name__ == "__main__":
    main()
