#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Usage: report.py FOLDER [PART]

Prints the rows that bench/run left in FOLDER as Markdown tables, and draws the plots there.
It leaves out the tables whose parts have not run.
With "jobs", "disk" or "java", it prints only those tables.
"""
import sys
from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

Rows = dict[tuple[str, str, int], float]  # by name, measure and timers

BATCHED, UNBATCHED = "timewheel, 256 a call", "timewheel, one a call"
TEXT, IN_PROCESS = "timewheel, text", "timewheel, in the process"
LIBRARIES = ["libev", "libuv", "libevent"]
KERNEL_PEERS = ["a timerfd each", "POSIX timers", "io_uring, 256 a call"]
JOB_PEERS = ["beanstalkd", "Redis"]
OPERATIONS = ["set", "reset", "cancel", "expire"]
SPREADS = {"spread": "woken at once", "spread, polled": "polled each ms",
           "spread, rounded": "rounded to 1 ms"}
LIVES = {"life, cancelled": "set, five resets, cancel", "life, expired": "set, five resets, expire"}
COMPARED, MILLION = 100000, 1000000


def read(folder: Path, *parts: str) -> Rows:
    paths = filter(Path.exists, (folder / f"{part}.tsv" for part in parts))
    fields = (line.split("\t") for path in paths for line in path.read_text().splitlines())
    return {(name, what, int(timers)): float(value) for name, what, timers, value in fields}


def table(title: str, heading: list[str], lines: Iterable[list[str]]) -> None:
    print(f"### {title}\n")
    for cells in [heading, ["---"] + ["--:"] * (len(heading) - 1), *lines]:
        print(f"| {' | '.join(cells)} |")
    print()


def runs(rows: Rows, what: str = "set") -> list[tuple[str, int]]:
    return [(name, timers) for name, measure, timers in rows if measure == what]


def print_costs(rows: Rows, unit: str) -> None:
    table(f"{unit.capitalize()} an operation", ["", "timers", *OPERATIONS, "bytes a timer"],
          ([name, f"{timers:,}",
            *(f"{rows[name, what, timers]:,.0f}" for what in [*OPERATIONS, "bytes"])]
           for name, timers in sorted(runs(rows, "expire"), key=lambda run: run[1])))


def best_peer(rows: Rows, what: str) -> tuple[float, str]:
    return min((rows[peer, what, COMPARED], peer) for peer in KERNEL_PEERS
               if (peer, what, COMPARED) in rows)


def print_summary(rows: Rows, unit: str) -> None:
    def line(label: str, ours: float, theirs: float, peer: str) -> list[str]:
        return [label, f"{ours:,.0f}", f"{theirs:,.0f}", peer, f"{theirs / ours:.2f}"]

    labels = {"set": "set, batched", "reset": "reset", "cancel": "cancel",
              "expire": "expire and read, all due together"}
    lines = [line(label, rows[BATCHED, what, COMPARED], *best_peer(rows, what))
             for what, label in labels.items()]
    if (BATCHED, "spread", COMPARED) in rows:
        lines += [line(f"expire and read, spread over 10 s; peers {how}",
                       rows[BATCHED, "spread", COMPARED], *best_peer(rows, what))
                  for what, how in SPREADS.items()]
    lines += [line(f"{label}, {what}", rows[name, what, COMPARED],
                   rows["/dev/null", "write", COMPARED], "a write to `/dev/null`")
              for name, label in ((UNBATCHED, "one binary request a call"),
                                  (TEXT, "one line of text a call"))
              for what in OPERATIONS[:3]]
    table(f"{unit.capitalize()} an operation, beside the best kernel peer at 100,000 timers",
          ["", "timewheel", "peer", "which", "times cheaper"], lines)


def print_ratios(rows: Rows) -> None:
    def line(what: str) -> list[str]:
        cost, peer = best_peer(rows, what)
        return [what, peer, *(f"{cost / rows[ours, what, COMPARED]:.2f}"
                              for ours in (BATCHED, UNBATCHED)),
                f"{rows[BATCHED, what, 10**7] / rows[BATCHED, what, 1000] - 1:+.0%}"]

    table("Against the best kernel peer at 100,000 timers",
          ["", "peer", "times cheaper, batched", "one a call", "10,000,000 against 1,000"],
          map(line, OPERATIONS))


def print_spread(rows: Rows) -> None:
    table("Instructions an expiry, with 100,000 deadlines spread over 10 s",
          ["", *SPREADS.values()],
          ([name, *(f"{rows[name, what, timers]:,.0f}" if (name, what, timers) in rows else ""
                    for what in SPREADS)] for name, timers in runs(rows, "spread")))


def print_figures(rows: Rows, unit: str) -> None:
    forms = {
        ("timewheel", "bytes without a lease"): ("a timer, among a million", 1, "bytes"),
        ("timewheel", "bytes with a lease"): ("the same on a wheel with a lease", 1, "bytes"),
        ("timewheel", "bytes while leased"): ("the same while its lease runs", 1, "bytes"),
        ("timewheel", "given back"): ("memory given back after cancelling a million", 1, "%"),
        ("timewheel", "empty wheel"): ("an empty wheel", 1024, "KiB"),
        ("timewheel", "first of a million"): ("the first of a million due in one tick, late by",
                                              1e6, "ms"),
        ("timewheel", "lock"): ("longest hold of a wheel's lock", 1, "instructions"),
        ("timewheel", "48-hour callbacks"): ("callbacks for one 48-hour timer", 1, ""),
        ("timewheel", "48-hour lateness"): ("that timer, late by", 1e6, "ms"),
        ("timewheel", "touch"): ("`timewheel_task_touch`", 1, unit),
        ("libev", "touch"): ("`ev_timer_again` on a lone timer", 1, unit),
    }
    values = {(name, what): value for (name, what, _), value in rows.items()}
    table("Other figures", ["", ""],
          ([label, f"{round(values[key] / scale, 2):,g} {suffix}".strip()]
           for key, (label, scale, suffix) in forms.items() if key in values))


def print_native(rows: Rows) -> None:
    table("Nanoseconds in user space, with a million timers",
          ["", "ids", *OPERATIONS, "longest step"],
          ([name, order, *(f"{rows[name, what + suffix, timers]:,.0f}" for what in OPERATIONS),
            "" if suffix else f"{rows[name, 'longest step', timers]:,.0f}"]
           for order, suffix in (("sequential", " in order"), ("random", ""))
           for name, timers in runs(rows)))
    labels = {what: what for what in OPERATIONS} | LIVES | {"bytes": "bytes a timer"}
    table("The in-process wheel beside the libraries, with a million random ids",
          ["nanoseconds", "timewheel", *LIBRARIES, *(f"times {name}'s" for name in LIBRARIES)],
          ([label, *(f"{rows[name, what, MILLION]:,.0f}" for name in [IN_PROCESS, *LIBRARIES]),
            *(f"{rows[IN_PROCESS, what, MILLION] / rows[name, what, MILLION]:.2f}"
              for name in LIBRARIES)] for what, label in labels.items()))
    batches = ["256 a call", "one a call"]
    table("Threads on in-process wheels",
          ["nanoseconds a request", *batches,
           *(f"times one thread's throughput, {what}" for what in batches)],
          ([name, *(f"{rows[name, what, timers]:,.0f}" for what in batches),
            *(f"{rows['one thread', what, timers] / rows[name, what, timers]:.2f}"
              for what in batches)]
           for name, timers in runs(rows, batches[0])))


def print_jobs(rows: Rows) -> None:
    measures = ["set", "cancel", "take", "bytes"]
    heading = ["", "set", "cancel", "take and acknowledge", "bytes a job"]
    jobs = runs(rows)[0][1]

    def ratios(ours: str, suffix: str) -> list[str]:
        best = (min(rows[peer + suffix, what, jobs] for peer in JOB_PEERS) for what in measures)
        return [ours, *(f"{peer / rows[ours, what, jobs]:.1f}"
                        for peer, what in zip(best, measures))]

    table(f"Instructions a job, with {jobs:,}", heading,
          ([name, *(f"{rows[name, what, jobs]:,.0f}" for what in measures)]
           for name, _ in runs(rows)))
    table("Times cheaper than the better peer", heading,
          [ratios("timewheel, text", ""), ratios("timewheel, text, ten escapes", ""),
           ratios("timewheel, binary, 256 a call", ", 256 a call")])
    table("Longest hold of the lock", ["bytes a payload", "instructions"],
          ([f"{size:,}", f"{rows[name, 'lock', size]:,.0f}"] for name, size in runs(rows, "lock")))


def print_disk(rows: Rows) -> None:
    forms = {
        "life": ("instructions a life, one request a call", 1, 0),
        "paced life": ("the same, at 1,000 a second", 1, 0),
        "batched life": ("the same, 256 a call", 1, 0),
        "life, no history": ("a life with history off, one request a call", 1, 0),
        "batched life, no history": ("the same, 256 a call", 1, 0),
        "synced": ("synced sets a second, 16 writers", 1, 0),
        "synced cost": ("instructions a synced set", 1, 0),
        "oldest life": ("a steady turnover of the oldest: instructions a life", 1, 0),
        "oldest median": ("its synced step, median in ms", 1e6, 1),
        "oldest p99": ("and p99", 1e6, 1),
        "scattered life": ("a steady turnover at random: instructions a life", 1, 0),
        "scattered median": ("its synced step, median in ms", 1e6, 1),
        "scattered p99": ("and p99", 1e6, 1),
        "restore": ("restoring, in ms", 1e6, 0),
        "overdue restore": ("restoring when all are overdue, in ms", 1e6, 0),
        "restored size": ("MB on disk after restoring", 1e6, 1),
        "first size": ("MB on disk after one turnover", 1e6, 1),
        "last size": ("MB on disk after ten", 1e6, 1),
        "restore memory": ("keeper's peak MB, restoring", 1e6, 1),
        "overdue memory": ("the same, all overdue", 1e6, 1),
        "catch-up memory": ("the same, catching up", 1e6, 1),
        "lock": ("longest hold of the lock, in instructions", 1, 0),
    }
    names = ["timewheel", *JOB_PEERS]

    def ratio(what: str, jobs: int) -> str:
        same = what.removesuffix(", no history").removeprefix("overdue ")
        redis = rows.get(("Redis", same, jobs))
        return f"{rows['timewheel', what, jobs] / redis:.2f}" if redis else ""

    table("Jobs on a disk", ["", "jobs", *names, "times Redis's"],
          ([label, f"{jobs:,}", *(f"{rows[name, what, jobs] / scale:,.{digits}f}"
                                  if (name, what, jobs) in rows else "" for name in names),
            ratio(what, jobs)]
           for what, (label, scale, digits) in forms.items()
           for who, jobs in runs(rows, what) if who == "timewheel"))


def print_java(rows: Rows) -> None:
    def cells(name: str, timers: int, forms: dict[str, str]) -> list[str]:
        return [format(rows[name, what, timers], form) for what, form in forms.items()]

    passes = ["set", "cancel", "short life", "long life"]
    table("Java: requests",
          ["CPU, ns", "timers", *passes, *(f"{what}, 2 threads" for what in passes)],
          ([name, f"{timers:,}", *cells(name, timers, {f"{what} {threads}": ",.0f"
                                                       for threads in (1, 2) for what in passes})]
           for name, timers in runs(rows, "expire")))
    table("Java: expiry", ["", "timers", "CPU, ns", "median lateness, ms", "p99"],
          ([name, f"{timers:,}",
            *cells(name, timers, {"expire": ",.0f", "median": ".2f", "p99": ".2f"})]
           for name, timers in runs(rows, "expire")))
    table("Java: a million that wait",
          ["", "bytes a timer: heap", "off the heap", "% of a core: process", "timer's thread"],
          ([name, *cells(name, timers, {"heap": ".0f", "off the heap": ".0f", "waiting": ".3f",
                                        "waiting, its thread": ".3f"})]
           for name, timers in runs(rows, "heap")))


def plot_costs(rows: Rows, unit: str, path: Path) -> None:
    figure = Figure(figsize=(11, 4), layout="constrained")
    plots = figure.subplots(1, len(OPERATIONS), sharey=True)
    for plot, what in zip(plots, OPERATIONS):
        for name in dict(runs(rows, "expire")):
            sizes = [timers for other, timers in runs(rows, "expire") if other == name]
            plot.loglog(sizes, [rows[name, what, timers] for timers in sizes], label=name,
                        marker=".", linewidth=2.5 if name in (BATCHED, UNBATCHED) else 1,
                        linestyle="-" if name in (BATCHED, UNBATCHED, *KERNEL_PEERS) else "--")
        plot.set(title=what, xlabel="timers")
    plots[0].set_ylabel(f"{unit} an operation")
    plots[-1].legend(fontsize="small")
    figure.savefig(path, dpi=90)


def plot_lateness(rows: Rows, path: Path) -> None:
    figure = Figure(figsize=(7, 3), layout="constrained")
    plot = figure.subplots()
    for name in dict(runs(rows, "lateness")):
        late = [value / 1000 for (other, _, _), value in rows.items() if other == name]
        plot.hist(late, bins=range(0, int(max(late)) + 20, 10), histtype="step", log=True,
                  label=f"{name}: {min(late):.0f} to {max(late):.0f} µs")
    plot.set(xlabel="from the deadline to the return of read(), in µs", ylabel="timers")
    plot.legend()
    figure.savefig(path, dpi=90)


def print_timers(folder: Path) -> None:
    place, unit = (("host", "nanoseconds") if any(folder.glob("host-*.tsv"))
                   else ("guest", "instructions"))
    ours, theirs = read(folder, f"{place}-wheel"), read(folder, f"{place}-peers")
    figures = read(folder, f"{place}-figures", "lock")
    rows = ours | theirs | figures
    if ours and theirs:
        print_summary(rows, unit)
        print_ratios(rows)
    if ours or theirs:
        print_costs(rows, unit)
        plot_costs(rows, unit, folder / "cost.png")
    if runs(rows, "spread"):
        print_spread(rows)
    if figures:
        print_figures(rows, unit)
    if runs(rows, "lateness"):
        plot_lateness(rows, folder / "lateness.png")


def main(folder: Path) -> None:
    print_timers(folder)
    for show, parts in ((print_jobs, ["jobs"]), (print_disk, ["disk", "million"]),
                        (print_native, ["native"]), (print_java, ["java"])):
        if rows := read(folder, *parts):
            show(rows)
    for title, name in (("Load, save and restore", "files.md"), ("Jobs from Python", "python.md"),
                        ("Calendars", "calendars.md"), ("Without the module", "served.md")):
        if (folder / name).exists():
            print(f"### {title}\n\n{(folder / name).read_text()}")


if __name__ == "__main__":
    if sys.argv[2:]:
        show_part = {"jobs": print_jobs, "disk": print_disk, "java": print_java}[sys.argv[2]]
        show_part(read(Path(sys.argv[1]), sys.argv[2]))
    else:
        main(Path(sys.argv[1]))
