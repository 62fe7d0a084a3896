# SPDX-License-Identifier: MIT
"""What is measured. Each trial has a new server, and returns its figures by name."""
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from processes import Client, Contender, Process, answers, running

BATCH = 256
# They warm the code, and are the short queue of a flow.
FEW_JOBS = 2048
GAP_MS, DELAY_S = 2, 1
FAR_OFF_S = 3600

Figures = dict[str, float]


@dataclass(frozen=True)
class Shape:
    clients: int  # in Node, the concurrency of one process
    batch: int
    jobs: int


def p99(values: list[int]) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[-1]


def cpu_so_far(server: Process, clients: list[Client]) -> Figures:
    loop = server.first_thread_ns()
    return {"clients": sum(client.cpu_ns() for client in clients), "loop": loop,
            "threads": server.cpu_ns() - loop}


def run_pass(clients: list[Client], verb: str, jobs: int, batch: int, left: int) -> Figures:
    """The queue is to hold `left` jobs afterwards."""
    for client in clients:
        client.order(verb, jobs // len(clients), batch)
    got = answers(clients)
    if left not in (held := [one.held for one in got]):
        raise SystemExit(f"{clients[0].args!r}: {held} jobs are held after '{verb}', not {left}")
    ns = max(one.stored for one in got) - min(one.starts[0] for one in got)
    calls = [end - start for one in got for start, end in zip(one.starts, one.ends)]
    return {verb: jobs * 1e9 / ns, f"{verb} p99": p99(calls)}


def throughput(folder: Path, contender: Contender, shape: Shape) -> Figures:
    count = 1 if contender.in_node else shape.clients
    jobs, flowing, batch = shape.jobs, shape.jobs // 2, shape.batch
    keys = (FEW_JOBS + flowing + jobs) // count
    with running(folder, contender, count, keys, shape.clients) as (server, clients):
        run_pass(clients, "set", FEW_JOBS, batch, FEW_JOBS)
        figures = {} if contender.in_node else run_pass(clients, "flow", flowing, batch, FEW_JOBS)
        run_pass(clients, "work", FEW_JOBS, batch, 0)

        before = cpu_so_far(server, clients)
        figures |= run_pass(clients, "set", jobs, batch, jobs)
        figures |= run_pass(clients, "work", jobs, batch, 0)
        cpu = {who: (ns - before[who]) / jobs for who, ns in cpu_so_far(server, clients).items()}
    return figures | cpu | {"life": 1 / (1 / figures["set"] + 1 / figures["work"])}


def lateness(folder: Path, contender: Contender, jobs: int) -> Figures:
    """Jobs come in the order of their deadlines, so the nth taken is held against the nth set."""
    with running(folder, contender, 2, jobs) as (_, clients):
        clients[0].order("work", jobs)
        clients[1].order("set", jobs, 1, DELAY_S, GAP_MS)
        taken, given = answers(clients)
    late = [end - start - DELAY_S * 10**9 for start, end in zip(given.starts, taken.ends)]
    return {"median": statistics.median(late), "p99": p99(late), "worst": max(late)}


def at_rest(folder: Path, contender: Contender, jobs: int, seconds: float) -> Figures:
    """With that many jobs an hour off, and a worker that waits."""
    with running(folder, contender, 1, jobs) as (server, [client]):
        empty = server.resident_bytes()
        client.order("set", jobs, BATCH, FAR_OFF_S)
        [answer] = answers([client])
        if answer.held != jobs:
            raise SystemExit(f"{contender.label} holds {answer.held} of {jobs} jobs")
        client.order("work", 1)
        time.sleep(seconds)  # for a checkpoint or a rewrite to end
        before = server.cpu_ns(), client.cpu_ns()
        time.sleep(seconds)
        full = server.resident_bytes()
        return {"jobs": jobs, "resident": full, "bytes": (full - empty) / jobs,
                "fill": jobs * 1e9 / (answer.stored - answer.starts[0]),
                "idle server": (server.cpu_ns() - before[0]) / seconds,
                "idle worker": (client.cpu_ns() - before[1]) / seconds}
