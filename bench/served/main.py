#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Usage: main.py FOLDER full|small

Times a served wheel beside its peers, with their files in FOLDER, and prints Markdown tables.
"""
import os
import signal
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from processes import BEANSTALKD, REDIS, WHEEL, Contender
from trials import BATCH, Figures, Shape, at_rest, lateness, throughput

# Ours comes first in each.
IN_C = [Contender("timewheel", WHEEL), Contender("beanstalkd", BEANSTALKD),
        Contender("Redis", REDIS)]
IN_NODE = [Contender("timewheel, from Node", WHEEL, True), Contender("BullMQ", REDIS, True)]
RATES = {"set": "set", "work": "take and acknowledge", "life": "whole life",
         "flow": "whole life, short queue"}


@dataclass(frozen=True)
class Size:
    rounds: int
    single: int  # this and the next four are numbers of jobs
    batched: int
    in_node: int
    timed: int
    resting: int
    idle_seconds: float


SIZES = {"full": Size(3, 32_768, 102_400, 6_144, 1_000, 1_000_000, 2),
         "small": Size(1, 2_000, 8_192, 1_024, 100, 10_000, 0.3)}
# For each shape, the rounds of each contender.
Results = dict[Shape, dict[str, list[Figures]]]


def say(news: str) -> None:
    print(news, file=sys.stderr, flush=True)


def table(heading: list[str], lines: list[list[str]], labels: int = 1) -> None:
    for cells in [heading, ["---"] * labels + ["--:"] * (len(heading) - labels), *lines]:
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def take_turns(folder: Path, contenders: list[Contender], shapes: list[Shape],
               rounds: int) -> Results:
    results: Results = {shape: {one.label: [] for one in contenders} for shape in shapes}
    for number in range(rounds):
        say(f"Beside {contenders[-1].label}, round {number + 1} of {rounds}")
        first = number % len(contenders)
        for shape in shapes:
            for one in contenders[first:] + contenders[:first]:
                results[shape][one.label].append(throughput(folder, one, shape))
    return results


def median(rounds: list[Figures], what: str) -> float:
    return statistics.median(figures[what] for figures in rounds)


def print_rates(results: Results, clients: str) -> None:
    def line(shape: Shape, what: str) -> list[str]:
        contenders = results[shape].values()
        ours, *peers = (median(rounds, what) for rounds in contenders)
        ratios = [own[what] / max(other[what] for other in others)
                  for own, *others in zip(*contenders)]
        return [RATES[what], str(shape.clients), str(shape.batch),
                *(f"{rate:,.0f}" for rate in [ours, *peers]), f"{ours / max(peers):.2f}",
                f"{min(ratios):.2f} to {max(ratios):.2f}"]

    names = list(next(iter(results.values())))
    table(["jobs a second", clients, "jobs a call", *names, "times the best peer", "by round"],
          [line(shape, what) for shape in results for what in RATES
           if what in results[shape][names[0]][0]])


def print_costs(results: Results, clients: str, columns: dict[str, str]) -> None:
    columns = columns | {"clients": "CPU a life: clients", "loop": "server's loop",
                         "threads": "its other threads"}
    table(["microseconds", clients, "jobs a call", *columns.values()],
          [[name, str(shape.clients), str(shape.batch),
            *(f"{median(rounds, what) / 1e3:,.{0 if 'p99' in what else 1}f}" for what in columns)]
           for shape in results for name, rounds in results[shape].items()])


def print_lateness(folder: Path, size: Size) -> None:
    say("Lateness")
    table(["lateness, ms", "median", "p99", "worst"],
          [[one.label, *(f"{ns / 1e6:.2f}" for ns in lateness(folder, one, size.timed).values())]
           for one in IN_C + IN_NODE])


def print_rest(folder: Path, size: Size) -> None:
    def line(contender: Contender) -> list[str]:
        # BullMQ would take a minute to set them all.
        jobs = size.resting // 20 if contender.in_node else size.resting
        got = at_rest(folder, contender, jobs, size.idle_seconds)
        return [contender.label, f"{jobs:,}", f"{got['fill']:,.0f}", f"{got['resident'] / 1e6:.0f}",
                f"{got['bytes']:,.0f}", *(f"{got[who] / 1e6:.2f}"
                                          for who in ("idle server", "idle worker"))]

    say("Memory and idle CPU")
    table(["at rest", "jobs", "set a second", "server's MB", "bytes a job",
           "idle CPU, ms a second: server", "worker"], [line(one) for one in IN_C + IN_NODE[1:]])


def main(folder: Path, size: Size) -> None:
    start, load = time.monotonic(), os.getloadavg()[0]
    shapes = [Shape(clients, batch, jobs) for clients in (1, 8)
              for batch, jobs in ((1, size.single), (BATCH, size.batched))]
    results = take_turns(folder, IN_C, shapes, size.rounds)
    print_rates(results, "clients")
    print_costs(results, "clients", {"set p99": "p99 of a set",
                                     "work p99": "of a take and acknowledgement"})
    shapes = [Shape(1, 1, size.in_node), Shape(8, 1, size.in_node), Shape(64, BATCH, size.in_node)]
    results = take_turns(folder, IN_NODE, shapes, size.rounds)
    print_rates(results, "concurrency")
    print_costs(results, "concurrency", {"set p99": "p99 of a set"})
    print_lateness(folder, size)
    print_rest(folder, size)
    say(f"That took {time.monotonic() - start:.0f} s. The load average before it was {load:.1f}.")


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[2] not in SIZES:
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are ended
    main(Path(sys.argv[1]).resolve(), SIZES[sys.argv[2]])
